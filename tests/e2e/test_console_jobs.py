"""The automation tab, the job form, watching runs and the report view, driven through the console as a person would."""

import json
import random
import subprocess

import psutil
import pytest

from tests.support.agent import Agent
from tests.support.jobs import Job
from tests.support.roost import eventually

PREFIX, F1, ESCAPE, BACK_TAB = "\x02", "\x1bOP", "\x1b[27u", "\x1b[Z"
UP, DOWN, RIGHT, LEFT, HOME, END = (f"\x1b[{letter}" for letter in "ABCDHF")
CTRL_O, CTRL_U = "\x0f", "\x15"
JOBS, NEW_JOB, REPORT = f"{PREFIX}j", f"{PREFIX}J", f"{PREFIX}T"

RARELY = ("--cron", "0 0 29 2 *")
GATED = ("sh", "-c", "echo begun; until [ -e go ]; do sleep 0.05; done; echo finished")

HARNESS = """\
transcript = "roost"

[launch]
program = "night-agent"
headless = ["--print"]
resume = ["--resume", "{conversation}"]

[headless]
format = "claude"
read = {}
edit = {}
"""
EVENTS = (
    {"type": "system", "subtype": "init", "session_id": "talk-1"},
    {"type": "assistant", "message": {"id": "1", "content": [{"type": "text", "text": "Looking at the notes"}]}},
    {"type": "assistant", "message": {"id": "2", "content": [{"type": "text", "text": "Added a line"}]}},
    {"type": "result", "subtype": "success", "modelUsage": {"big": {"inputTokens": 900, "costUSD": 0.25}}},
)


def install_agent(roost):
    """Headless, it adds a line to a file of a repository. Otherwise it says how it was started."""
    (roost.state / "harnesses").mkdir(parents=True, exist_ok=True)
    (roost.state / "harnesses" / "night.toml").write_text(HARNESS)
    printed = "\n".join(map(json.dumps, EVENTS))
    (roost.bin / "night-agent").write_text(
        f'#!/bin/sh\n[ "$1" = --print ] || {{ echo "opened with $*"; exec cat; }}\n'
        f"cat > /dev/null; echo second >> notes; cat <<'END'\n{printed}\nEND\n"
    )
    (roost.bin / "night-agent").chmod(0o755)
    (roost.project / "notes").write_text("first\n")
    script = "git init -q && git add notes && git -c user.name=test -c user.email=test@example.org commit -qm notes"
    subprocess.run(["/bin/sh", "-c", script], cwd=roost.project, env=roost.env, check=True)


@pytest.fixture
def tidy(roost):
    """A job whose agent has run once."""
    install_agent(roost)
    job = Job(roost, "tidy", *RARELY, "--harness", "night", "--allow", "edit", "--prompt", "Tidy the notes")
    job.run()
    job.has("passed")
    return job


def defined(roost, name):
    return roost.json("job", "export", name)["jobs"][name]


# The automation tab


def test_keys_run_stop_pause_resume_and_remove_a_job(roost):
    Job(roost, "other", "--every", "1h", "--", "true")
    job = Job(roost, "slow", *RARELY, "--", *GATED)
    window = roost.console(cols=80, rows=24)
    window.send(f"\t{DOWN}")
    window.expect(r"○ other +(\w+ )?\d\d:\d\d.*\n▌  not run yet")
    window.expect("slow  armed(.*\n)+.*Does +It runs `sh -c")
    window.send("r")
    window.expect("● slow +running")
    window.send("s")
    window.expect("▌  ■ interrupted")
    window.send("p")
    window.expect("‖ slow +paused")
    assert job.row["state"] == "paused"
    window.send("p")
    window.expect("slow  armed")
    window.send("xnx")
    window.expect(r"Remove slow\?")
    assert job.row["state"] == "armed"
    window.send("y")
    window.expect("other  armed")
    assert [row["name"] for row in roost.json("job", "ls")] == ["other"]


