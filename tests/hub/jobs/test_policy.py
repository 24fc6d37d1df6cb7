"""What becomes of firings and of runs that end."""

import pytest
from msgspec.structs import replace

from harnesses.conversation import Usage
from hub.jobs import policy
from hub.store.jobs import Job, JobRecord, RunRecord

NOW = 10_000.0


def record(**keys):
    return JobRecord(id="j", name="job", job=Job(**keys), anchor=0, through=0, umask=0o22, open_files=256)


def run(key="", state="waiting", **fields):
    return RunRecord(id=key, job="j", name="job", trigger="cron", due=NOW, state=state, **fields)


def told(runs):
    return [(each.state, each.trigger, each.due) for each in runs]


def test_a_slot_that_is_a_little_late_is_no_catch_up():
    assert told(policy.for_slots(record(), 1, [NOW - 1], NOW)) == [("waiting", "cron", NOW - 1)]
    assert told(policy.for_slots(record(), 1, [NOW - 60], NOW)) == [("waiting", "catch-up", NOW - 60)]


def test_of_several_slots_only_the_last_runs_and_the_first_tells_of_those_not_listed():
    runs = policy.for_slots(record(), 1003, [1, 2, 3], NOW)
    assert told(runs) == [("missed", "cron", 1), ("missed", "cron", 2), ("waiting", "catch-up", 3)]
    assert ["1,000 slots before" in each.reason for each in runs] == [True, False, False]


def test_a_job_that_has_ended_since_is_not_caught_up_with_and_displaces_nothing():
    ended = record(until="1970-01-01T01:00:00+00:00", overlap="replace")
    (missed,) = policy.for_slots(ended, 1, [3000], NOW)
    assert missed.state == "missed"
    assert policy.on_firing(ended.job, missed, [run("1", "running")], NOW) == ([missed], ())


@pytest.mark.parametrize(
    ("keys", "state"),
    [
        ({"cron": "@daily"}, "skipped"),
        ({"cron": "@daily", "overlap": "queue"}, "waiting"),
        ({"watch": "/src"}, "waiting"),
        ({"watch": "/src", "overlap": "skip"}, "skipped"),
    ],
)
def test_a_firing_during_a_run(keys, state):
    (only,), replaced = policy.on_firing(Job(**keys), run(), [run("1", "running")], NOW)
    assert (only.state, replaced) == (state, ())


def test_a_queue_has_an_end():
    queue = [run(str(key)) for key in range(policy.MOST_QUEUED)]
    job = Job(overlap="queue")
    assert policy.on_firing(job, run(), queue[1:], NOW).runs[0].state == "waiting"
    assert policy.on_firing(job, run(), queue, NOW).runs[0].state == "skipped"


def test_a_replacement_inherits_the_paths_of_those_it_replaces():
    running, waiting = run("1", "running", paths=("a",)), run("2", paths=("b",))
    job = Job(watch="/src", overlap="replace")
    (dropped, new), replaced = policy.on_firing(job, run(paths=("c", "a")), [running, waiting], NOW)
    assert (dropped.id, dropped.state, new.paths, replaced) == ("2", "skipped", ("a", "b", "c"), [running])


def test_changes_join_the_follow_up_and_an_outside_one_begins_the_rounds_again():
    active = [run("1", "running"), run("2", paths=("a",), causes=("j", "j"))]
    (joined,), _ = policy.on_firing(Job(watch="/src"), run(paths=("b", "a")), active, NOW)
    assert (joined.id, joined.paths, joined.causes) == ("2", ("a", "b"), ())
    assert policy.on_firing(Job(watch="/src"), run(causes=("j",)), active, NOW).runs[0].causes == ("j", "j")


def test_paths_that_a_guard_skipped_go_to_the_next_run_that_starts_and_to_no_later_one():
    job = record(watch="/src", overlap="skip")
    (skipped,), _ = policy.on_firing(job.job, run(paths=("a",)), [run("1", "running")], NOW)
    job = policy.owing(policy.owing(job, skipped), policy.looped(run(paths=("b",)), 3, NOW))
    started = policy.started(run(paths=("c", "b")), job, None, NOW)
    assert (started.paths, policy.owing(job, started).owed) == (("a", "b", "c"), ())
    assert policy.redefined(job, record(watch="/other")).owed == ()


