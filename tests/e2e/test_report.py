"""What the report says of runs that are over, and of what is to come."""

from datetime import UTC, datetime, timedelta

from hub.runner.changes import MOST_STAGED
from tests.support.jobs import RARELY, Job, git


def test_the_report_tells_what_a_run_changed_and_masks_secrets(roost):
    git(roost, "init", "-q")
    for name in ("kept", "edited", "dirty"):
        (roost.project / name).write_text("one\n")
    git(roost, "add", ".")
    git(roost, "commit", "-qm", "first")
    (roost.project / "dirty").write_text("a person's\n")
    objects, key = {*(roost.project / ".git").rglob("*")}, "ghp_" + "a1" * 18
    script = f'echo "$ROOST_DIFF"; echo two >> edited; echo new > "a b"; echo "$MY_TOKEN {key}"; exit 1'
    job = Job(roost, "job", *RARELY, "--", "sh", "-c", script, env={"MY_TOKEN": "xyzzy-plugh"})
    assert "+a person's" in job.run("--wait").stdout
    assert job.runs[0]["changed"] == ["a b", "edited"]
    assert "+two" in roost.run("job", "logs", "job", "--diff").stdout
    assert {*(roost.project / ".git").rglob("*")} == objects
    report = roost.run("report", "--since", "1h").stdout
    assert "1 failed" in report
    assert "a b, edited (+2 -0)" in report
    assert "exit code 1: [masked] [masked]" in report


def test_large_files_do_not_hold_a_run_up_and_are_listed_only_if_it_changed_them(roost):
    git(roost, "init", "-q")
    (folder := roost.project / "sub").mkdir()
    for name in ("data *", "grown", "gone"):
        with (folder / name).open("w") as file:
            file.truncate(20 << 30)  # It takes no room, and would take Git minutes.
    script = "echo more >> grown; rm gone; echo new > 'data 2'"
    job = Job(roost, "job", *RARELY, "--cwd", "sub", "--timeout", "15", "--", "sh", "-c", script)
    job.run("--wait")
    assert job.has("passed")[0]["changed"] == ["data 2", "gone", "grown"]
    assert "+new" in roost.run("job", "logs", "job", "--diff").stdout


def test_a_heap_of_untracked_files_stays_out_of_the_diff_and_those_that_a_run_changed_are_listed(roost):
    git(roost, "init", "-q")
    (roost.project / "tracked").write_text("one\n")
    git(roost, "add", ".")
    for number in range(MOST_STAGED + 1):
        (roost.project / str(number)).touch()
    job = Job(roost, "job", *RARELY, "--", "sh", "-c", "echo two >> tracked; echo three > 7; rm 8 9")
    job.run("--wait")
    assert job.runs[0]["changed"] == ["7", "8", "9", "tracked"]
    diff = roost.run("job", "logs", "job", "--diff").stdout
    assert ("+two" in diff, "three" in diff) == (True, False)


def test_the_report_reaches_back_to_the_last_time_that_fits(roost):
    def since(text):
        return datetime.fromisoformat(roost.json("report", "--since", text, env={"TZ": "UTC"})["since"])

    now = datetime.now(UTC)
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    assert since("today") in (midnight, midnight + timedelta(1))
    assert since("yesterday 6pm") - since("today") == timedelta(hours=-6)
    assert timedelta(minutes=-1) < now - since("6pm") <= timedelta(1)
    assert roost.run("report", "--since", "tomorrow 9am", check=False).returncode == 2


def test_the_report_of_what_is_to_come_has_jobs_and_messages_in_order(roost):
    roost.new("sh")
    Job(roost, "job", "--every", "5h", "--", "true")
    roost.run("send", "sh", "make", "--in", "7h")
    assert [(row["kind"], row["name"]) for row in roost.json("report", "--next", "12h")] == [
        ("job", "job"),
        ("message", "sh"),
        ("job", "job"),
    ]