def test_the_mouse_does_the_same_and_the_hidden_session_gets_no_key(roost):
    roost.new("typed", "sh", "-c", "cat > typed")
    Job(roost, "first", *RARELY, "--", "true")
    job = Job(roost, "second", *RARELY, "--", "echo", "all is well")
    window = roost.console()
    for text in ("Automation", "second", "Run now"):
        window.click(*window.find(text))
    window.click(*window.find("✓ passed", left=30))
    window.click(*window.find(" Log "))
    window.expect("Log of second, run 1.*\n.*all is well")
    window.click(*window.find("Close"))
    window.expect("Runs of second")
    window.click(*window.find("Close"))
    window.gone("Runs of second")
    window.click(*window.find("Pause"))
    eventually(lambda: job.row["state"] == "paused")
    window.send(f"zz\x1b[200~pasted\x1b[201~{PREFIX}x")
    window.expect("Go to a session first")
    window.click(*window.find("Sessions"))
    window.send("only this\r")
    assert eventually((roost.project / "typed").read_text) == "only this\n"


def test_a_failure_and_a_pause_show_from_the_sessions_tab_until_they_are_dealt_with(roost):
    roost.configure({"jobs.pause-after": "2"})
    roost.new("work")
    Job(roost, "a-fine-one", *RARELY, "--", "true")
    job = Job(roost, "shaky", *RARELY, "--", "test", "-e", "fixed")
    window = roost.console()
    job.run()
    window.expect("Roost +✗ 1(.*\n)+.*Run 1 of shaky failed")
    job.run()
    window.expect("Job shaky has paused")
    window.click(*window.find("✗ 1"))
    window.expect("shaky  paused(.*\n)+.*Why +it failed 2 times in a row")
    (roost.project / "fixed").touch()
    window.send("pr")
    window.expect("▌  ✓ passed")
    assert "✗" not in window.lines[0]


def test_a_thousand_jobs_are_browsed_and_found_and_nothing_is_drawn_at_rest(roost):
    tables = (f'[jobs.job-{number:04}]\ncron = "0 0 29 2 *"\ncommand = ["true"]\n' for number in range(1000))
    (roost.project / "jobs.toml").write_text("".join(tables))
    roost.run("job", "apply", "jobs.toml")
    window = roost.console()
    window.send(f"\t{END}")
    window.expect("job-0999  armed.*\n.*\n Report +1,000/1,000")
    window.mouse(64, 5, 10)
    window.gone("○ job-0999 +20")
    window.send("/0500\r")
    window.expect("job-0500  armed(.*\n)+.*Does")
    daemon = psutil.Process(roost.status()["pid"])
    spent = sum(daemon.cpu_times()[:2])
    assert not window.pump(2)
    assert sum(daemon.cpu_times()[:2]) - spent < 0.2


def test_a_rebound_key_works_and_is_in_the_footer_and_the_palette(roost):
    roost.configure({"keys.job-run": '["jobs F5"]'})
    job = Job(roost, "job", *RARELY, "--", "true")
    window = roost.console()
    window.send("\t")
    window.expect("F5 run now")
    window.send("r\x1b[15~")
    job.has("passed")
    window.send(f"{F1}run this job")
    window.expect("Run this job now, even if it is paused +F5")
    window.send("\r")
    job.has("passed", "passed")


# The form


def test_background_mode_explains_the_trigger_keeps_everything_after_a_mistake_and_says_what_the_job_may_do(roost):
    install_agent(roost)
    window = roost.console(cols=80, rows=24, env={"MY_API_KEY": "hush-hush", "TZ": "Asia/Tokyo"})
    window.send(f"n{LEFT}\tnightly\t\t0 0 30 2 *")
    window.expect("✗ .*can never fire")
    window.send(f"{CTRL_U}30 7 * * mon-fri")
    window.expect(r"→ .*07:30.*Monday to Friday.*Tokyo.*\n.*Next: .*07:30, .*07:30, .*07:30")
    window.send(f"\t\t\tRead {{path}}\nand sum up\t{RIGHT}")
    window.expect("may .*edit")
    window.send("\r")
    window.expect("▸ Prompt +Read(.*\n)+.*✗ there is no placeholder {path}")
    window.send(f"{UP}{CTRL_U}Read {{paths}}\x0b\r")
    window.expect("Added nightly(.*\n)+.*may .*edit(.*\n)+.*would lack MY_API_KEY")
    assert defined(roost, "nightly") == {
        "cron": "30 7 * * mon-fri",
        "tz": "Asia/Tokyo",
        "harness": "night",
        "prompt": "Read {paths}\nand sum up",
        "allow": "edit",
        "cwd": str(roost.project),
    }
    window.send("\r")
    window.expect("nightly  armed")


