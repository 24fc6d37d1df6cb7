"""Which bursts are taken for a loop."""

from itertools import count, cycle, islice

import pytest
from msgspec.structs import replace

from hub.jobs.loops import MOST_QUIET_ROUNDS, MOST_ROUNDS, Loops
from hub.store.jobs import Job, RunRecord
from schedules.trees import Burst

COMMAND = Job(watch="/p/src", cwd="/p", command=("make",))
AGENT = Job(watch="/p/src", cwd="/p", harness="any", allow="edit")


class Night:
    """Runs last ten seconds, and start twenty apart."""

    def __init__(self, **jobs):
        self.loops, self.jobs, self.starts, self.keys = Loops(), jobs, count(100, 20), count()

    def run(self, name, start, causes=(), end=10, changed=None):
        run = RunRecord(id=str(next(self.keys)), job=name, name=name, trigger="watch", due=start, causes=causes)
        self.loops.began(replace(run, started=start), self.jobs.get(name, COMMAND))
        if end:
            self.loops.ended(replace(run, state="passed", ended=start + end, changed=changed))

    def burst(self, name, began, ended=None, path="/p/src/f"):
        burst = Burst({path: "modified"}, began, ended or began, while_down=False)
        return self.loops.judge(name, self.jobs.get(name, COMMAND), burst)

    def runs_until_stopped(self, names, after=5, path="/p/src/f", changed=None):
        """The jobs set each other off in turn."""
        causes, turns = (), [*islice(cycle(names), 31)]
        for number, name in enumerate(turns[:-1]):
            self.run(name, start := next(self.starts), causes, changed=changed)
            causes, rounds = self.burst(turns[number + 1], start + after, path=path)
            if rounds:
                return number + 1
        return None


@pytest.mark.parametrize(("names", "runs"), [("a", 3), ("ab", 3), ("abc", 3), ("abcde", 5)])
def test_a_circle_is_stopped_after_three_rounds_once_it_has_closed(names, runs):
    assert Night().runs_until_stopped(names) == runs


@pytest.mark.parametrize(
    ("began", "ended", "causes"),
    [(11, 19, 2), (11, 20.1, 2), (9, 15, 0), (15, 25, 0), (25, 26, 0), (31, 99, 1), (15, 35, 2)],
)
def test_only_a_burst_that_began_and_ended_during_runs_is_their_doing(began, ended, causes):
    night = Night()
    night.run("a", 10, ("a",))
    night.run("a", 30, end=None)
    assert night.burst("a", began, ended) == (("a",) * causes, 0)


def test_a_change_right_after_a_stopped_loop_comes_from_outside():
    night = Night()
    night.run("a", 10, ("a", "a"))
    assert [night.burst("a", at)[1] for at in (20.05, 20.1)] == [MOST_ROUNDS, 0]


def test_another_jobs_long_third_round_costs_a_job_none_of_its_own():
    night = Night()
    night.run("other", 0, ("other", "other"), end=None)
    assert night.runs_until_stopped("a") == MOST_ROUNDS


def test_a_command_that_has_set_nothing_off_gets_more_rounds_until_it_has_used_them_up():
    night = Night()
    night.run("a", 0)
    assert [night.runs_until_stopped("a") for _ in range(2)] == [MOST_QUIET_ROUNDS, MOST_ROUNDS]


def test_a_job_may_name_its_own_rounds():
    assert [Night(a=replace(COMMAND, rounds=number)).runs_until_stopped("a") for number in (1, 20)] == [1, 20]


def test_a_server_with_many_rounds_does_not_stop_a_job_that_once_seemed_to_set_it_off():
    night = Night(server=replace(COMMAND, rounds=1000))
    night.run("server", 0, ("lint", *["server"] * 20), end=None)
    assert night.burst("lint", 5)[1] == 0


def test_an_agent_gets_no_more_rounds_and_nor_does_a_command_that_was_edited():
    night = Night(agent=AGENT)
    night.run("agent", 0)
    night.run("edited", 0)
    night.jobs["edited"] = replace(COMMAND, command=("format",))
    assert [night.runs_until_stopped([name]) for name in ("agent", "edited")] == [MOST_ROUNDS] * 2


@pytest.mark.parametrize(
    ("path", "changed", "runs"),
    [("/p/src/f", (), MOST_QUIET_ROUNDS), ("/p/src/f", ("src/f",), 3), ("/p/src/f", None, 3), ("/else/f", (), 3)],
)
def test_a_save_just_after_a_run_that_changed_nothing_there_does_not_count_against_it(path, changed, runs):
    assert Night().runs_until_stopped("a", after=10.1, path=path, changed=changed) == runs


def test_a_linter_beside_a_loop_neither_hides_it_nor_is_stopped_with_it():
    night, causes = Night(), {"lint": (), "loop": ()}
    night.run("lint", 0)
    for start in islice(night.starts, MOST_ROUNDS):
        for name in causes:
            night.run(name, start, causes[name])
        verdicts = {name: night.burst(name, start + 5) for name in causes}
        causes = {name: verdict[0] for name, verdict in verdicts.items()}
    assert [verdict[1] for verdict in verdicts.values()] == [0, MOST_ROUNDS]
