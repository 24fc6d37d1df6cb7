"""A real daemon, real jobs and a real console. The desktop's program and the web's servers are stand-ins."""

import base64
import json

import pytest

from tests.support.agent import Agent
from tests.support.jobs import Job
from tests.support.notices import Server, StandIn
from tests.support.roost import eventually

RARELY = ("--cron", "@yearly")
BLOCKS = r"read line; printf '\033]7501;state=blocked\033\\'; read line"
HASTY = """
from hub.notices import pacing
pacing.ANY_NEWS = pacing.Pace(0.1, 0.1, 0)
"""


class Desktop(StandIn):
    def __init__(self, roost):
        super().__init__(roost.bin, "notify-send")
        roost.env |= {"ROOST_NOTICES_DESKTOP": "on", **roost.patched(HASTY)}
        # The machine's own PATH may hold a program that Roost would prefer.
        roost.env["PATH"] = str(roost.bin)

    @property
    def shown(self):
        return [tuple(call["args"][-2:]) for call in self.calls]

    def shows(self, headline):
        """Wait for it, whether it leads a bulletin or is a line of one, and return that bulletin's text."""
        return eventually(lambda: next((text for text in map("\n".join, self.shown) if headline in text), None))


@pytest.fixture
def desktop(roost):
    return Desktop(roost)


def test_a_failed_run_reaches_every_channel_as_text_and_its_secrets_stay_here(roost, desktop):
    (roost.home / "env").write_text("FILE_KEY=from-the-file\n")
    says = r'printf "<b>$MY_TOKEN $FILE_KEY \$(x) \033]0;t"; exit 3'
    with Server() as server:
        addresses = {"notices.webhook": f"{server.url}/s3cret", "notices.ntfy": f"{server.url}/topic"}
        roost.configure(addresses | {"notices.web-details": "on"})
        options = (*RARELY, "--env-file", "~/env", "--", "/bin/sh", "-c", says)
        job = Job(roost, "größe", *options, env={"MY_TOKEN": "xyzzy-plugh"})
        roost.new("work", "/bin/cat")
        window = roost.console("attach", "work", env={"SSH_CONNECTION": "stand-in"})
        window.expect("F10 detach")
        job.run()
        said = "[masked] [masked] $(x) \ufffd]0"
        window.until(lambda: "\x1b]777;notify;Job größe failed;".encode() in window.output)
        window.until(lambda: f"<b>{said},t\x1b\\".encode() in window.output)
        assert f"&lt;b&gt;{said}" in desktop.shows("Job größe failed")
        eventually(lambda: len(server.requests) == 2)
    hook, ntfy = sorted(server.requests)
    assert json.loads(hook.body)["title"] == "Job größe failed"
    assert "<b>[masked] [masked] $(x)" in json.loads(hook.body)["body"]
    assert "<b>[masked] [masked] $(x)" in ntfy.body
    assert "s3cret" not in roost.run("daemon", "logs").stdout + roost.run("config", "list").stdout


def test_a_sessions_secret_is_masked_for_the_web(roost, desktop):
    with Server() as server:
        roost.configure({"notices.webhook": server.url, "notices.web-details": "on"})
        asks = base64.b64encode(b"Log in with xyzzy-plugh?").decode()
        script = rf"printf '\033]7501;state=blocked:msg={asks}\033\\'; read line"
        roost.new("api", "/bin/sh", "-c", script, env={"MY_TOKEN": "xyzzy-plugh"})
        assert "Log in with xyzzy-plugh?" in desktop.shows("api is waiting for you")
        assert json.loads(eventually(lambda: server.requests)[0].body)["body"] == "Log in with [masked]?"


def test_the_terminal_stands_in_for_a_desktop_that_fails(roost, desktop):
    StandIn(roost.bin, "notify-send", "sys.exit(1)")
    roost.new("work", "/bin/cat")
    window = roost.console("attach", "work")
    window.expect("F10 detach")
    roost.new("build", "/bin/sh", "-c", "exit 3")
    window.until(lambda: b"\x1b]777;notify;build ended with a failure;exit code 3\x1b\\" in window.output)


def test_a_job_that_runs_at_each_save_is_told_of_once_and_its_failure_at_once(roost, desktop):
    (file := roost.project / "file").write_text("")
    job = Job(roost, "lint", "--watch", file, "--debounce", "0.05", "--", "/bin/sh", "-c", ". ./file")
    for saves in (1, 2):
        file.write_text(f": {saves}")
        job.has(*["passed"] * saves)
    file.write_text("exit 1")
    desktop.shows("Job lint failed")
    first, second = desktop.shown
    assert first == ("Job lint passed after a file change", "")
    assert second[0] == "Job lint failed after a file change (+1 more)"
    assert second[1].endswith("\nJob lint passed after a file change")


def test_a_loop_that_was_stopped_is_told_of(roost, desktop):
    (file := roost.project / "file").touch()
    Job(roost, "echo", "--watch", file, "--debounce", "0.2", "--", "/bin/sh", "-c", "echo more >> file")
    file.write_text("first")
    text = desktop.shows("Job echo was kept from running")
    assert "stopped a loop" in text
    assert text.endswith("Job echo passed after a file change (2 times)")


def test_a_job_that_pauses_itself_says_so_and_one_that_a_person_pauses_does_not(roost, desktop):
    roost.configure({"jobs.pause-after": 1})
    Job(roost, "quiet", *RARELY, "--", "/bin/sh")
    roost.run("job", "pause", "quiet")
    Job(roost, "flaky", *RARELY, "--", "/bin/sh", "-c", "exit 1").run()
    desktop.shows("Job flaky paused itself")
    assert "quiet" not in str(desktop.shown)


def test_one_setting_silences_a_running_daemon(roost, desktop):
    jobs = [Job(roost, name, *RARELY, "--", "/bin/sh", "-c", "exit 1") for name in ("silenced", "heard")]
    for job, enabled in zip(jobs, ("off", "on"), strict=True):
        roost.configure({"notices.enabled": enabled})
        job.run("--wait")
    desktop.shows("Job heard failed")
    assert "silenced" not in str(desktop.shown)


def test_messages_name_their_sender(roost, desktop):
    (roost.bin / "cat").symlink_to("/bin/cat")  # The mock agent's launcher needs it.
    roost.configure({"outbox.long-hold": 0.2})
    review, api = Agent(roost, "review", how="harness"), Agent(roost, "api", how="harness")
    as_review = {"env": {"ROOST_SESSION": review.id}}
    api.send("the private words", "--wait", **as_review)
    desktop.shows("A message from review to api was delivered")
    api.becomes("blocked")
    desktop.shows("api is waiting for you")
    api.send("more private words", **as_review)
    desktop.shows("A message from review to api is still held")
    api.send("the last private words", "--expire", "1s", **as_review)
    desktop.shows("A message from review to api expired")
    assert "private" not in str(desktop.shown)


def test_an_agent_that_no_console_shows_is_announced_first(roost, desktop):
    for name in ("shown", "hidden"):
        roost.new(name, "/bin/sh", "-c", f"echo {name} is up; {BLOCKS}")
    roost.console("attach", "shown").expect("shown is up")
    for name in ("shown", "hidden"):
        roost.type(name, "go")
        roost.wait(name, until="blocked")
    assert eventually(lambda: desktop.shown)[0][0] == "hidden is waiting for you"