def test_a_watch_job_is_made_with_the_mouse_and_a_lesser_option_at_fault_is_brought_into_sight(roost):
    (roost.project / "src").mkdir()
    window = roost.console(cols=80, rows=24)
    window.send("n")
    for text in ("Background", "○ Watch", "Add job"):
        window.click(*window.find(text))
    window.expect("▸ Name(.*\n)+.*✗ Name is empty")
    window.send("lint\t\t")
    window.click(0, 5)  # Beside the form, which stays.
    window.click(*window.find("src/"))
    window.click(*window.find("Only"))
    window.send("*.py, *.pyi\t\techo $ROOST_PATHS > seen")
    window.click(*window.find("More options"))
    window.send(f"\t\t\t\tsoon{CTRL_O}\r")
    window.expect("▸ Timeout +soon(.*\n)+.*✗ ")
    window.send(f"{CTRL_U}5m\r")
    window.expect("Added lint")
    job = defined(roost, "lint")
    assert (job["watch"], job["glob"], job["timeout"]) == (str(roost.project / "src"), ["*.py", "*.pyi"], "5m")
    (roost.project / "src" / "a.py").write_text("1")
    eventually(lambda: (seen := roost.project / "seen").exists() and "a.py" in seen.read_text())


def test_a_recurring_prompt_is_made_for_a_session_and_a_taken_name_is_refused(roost):
    agent = Agent(roost, how="harness")
    Job(roost, "nudge", *RARELY, "--", "true")
    window = roost.console()
    window.send(f"{NEW_JOB}nudge\t{RIGHT}\t20m")
    window.expect("→ Every 20m")
    window.send(f"\t{LEFT}\t\tCarry on\r")
    window.expect("▸ Name(.*\n)+.*✗ there is a job named 'nudge'")
    window.send("2\r")
    window.expect("It sends its prompt to agent")
    window.send("\rr")
    agent.has("Carry on")


def test_editing_changes_only_what_was_touched(roost):
    options = ("--watch", ".", "--glob", "a,b", "--if", "true", "--retries", 2, "--", "sh", "-c", " echo 'a  b'\nls ")
    Job(roost, "job", *options)
    before = defined(roost, "job")
    window = roost.console()
    window.send(f"\te{CTRL_O}\t\t{CTRL_U}\r")
    window.expect("Changed job")
    del before["if"]
    assert defined(roost, "job") == before
    window.send(f"\re{RIGHT}\t@daily\r")
    window.expect("Changed job(.*\n)+.*00:00")
    after = defined(roost, "job")
    assert (after["cron"], after["command"], {"watch", "glob"} & {*after}) == ("@daily", before["command"], set())


def test_going_between_the_kinds_loses_nothing(roost):
    window = roost.console()
    window.send(f"n{RIGHT}\tsleep 99{BACK_TAB}{RIGHT}\tmine\t\t@hourly{BACK_TAB * 3}{LEFT}")
    window.expect("New session(.*\n)+.*sleep 99(.*\n)+.*mine")
    window.send(RIGHT)
    window.expect("New job(.*\n)+.*@hourly")


# Runs on the stage


def test_a_run_is_watched_live_and_its_pane_stays_until_it_is_closed(roost):
    job = Job(roost, "slow", *RARELY, "--", *GATED)
    job.run()
    job.has("running")
    window = roost.console()
    window.send("\tw")
    window.expect("slow-log.*\n.*begun")
    window.send(JOBS)
    window.expect("slow  running")
    entered = window.output.count(b"\x1b[?1049h")
    roost.run("daemon", "restart")
    window.until(lambda: window.output.count(b"\x1b[?1049h") > entered)
    window.expect("slow  running")
    window.send("w")
    (roost.project / "go").touch()
    window.expect("finished(.*\n)+.*run 1 of slow: passed(.*\n)+.*Press q")
    assert ([row["name"] for row in roost.json("ls")], window.text.count("begun")) == (["slow-log"], 1)
    window.send("q")
    window.expect("slow  armed")
    assert roost.json("ls") == []


def test_a_viewer_is_neither_revived_nor_offered_for_resuming(roost, tidy):
    window = roost.console()
    window.send("\tw")
    window.expect("Looking at the notes")
    assert '"type"' not in window.text
    roost.run("shutdown")
    roost.console().expect("Start an agent")
    assert (roost.json("ls"), roost.json("resume")["sessions"]) == ([], [])


