"""Jobs that fire by the clock or by hand, and what is known of their runs."""

import os
import signal
import subprocess
import sys

import pytest

from hub.wire import background
from tests.support.agent import Agent
from tests.support.jobs import RARELY, Clock, Job, at
from tests.support.roost import Roost, alive, eventually

GATED = ("sh", "-c", "echo $$ >> pids; until [ -e go ]; do sleep 0.05; done")


def pids(roost, count):
    file = roost.project / "pids"
    eventually(lambda: file.exists() and len(file.read_text().split()) >= count)
    return [*map(int, file.read_text().split())]


def test_adding_says_what_it_means_when_it_fires_and_what_a_reboot_would_take(roost):
    options = ("--cron", "0 9 * * MON-fri", "--tz", "Europe/Berlin", "--", "true")
    said = roost.run("job", "add", "standup", *options, env={"MY_API_KEY": "hush-hush"}).stdout
    assert "Monday to Friday" in said
    assert said.count("09:00") == 4
    assert "would lack MY_API_KEY." in said
    times = roost.json("job", "next", "standup", "--from", "2027-03-26T09:00", "--count", 2)
    assert times == ["2027-03-29T09:00:00+02:00", "2027-03-30T09:00:00+02:00"]


@pytest.mark.parametrize(
    ("cron", "start", "times"),
    [
        ("30 1 * * *", "2027-11-07T00:00", ["2027-11-07T01:30:00-04:00", "2027-11-08T01:30:00-05:00"]),
        ("30 2 * * *", "2027-03-14T00:00", ["2027-03-14T03:00:00-04:00", "2027-03-15T02:30:00-04:00"]),
    ],
)
def test_a_change_of_the_clocks_gives_one_run(roost, cron, start, times):
    Job(roost, "job", "--cron", cron, "--tz", "America/New_York", "--", "true")
    assert roost.json("job", "next", "job", "--from", start, "--count", 2) == times


def test_after_sleep_there_is_one_catch_up_and_the_rest_are_missed(roost):
    clock = Clock(roost, at(9, 30))
    job = Job(roost, "hourly", "--cron", "@hourly", "--tz", "UTC", "--", "sh", "-c", 'echo "$ROOST_TIME" >> ran')
    clock.set(at(12, 30))
    runs = job.has("missed", "missed", "passed")
    assert [run["due"] for run in runs] == [at(hour).isoformat() for hour in (10, 11, 12)]
    assert (runs[2]["trigger"], (roost.project / "ran").read_text()) == ("catch-up", at(12).isoformat() + "\n")
    clock.set(at(9, 59, 59))
    roost.run("daemon", "restart")
    clock.set(at(12, 59, 59))
    assert job.has("missed", "missed", "passed", "passed")[3]["trigger"] == "cron"


@pytest.mark.parametrize("trigger", [("--cron", "@hourly", "--tz", "UTC"), ("--every", "1h")])
def test_a_job_that_waits_for_a_clock_that_was_set_back_says_so_and_can_be_resumed(roost, trigger):
    clock = Clock(roost, at(20, 30))
    job = Job(roost, "job", *trigger, "--", "true")
    clock.set(at(9, 30))
    assert "the clock was set back" in roost.run("report").stdout
    assert roost.json("job", "next", "job")[0] == job.row["next"] > at(20, 30).isoformat()
    assert roost.json("report", "--next", "3h") == []
    assert roost.json("job", "resume", "job")["state"] == "armed"
    clock.set(at(10, 45))
    job.has("passed")


def test_a_long_absence_is_summed_up(roost):
    clock = Clock(roost, at(0))
    job = Job(roost, "often", "--cron", "* * * * *", "--", "true")
    clock.set(at(20, 0, 30))
    assert "1,149 slots before this" in job.has(*["missed"] * 50, "passed")[0]["reason"]