@pytest.mark.parametrize(
    ("state", "limited", "owed"),
    [("interrupted", False, ("a",)), ("failed", True, ("a",)), ("failed", False, ()), ("skipped", False, ())],
)
def test_a_run_that_did_not_get_to_its_paths_leaves_them_to_the_next(state, limited, owed):
    assert after(record(watch="/src"), run("1", state, paths=("a",)), limited)[0].owed == owed


def test_an_agent_that_may_only_read_sets_nothing_off():
    assert not policy.may_write(Job(harness="any"))
    assert policy.may_write(Job(harness="any", allow="edit"))
    assert policy.may_write(Job(harness="any", allow_command=("make",)))
    assert policy.may_write(Job(command=("make",)))


def after(before, ended, limited=False):
    return policy.after_run(before, ended, limited=limited, most_failures=2, now=NOW)


@pytest.mark.parametrize(("attempt", "wait"), [(1, 30), (2, 60), (3, 120), (20, policy.LONGEST_BACKOFF)])
def test_retries_wait_twice_as_long_each_time(attempt, wait):
    job, retry = after(record(retries=20), run("1", "timed-out", attempt=attempt, paths=("a",)))
    assert (job.failures, retry.not_before - NOW, retry.attempt, retry.paths) == (0, wait, attempt + 1, ("a",))


def test_a_prompt_that_may_have_arrived_and_a_run_that_was_stopped_are_not_retried():
    assert after(record(retries=1), run("1", "failed", message="7"))[1] is None
    assert after(record(retries=1), run("1", "interrupted"))[1] is None


@pytest.mark.parametrize(
    ("state", "limited", "failures"),
    [("failed", False, 2), ("failed", True, 1), ("passed", False, 0), ("skipped", False, 1)],
)
def test_only_its_own_failures_in_a_row_pause_a_job(state, limited, failures):
    job, _ = after(replace(record(), failures=1), run("1", state), limited)
    assert (job.failures, bool(job.paused)) == (failures, failures == 2)


TALKING = replace(record(harness="any", continue_=True), conversation="talk", used=(Usage("", "model", input=5),))


@pytest.mark.parametrize(
    ("state", "conversation", "tokens", "limited", "expected"),
    [
        ("passed", "talk", 2, False, ("talk", [7])),
        ("passed", "fork", 2, False, ("fork", [2])),
        ("failed", "talk", 2, False, ("talk", [7])),
        ("failed", "talk", 0, True, ("talk", [5])),
        ("failed", None, 0, True, ("talk", [5])),
        ("skipped", None, 0, False, ("talk", [5])),
        ("failed", None, 0, False, (None, [])),
    ],
)
def test_a_conversation_is_kept_unless_a_run_fails_before_it_reaches_the_model(
    state, conversation, tokens, limited, expected
):
    usage = [Usage("id", "model", input=tokens)] if tokens else []
    job = policy.continued(TALKING, run("1", state, harness="any", conversation=conversation), usage, limited=limited)
    assert (job.conversation, [each.input for each in job.used]) == expected


def test_an_edit_keeps_what_it_does_not_touch():
    before = replace(TALKING, job=replace(TALKING.job, every="1h"), anchor=1, through=2, paused="by hand")

    def edited(**keys):
        job = policy.redefined(
            before, replace(record(), id="new", job=replace(before.job, **keys), anchor=8, through=9)
        )
        return job.id, job.paused, job.anchor, job.through, job.conversation

    assert edited(prompt="other") == ("j", "by hand", 1, 2, "talk")
    assert edited(every="2h") == ("j", "by hand", 8, 9, "talk")
    assert edited(cwd="/elsewhere") == ("j", "by hand", 1, 2, None)


def test_a_run_that_was_held_says_so():
    assert policy.started(run(), record(), "no room", NOW + 0.5).note == ""
    late = policy.started(run(), record(timeout="5m"), "no room", NOW + 60)
    assert (late.note, late.deadline) == ("held for 1m: no room", NOW + 360)
