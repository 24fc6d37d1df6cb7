import json

from tests.support.notices import Server, StandIn
from tests.support.roost import eventually

BLOCKS = r"read line; printf '\033]7501;state=blocked\033\\'; cat"


def test_a_failure_reaches_the_desktop_the_webhook_and_the_terminal(roost):
    desktop = StandIn(roost.bin, "osascript")
    with Server() as server:
        roost.configure({"notices.webhook": f"{server.url}/s3cret"})
        roost.new("shell")
        window = roost.console("attach", "shell", env={"SSH_CONNECTION": "stand-in"})
        window.expect(r"\$ ")
        roost.new("build", "sh", "-c", "exit 3")
        window.until(lambda: b"\x1b]777;notify;build ended with a failure;exit code 3\x1b\\" in window.output)
        assert eventually(lambda: desktop.calls)[0]["args"][-2:] == ["build ended with a failure", "exit code 3"]
        assert json.loads(eventually(lambda: server.requests)[0].body)["title"] == "build ended with a failure"
    assert "s3cret" not in roost.run("daemon", "logs").stdout + roost.run("config", "list").stdout


def test_only_an_agent_that_no_console_shows_is_announced(roost):
    desktop = StandIn(roost.bin, "osascript")
    for name in ("shown", "hidden"):
        roost.new(name, "sh", "-c", f"echo {name} is up; {BLOCKS}")
    roost.console("attach", "shown").expect("shown is up")
    for name in ("shown", "hidden"):
        roost.type(name, "go")
        roost.wait(name, until="blocked")
    assert eventually(lambda: desktop.calls)[0]["args"][-2] == "hidden is waiting for you"