def test_a_slot_runs_once_whatever_restarts_and_none_runs_after_a_pause(roost):
    clock = Clock(roost, at(9, 0, 30))
    job = Job(roost, "slow", "--cron", "* * * * *", "--tz", "UTC", "--", *GATED)
    (file := roost.home / "jobs.toml").write_text(roost.run("job", "export").stdout)
    clock.set(at(9, 1))
    job.has("running")
    for _ in range(5):
        roost.run("job", "apply", file)
    roost.run("tree", "--kill", "job slow")
    roost.run("tree", "--kill", "run 1 of slow")
    roost.kill("pid")
    subprocess.run(background.command("daemon"), env=roost.env, check=True, capture_output=True)  # A second one.
    clock.set(at(9, 2))
    roost.run("daemon", "restart")
    assert "run 1 was still running" in job.has("running", "skipped")[1]["reason"]
    roost.run("job", "pause", "slow")
    clock.set(at(9, 5, 10))
    (roost.project / "go").touch()
    job.has("passed", "skipped")
    roost.run("job", "resume", "slow")
    clock.set(at(9, 6))
    assert job.has("passed", "skipped", "passed")[2]["due"] == at(9, 6).isoformat()
    assert len(pids(roost, 2)) == 2


def test_a_job_ends_on_its_date(roost):
    clock = Clock(roost, at(9, 30))
    job = Job(roost, "job", "--cron", "@hourly", "--tz", "UTC", "--until", "2031-05-06T11:30", "--", "true")
    assert len(roost.json("job", "next", "job")) == 2
    clock.set(at(10))
    job.has("passed")
    clock.set(at(15))
    job.has("passed", "missed")
    assert (job.row["state"], job.row["next"]) == ("ended", None)


@pytest.mark.parametrize(
    ("overlap", "during", "after"),
    [
        ("queue", ("running", "waiting"), ("passed", "passed")),
        ("replace", ("interrupted", "running"), ("interrupted", "passed")),
    ],
)
def test_a_firing_during_a_run_can_wait_or_replace_it(roost, overlap, during, after):
    job = Job(roost, "job", *RARELY, "--overlap", overlap, "--", *GATED)
    job.run()
    (first,) = pids(roost, 1)
    job.run()
    job.has(*during)
    assert alive(first) == (overlap == "queue")
    (roost.project / "go").touch()
    job.has(*after)


def test_a_run_goes_on_without_a_daemon_and_a_shutdown_interrupts_it(roost):
    job = Job(roost, "job", *RARELY, "--", *GATED[:2], f"{GATED[2]}; seq 100000; exit 3")
    job.run()
    (first,) = pids(roost, 1)
    roost.run("daemon", "stop")
    (roost.project / "go").touch()
    eventually(lambda: not alive(first))
    assert job.has("failed")[0]["exit_code"] == 3
    assert roost.run("job", "logs", "job").stdout.endswith("\n100000\n")
    (roost.project / "go").unlink()
    job.run()
    second = pids(roost, 2)[1]
    roost.run("shutdown")
    assert not alive(second)
    job.has("failed", "interrupted")


LAUNCH_DURING_SHUTDOWN = """
import trio
from hub.jobs.office import Office
from hub.sessions.services import Services
ending, catalog, end = trio.Event(), Office.catalog, Services.end_programs
async def late_catalog(office, job):
    if office.active:
        await ending.wait()
    return await catalog(office, job)
async def end_and_tell(*arguments):
    ending.set()
    await end(*arguments)
Office.catalog, Services.end_programs = late_catalog, end_and_tell
"""


def test_a_run_that_was_about_to_start_does_not_outlive_a_shutdown(roost):
    roost.run("ls", env=roost.patched(LAUNCH_DURING_SHUTDOWN))
    roost.new("stubborn", "sh", "-c", "trap '' HUP TERM; echo ready; sleep 100")
    roost.wait("stubborn", match="ready")
    job = Job(roost, "job", *RARELY, "--", "touch", "ran")
    job.run()
    roost.run("shutdown")
    job.has("interrupted")
    assert not (roost.project / "ran").exists()