def test_one_key_opens_a_runs_conversation_and_then_goes_back_to_it(roost, tidy):
    window = roost.console()
    window.send("\to")
    window.expect("opened with --resume talk-1")
    window.send(JOBS)
    window.expect("tidy  armed")
    window.send("o")
    window.expect("opened with")
    assert len(roost.json("ls")) == 1


# The report


def test_the_report_leads_from_an_entry_to_its_log_its_diff_and_its_conversation(roost, tidy):
    window = roost.console(cols=80, rows=24)
    window.send("T")
    window.expect(r"1 passed.*\$0.25(.*\n)+.*trigger +manual.*\n.*prompt +Tidy the notes.*\n.*result +Added a line")
    window.expect(r"changed +notes \(\+1 -0\)")
    window.send("d")
    window.expect(r"│  first.*\n│ \+second")
    window.send(f"{ESCAPE}l")
    window.expect("Log of tidy(.*\n)+.*Looking at the notes")
    window.send(f"{ESCAPE}\r")
    window.expect("PROMPT.*\n.*Tidy the notes")
    window.send(f"{ESCAPE}o")
    window.expect("opened with --resume talk-1")
    window.gone("Report")


def test_the_report_follows_what_happens_and_has_other_periods_and_what_is_coming(roost):
    Job(roost, "seldom", "--every", "20h", "--", "echo", "later")
    job = Job(roost, "slow", *RARELY, "--", *GATED)
    window = roost.console()
    window.send("\t")
    window.click(*window.find("Report"))
    window.expect("Nothing has happened")
    job.run()
    job.run()
    window.expect("slow +· skipped +run 1 was still")
    (roost.project / "go").touch()
    window.expect("slow +✓ passed")
    window.send("pnever\r")
    window.expect("✗ 'never' is not a time")
    window.send("p0.001s\r")
    window.expect("no runs")
    window.click(*window.find("7d"))
    window.expect("1 passed, 1 skipped")
    window.send("\t")
    window.expect("0 firings in the next 12h")
    window.send(RIGHT)
    window.expect("1 firing in the next 24h(.*\n)+.*seldom +echo later")


def test_what_a_job_prints_or_is_told_stays_text(roost):
    attack = "\x1b]2;stolen\x07\x1b[2J[bold]x"
    job = Job(roost, "[red]job", *RARELY, "--", "sh", "-c", f"echo '{attack}'; exit 1")
    job.run()
    job.has("failed")
    window = roost.console()
    window.send("\t")
    window.expect(r"\[red\]job  armed(.*\n)+.*stolen")
    for keys, shown in (("e", "Edit job"), (f"{ESCAPE}\r", "trigger"), ("l", r"Log of(.*\n)+.*\[bold\]x")):
        window.send(keys)
        window.expect(shown)
    assert b"\x1b]2;stolen" not in window.output


def test_random_keys_clicks_and_resizes_among_jobs_crash_nothing(roost):
    """Every program that it can start is `cat`, so nothing that it types is run."""
    chance = random.Random(1)
    roost.env |= {"SHELL": "/bin/cat", "PATH": str(roost.bin)}
    roost.configure({"keys.detach": "[]", "keys.job-remove": "[]"})
    for name in ("one", "漢字"):
        Job(roost, name, "--every", "1h", "--", "/bin/cat", "/nowhere").run()
    window = roost.console()
    keys = [JOBS, NEW_JOB, REPORT, ESCAPE, ESCAPE, CTRL_O, F1, UP, DOWN, LEFT, RIGHT, HOME, END, *"\t\t\t\rrsped/l5漢"]
    for _ in range(900):
        cols, rows = window.terminal.size
        if (roll := chance.random()) < 0.04:
            window.resize(chance.choice([1, 8, 30, 80, 140]), chance.choice([1, 3, 9, 24, 50]))
        elif roll < 0.25:
            window.click(chance.randrange(cols), chance.randrange(rows))
        else:
            window.send(chance.choice(keys))
        window.pump(0.01)
    window.resize(100, 30)
    window.send(f"{ESCAPE * 9}{JOBS}/漢字\r")
    window.expect("漢字  (armed|paused|running|waiting)")
