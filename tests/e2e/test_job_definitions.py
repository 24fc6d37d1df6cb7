"""Editing jobs, refusing bad ones, and files of jobs."""

from tests.support.jobs import RARELY, Job


def test_editing_replaces_only_what_is_named(roost):
    job = Job(roost, "job", "--cron", "@daily", "--tz", "asia/tokyo", "--if", "true", "--retries", 2, "--", "true")
    assert job.row["tz"] == "Asia/Tokyo"
    roost.run("job", "edit", "job", "--every", "1h", "--unset", "if")
    assert {key: job.row.get(key) for key in ("cron", "tz", "every", "if", "retries", "command")} == {
        **dict.fromkeys(("cron", "tz", "if")),
        "every": "1h",
        "retries": 2,
        "command": ["true"],
    }


def test_bad_jobs_are_refused_with_the_remedy(roost):
    roost.new("sh")
    Job(roost, "taken", *RARELY, "--", "true")
    for options, cause in [
        (("--cron", "0 0 30 2 *", "--", "true"), "never"),
        (("--cron", "0 0 0 * * *", "--", "true"), "seconds"),
        (("--cron", "@daily", "--tz", "Europe/Berlim", "--", "true"), "Europe/Berlin"),
        (("--", "true"), "needs a trigger"),
        ((*RARELY,), "needs an action"),
        ((*RARELY, "--every", "1h", "--", "true"), "only one"),
        (("--every", "0", "--", "true"), "from 1s"),
        ((*RARELY, "--harness", "clod", "--prompt", "hi"), "choose one of"),
        ((*RARELY, "--harness", "claude"), "--prompt"),
        ((*RARELY, "--harness", "claude", "--prompt", "hi"), "npm install"),
        ((*RARELY, "--harness", "claude", "--prompt", "hi", "--allow", "most"), "read, edit, all"),
        ((*RARELY, "--to", "sh", "--prompt", "{path}"), "{paths}"),
        ((*RARELY, "--to", "nobody", "--prompt", "hi"), "no session"),
        ((*RARELY, "--allow", "all", "--", "true"), "only with harness"),
        ((*RARELY, "--", "make test"), "sh -c"),
        ((*RARELY, "--until", "2020-01-01", "--", "true"), "past"),
        (("--watch", "nowhere", "--", "true"), "create it"),
        (("--watch", "*.py", "--", "true"), "with a --glob"),
        (("--watch", ".", "--glob", "./*.py", "--", "true"), "begin inside"),
        (("--watch", ".", "--glob", "project/*.py", "--", "true"), "begin inside"),
        (("--watch", ".", "--glob", "*.{py,md}", "--", "true"), "one --glob for each"),
        (("--watch", ".", "--glob", "[a", "--", "true"), "not closed"),
        (("--watch", ".", "--events", "changed", "--", "true"), "created, modified, deleted"),
    ]:
        refused = roost.run("job", "add", "job", *options, check=False)
        assert refused.returncode
        assert cause in refused.stderr
    assert "job edit" in roost.run("job", "add", "taken", *RARELY, "--", "true", check=False).stderr
    assert [row["name"] for row in roost.json("job", "ls")] == ["taken"]


FILE = """\
[jobs.first]
every = 3600
command = "echo $ROOST_JOB in $PWD"

[jobs."the second"]
watch = "."
glob = "*.py"
until = 2030-01-01
command = ["true"]
"""


def test_a_file_is_applied_whole_or_not_at_all_and_exports_as_it_was_read(roost):
    (file := roost.home / "jobs.toml").write_text(FILE.replace("glob", "glub"))
    assert "line 7, jobs.the second.glub" in roost.run("job", "apply", file, check=False).stderr
    file.write_text(FILE.replace('"."', '"nowhere"'))
    assert "line 6, jobs.the second.watch" in roost.run("job", "apply", file, check=False).stderr
    assert roost.json("job", "ls") == []
    file.write_bytes(FILE.replace("\n", "\r\n").encode("utf-8-sig"))
    roost.run("job", "apply", file)
    assert roost.run("job", "run", "first", "--wait").stdout == f"first in {roost.home}\n"
    before = roost.json("job", "ls")
    (copy := roost.project / "copy.toml").write_text(roost.run("job", "export").stdout)
    roost.run("job", "apply", copy)
    assert roost.json("job", "ls") == before


def test_a_mistake_in_a_file_is_told_with_its_line_and_what_would_do(roost):
    for line, told in [
        ('overlap = "Skip"', "line 4, jobs.job.overlap: 'Skip' is not one of skip, queue, replace"),
        ("retry = 2", "did you mean retries?"),
        ('tz = "Mars"', "line 4, jobs.job.tz"),
        ('timeout = "soon"', "line 4, jobs.job.timeout"),
    ]:
        (roost.project / "jobs.toml").write_text(f'[jobs.job]\ncron = "@daily"\ncommand = "true"\n{line}\n')
        assert told in roost.run("job", "apply", "jobs.toml", check=False).stderr


def test_a_file_can_still_be_applied_once_one_of_its_jobs_has_ended(roost):
    (roost.project / "jobs.toml").write_text(FILE.replace("2030", "2020"))
    assert [row["state"] for row in roost.json("job", "apply", "jobs.toml")] == ["armed", "ended"]


def test_a_projects_own_jobs_need_trust(roost):
    (roost.project / ".roost").mkdir()
    (roost.project / ".roost" / "jobs.toml").write_text(FILE)
    for named in ((), (".roost/jobs.toml",)):
        assert "roost trust" in roost.run("job", "apply", *named, check=False).stderr
    roost.run("trust")
    assert [row["cwd"] for row in roost.json("job", "apply")] == [str(roost.project)] * 2