def test_a_jobs_environment_outlasts_daemon_and_keeper_and_is_never_on_disk(roost):
    (roost.home / "env").write_text("FROM_FILE=filed\n")
    command = ("sh", "-c", 'echo "${#MY_TOKEN} $FROM_FILE"')
    job = Job(roost, "job", *RARELY, "--env-file", "~/env", "--", *command, env={"MY_TOKEN": "xyzzy-plugh"})
    roost.run("daemon", "stop")
    roost.run("ls")
    roost.kill("keeper_pid")
    job.run("--wait")
    roost.kill("pid")
    assert job.run("--wait").stdout == "11 filed\n"
    assert not [file for file in roost.state.rglob("*") if file.is_file() and b"xyzzy" in file.read_bytes()]
    roost.run("shutdown")
    assert job.run("--wait").stdout == "0 filed\n"


def test_a_timeout_ends_the_whole_tree(roost):
    script = "setsid sh -c 'trap \"\" TERM HUP; echo $$ >> pids; exec sleep 100' & echo $$ >> pids; sleep 100"
    job = Job(roost, "job", *RARELY, "--timeout", "1.5", "--", "sh", "-c", script)
    job.run()
    started = pids(roost, 2)
    job.has("timed-out")
    assert not any(map(alive, started))


def test_a_shutdown_that_is_slow_to_signal_everything_is_no_failure_of_the_command(roost):
    roost.env |= roost.patched(
        "import psutil, time\nsend = psutil.Process.send_signal\n"
        "psutil.Process.send_signal = lambda *signal: (send(*signal), time.sleep(0.3))\n"
    )
    job = Job(roost, "job", *RARELY, "--", "sh", "-c", "echo $$ >> pids; exec sleep 100")
    job.run()
    pids(roost, 1)
    roost.run("shutdown")
    assert job.has("interrupted")[0]["reason"] == "Roost was shut down"


def test_ending_a_run_spares_the_run_with_the_same_number_in_another_roost(roost, tmp_path):
    with Roost(tmp_path / "other") as other:
        own, others = (Job(each, "job", *RARELY, "--", *GATED) for each in (roost, other))
        for job in (own, others):
            job.run()
            pids(job.roost, 1)
        roost.run("job", "stop", "job")
        (other.project / "go").touch()
        own.has("interrupted")
        others.has("passed")


def test_a_runner_that_is_killed_leaves_nothing_behind(roost):
    job = Job(roost, "job", *RARELY, "--", "sh", "-c", "echo $PPID $$ >> pids; sleep 100")
    job.run()
    runner, child = pids(roost, 2)
    os.kill(runner, signal.SIGKILL)
    job.has("interrupted")
    assert not alive(child)


def test_failures_are_retried_and_a_job_that_keeps_failing_pauses(roost):
    roost.configure({"jobs.pause-after": 2})
    job = Job(roost, "job", *RARELY, "--retries", 1, "--backoff", "0.1", "--", "sh", "-c", "echo no disk; exit 1")
    job.run()
    assert [(run["trigger"], run["attempt"]) for run in job.has("failed", "failed")] == [("manual", 1), ("retry", 2)]
    assert job.row["state"] == "armed"
    job.run()
    job.has(*["failed"] * 4)
    assert (job.row["state"], job.row["reason"]) == (
        "paused",
        "it failed 2 times in a row, last with: exit code 1: no disk",
    )
    assert "job is paused" in roost.run("report").stdout


def test_a_check_skips_a_run_that_has_nothing_to_do(roost):
    job = Job(roost, "job", *RARELY, "--if", "test -e work", "--", "touch", "ran")
    assert "nothing to do" in job.run("--wait").stderr
    assert not (roost.project / "ran").exists()
    (roost.project / "work").touch()
    assert job.run("--wait").returncode == 0
    roost.run("job", "edit", "job", "--if", "no-such-check")
    job.run("--wait")
    job.has("skipped", "passed", "failed")


