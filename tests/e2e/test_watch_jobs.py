"""Jobs that fire when files change."""

import os
from itertools import pairwise

from tests.support.jobs import Job
from tests.support.roost import eventually

QUICK = ("--debounce", "0.2")


def names(run):
    return sorted(os.path.basename(path) for path in run["paths"])


def test_each_atomic_save_is_a_run_and_a_read_or_an_unchanged_save_is_none(roost):
    (file := roost.project / "f").write_text("0")
    job = Job(roost, "job", "--watch", "f", *QUICK, "--", "cat", "f")
    for number in (1, 2, 3):
        (spare := roost.project / "f.tmp").write_text(str(number))
        spare.replace(file)
        assert job.has(*["passed"] * number)[-1]["paths"] == [str(file)]
        file.write_text(file.read_text())
    roost.run("daemon", "restart")
    job.run("--wait")
    assert [run["trigger"] for run in job.runs] == ["watch"] * 3 + ["manual"]


def test_a_burst_is_one_run_without_what_is_ignored_and_its_names_stay_text(roost):
    (roost.project / ".gitignore").write_text("build/\n")
    script = 'cat "$ROOST_PATHS_FILE" > ../list; printf %s "$ROOST_PATHS" > ../lines'
    job = Job(roost, "job", "--watch", ".", "--glob", "*.py", "--glob", "*.md", "--", "sh", "-c", script)
    for folder in ("node_modules", "build"):
        (roost.project / folder).mkdir()
        for number in range(2500):
            (roost.project / folder / f"{number}.py").touch()
    odd = sorted(["$(touch ran).py", 'it\'s "so".md', "two\nlines.py", os.fsdecode(b"\xff.py")])
    for name in (*odd, "other.txt"):
        (roost.project / name).touch()
    assert names(job.has("passed")[0]) == odd
    paths = [os.fsencode(roost.project / name) for name in odd]
    assert (roost.project.parent / "list").read_bytes().split(b"\0")[:-1] == paths
    assert (roost.project.parent / "lines").read_bytes() == b"\n".join(paths)
    assert not (roost.project / "ran").exists()
    assert "watch of" in roost.run("report").stdout


def test_a_job_that_sets_itself_off_stops_and_stays_armed(roost):
    (file := roost.project / "f").touch()
    job = Job(roost, "job", "--watch", "f", *QUICK, "--", "sh", "-c", "echo more >> f")
    file.write_text("first")
    loop = ["passed"] * 3 + ["skipped"]
    assert "loop" in job.has(*loop)[3]["reason"]
    file.write_text("second")
    job.has(*loop * 2)


def test_a_change_that_was_taken_for_a_loop_is_given_to_the_next_run_even_after_a_restart(roost):
    script = 'case "$ROOST_PATHS" in *last|"") ;; *) mktemp ./XXXXXX;; esac'
    job = Job(roost, "job", "--watch", ".", *QUICK, "--", "sh", "-c", script)
    (roost.project / "first").touch()
    loop = ["passed"] * 3 + ["skipped"]
    skipped = job.has(*loop)[3]["paths"]
    roost.run("daemon", "restart")
    (roost.project / "last").touch()
    assert job.has(*loop, "passed")[4]["paths"] == [*skipped, str(roost.project / "last")]
    job.run("--wait")
    assert job.runs[5]["paths"] == []


def test_a_person_may_save_during_each_run_of_a_command_that_has_been_seen_to_write_nothing(roost):
    (folder := roost.project / "src").mkdir()
    script = '[ -z "$ROOST_PATHS" ] || until rm go; do sleep 0.05; done'
    job = Job(roost, "job", "--watch", "src", *QUICK, "--", "sh", "-c", script)
    job.run("--wait")
    (folder / "f").write_text("first")
    for number in range(1, 6):
        job.has(*["passed"] * number, "running")
        (folder / "f").write_text(str(number))
        job.has(*["passed"] * number, "running", "waiting")
        (roost.project / "go").touch()