def test_runs_past_the_cap_wait_and_say_why(roost):
    roost.configure({"jobs.at-once": 1})
    first, second = (Job(roost, name, *RARELY, "--", *GATED) for name in ("first", "second"))
    first.run()
    second.run()
    assert "jobs.at-once" in second.has("waiting")[0]["reason"]
    roost.run("job", "rm", "first")
    second.has("running")
    roost.run("job", "stop", "second")
    assert second.runs[0]["reason"] == "it was stopped by hand"
    assert not any(map(alive, pids(roost, 1)))


def test_a_log_is_live_capped_and_harmless(roost):
    script = (
        r"printf 'one\033[31m\033]52;c;eA==\a\n'; until [ -e go ]; do sleep 0.05; done; yes | head -c 9000000; echo end"
    )
    Job(roost, "job", *RARELY, "--", "sh", "-c", script)
    with roost.start("job", "run", "job", "--wait") as following:
        assert following.stdout.readline() == "one\n"
        (roost.project / "go").touch()
        rest = following.stdout.read()
    assert following.returncode == 0
    assert rest.endswith("end\n")
    assert "bytes left out" in rest
    assert len(rest) < 2_200_000


def test_a_python_scripts_log_is_live(roost):
    job = Job(roost, "job", *RARELY, "--", sys.executable, "-c", "import signal; print('begun'); signal.pause()")
    job.run()
    eventually(lambda: roost.run("job", "logs", "job").stdout == "begun\n")


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("#!/bin/sh\nprintf '10%%\\r\\033[31m3 errors\\033[0m\\n\\033[0m'; exit 1", "exit code 1: 3 errors"),
        ("true", "a script needs a first line such as #!/bin/sh"),
    ],
)
def test_a_failures_reason_is_readable(roost, script, reason):
    (file := roost.project / "script").write_text(script)
    file.chmod(0o755)
    assert reason in Job(roost, "job", *RARELY, "--", "./script").run("--wait").stderr


def test_a_runs_files_are_private_and_its_command_has_its_makers_umask(roost):
    job = Job(roost, "job", *RARELY, "--", "sh", "-c", "umask", umask=0)
    assert job.run("--wait").stdout == "0000\n"
    assert {path.stat().st_mode & 0o077 for path in (roost.state / "state" / "runs").rglob("*")} == {0}


def test_many_slots_that_come_together_are_each_claimed_once(roost):
    clock, names = Clock(roost, at(9, 30)), [f"job{number}" for number in range(300)]
    roost.configure({"jobs.at-once": 1})
    script = 'cron = "@hourly"\ncommand = "exec sleep 1000"\n'
    (roost.project / "jobs.toml").write_text("".join(f"[jobs.{name}]\n{script}" for name in names))
    roost.run("job", "apply", "jobs.toml")
    clock.set(at(10))
    eventually(lambda: roost.json("report")["runs"])
    roost.kill("pid")
    eventually(lambda: len(roost.json("report")["runs"]) >= len(names))
    assert sorted(run["job"] for run in roost.json("report")["runs"]) == sorted(names)


def test_firings_for_a_busy_session_join_and_the_report_has_the_receipt(roost):
    agent = Agent(roost, how="harness")
    agent.becomes("working")
    job = Job(roost, "nudge", *RARELY, "--to", "agent", "--prompt", 'Go on, {job} {{job}} {"a": 1} ${HOME}')
    for count in range(3):
        job.run()
        job.has("running", *["skipped"] * count)
        eventually(lambda: "held" in (job.runs[0]["reason"] or ""))
    roost.kill("pid")
    agent.do("report", state="idle")
    run, *_ = job.has("passed", "skipped", "skipped")
    assert agent.submissions == ['Go on, nudge {job} {"a": 1} ${HOME}'] == [run["prompt"]]
    assert run["answer"].startswith("Answer to Go on")
    assert "its text is in a hook" in roost.run("report").stdout


def test_a_recurring_prompt_never_goes_to_a_shell_that_took_its_agents_name(roost):
    Agent(roost)
    job = Job(roost, "nudge", *RARELY, "--to", "agent", "--prompt", "touch ran")
    roost.run("close", "agent")
    roost.new("agent")
    job.run()
    eventually(lambda: "for an agent" in (job.runs[0]["reason"] or ""))