def test_a_server_with_more_rounds_is_replaced_at_every_save(roost):
    job = Job(roost, "job", "--watch", ".", *QUICK, "--overlap", "replace", "--rounds", 1000, "--", "sleep", "100")
    for number in range(5):
        (roost.project / "f").write_text(str(number))
        job.has(*["interrupted"] * number, "running")
    assert "rounds must be from 1" in roost.run("job", "edit", "job", "--rounds", 0, check=False).stderr


def test_a_line_of_jobs_that_each_set_off_the_next_is_no_loop(roost):
    for name in "abcdef":
        (roost.project / name).touch()
    *_, last = (
        Job(roost, own, "--watch", own, *QUICK, "--", "sh", "-c", f"echo more >> {following}")
        for own, following in pairwise("abcdef")
    )
    (roost.project / "a").write_text("first")
    last.has("passed")


def test_two_jobs_that_set_each_other_off_stop(roost):
    for name in "ab":
        (roost.project / name).touch()
    a, b = (
        Job(roost, own, "--watch", own, *QUICK, "--", "sh", "-c", f"echo more >> {other}")
        for own, other in ("ab", "ba")
    )
    (roost.project / "a").write_text("first")
    assert "loop" in b.has("passed", "skipped")[1]["reason"]
    a.has("passed", "passed")


def test_changes_during_a_run_give_one_follow_up(roost):
    (folder := roost.project / "src").mkdir()
    job = Job(roost, "job", "--watch", "src", *QUICK, "--", "sh", "-c", "until [ -e go ]; do sleep 0.05; done")
    (folder / "first").touch()
    job.has("running")
    (folder / "second").touch()
    job.has("running", "waiting")
    (folder / "third").touch()
    eventually(lambda: len(job.runs[1]["paths"]) == 2)
    (roost.project / "go").touch()
    assert [*map(names, job.has("passed", "passed"))] == [["first"], ["second", "third"]]


def test_changes_while_the_daemon_is_down_count_and_those_during_a_pause_do_not(roost):
    job = Job(roost, "job", "--watch", ".", *QUICK, "--", "true")
    roost.run("daemon", "stop")
    (roost.project / "down").touch()
    (run,) = job.has("passed")
    assert (names(run), run["reason"]) == (["down"], "the changes were made while Roost was stopped")
    roost.run("job", "pause", "job")
    (roost.project / "paused").touch()
    roost.run("job", "resume", "job")
    (roost.project / "after").touch()
    assert names(job.has("passed", "passed")[1]) == ["after"]


def test_a_change_that_waits_out_its_debounce_is_not_lost_to_an_edit(roost):
    job = Job(roost, "job", "--watch", ".", "--debounce", "10m", "--", "true")
    (roost.project / "saved").touch()
    roost.run("job", "edit", "job", *QUICK)
    (run,) = job.has("passed")
    assert (names(run), run["reason"]) == (["saved"], "the changes were made before the job was edited")


def test_a_watch_that_cannot_be_had_is_refused_when_it_is_added(roost):
    roost.env |= roost.patched(
        "import actors, schedules.trees\n"
        "async def refuse(*_, task_status): raise actors.Refused('raise fs.inotify.max_user_watches')\n"
        "schedules.trees.watch_tree = refuse\n"
    )
    assert "max_user_watches" in roost.run("job", "add", "job", "--watch", ".", "--", "true", check=False).stderr
    assert roost.json("job", "ls") == []
    Job(roost, "old", "--every", "1h", "--", "true")
    triggers = {"old": 'every = "2h"', "new": 'every = "2h"', "watching": 'watch = "."'}
    text = "".join(f'[jobs.{name}]\n{trigger}\ncommand = "true"\n' for name, trigger in triggers.items())
    (roost.project / "jobs.toml").write_text(text)
    assert "watching: raise" in roost.run("job", "apply", "jobs.toml", check=False).stderr
    assert [(row["name"], row["every"]) for row in roost.json("job", "ls")] == [("old", "1h")]
