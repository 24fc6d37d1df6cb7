import json
import logging
import math
from contextlib import asynccontextmanager
from functools import partial
from urllib.parse import parse_qs, urlsplit

import pytest
import trio
import trio.testing

from hub.notices.herald import DESKTOP_FIRST, SEND_WITHIN, Herald
from hub.notices.pacing import ANY_NEWS
from hub.sessions.board import Board
from hub.settings.declared import NTFY, WEBHOOK, ntfy_address
from hub.settings.file import SettingsFile
from tests.support.notices import Server, StandIn
from tests.support.roost import alive, eventually

AWKWARD = """-x "a" <b>&\\n $(c) `d` 'é'"""


@pytest.fixture
def server():
    with Server() as server:
        yield server


async def until(check):
    return await trio.to_thread.run_sync(eventually, check)


class Trial:
    def __init__(self):
        self.board, self.notices = Board(), []
        self._events = self.board.events()

    def fail(self, name="nightly", detail="the prompt's words"):
        self.board.changed("run", id="1", name=name, state="failed", detail=detail, trigger="cron")

    async def record(self):
        async for event in self._events:
            self.notices += [event] * (event["event"] == "notice")


@asynccontextmanager
async def herald(folder, **env):
    trial = Trial()

    async def secrets():
        return ["xyzzy-plugh"]

    actor = Herald(trial.board, SettingsFile(folder / "config.toml"), secrets, {"PATH": str(folder), **env})
    async with trio.open_nursery() as tasks:
        tasks.start_soon(actor.run, trio.sleep_forever)
        tasks.start_soon(trial.record)
        yield trial
        tasks.cancel_scope.cancel()


async def shown(folder, name, **env):
    program = StandIn(folder, name)
    async with herald(folder, **env) as trial:
        trial.fail(AWKWARD, AWKWARD)
        return (await until(lambda: program.calls))[0]


async def test_notify_send_gets_its_body_escaped(tmp_path):
    call = await shown(tmp_path, "notify-send")
    assert call["args"][-3:] == ["--", f"Job {AWKWARD} failed", """-x "a" &lt;b&gt;&amp;\\\\n $(c) `d` 'é'"""]


async def test_osascript_gets_text_only_as_arguments(tmp_path):
    option, script, *rest = (await shown(tmp_path, "osascript"))["args"]
    assert (option, rest) == ("-e", ["--", f"Job {AWKWARD} failed", AWKWARD])
    assert "$(c)" not in script


async def test_powershell_gets_text_only_as_variables(tmp_path):
    StandIn(tmp_path, "notify-send")
    call = await shown(tmp_path, "powershell.exe", WSLENV="OWN/p")
    assert (call["env"]["ROOST_BODY"], call["env"]["WSLENV"]) == (AWKWARD, "OWN/p:ROOST_TITLE:ROOST_BODY")
    assert "$(c)" not in " ".join(call["args"])


@pytest.mark.parametrize(
    ("then", "setting", "on_desktop", "logged"),
    [("", "on", True, ""), ("", "off", False, ""), ("sys.exit(1)", "on", False, "exited with 1")],
)
async def test_consoles_hear_whether_the_desktop_showed_it(
    tmp_path, caplog, mock_clock, then, setting, on_desktop, logged
):
    program = StandIn(tmp_path, "notify-send", then)
    async with herald(tmp_path, ROOST_NOTICES_DESKTOP=setting) as trial:
        trial.fail()
        [notice] = await until(lambda: trial.notices)
    assert (notice["title"], notice["body"]) == ("Job nightly failed", "the prompt's words")
    assert (notice["desktop"], len(program.calls)) == (on_desktop, setting == "on")
    assert logged in caplog.text if logged else not caplog.text


async def test_the_web_gets_headlines_and_no_details(tmp_path, server):
    urls = {"ROOST_NOTICES_WEBHOOK": f"{server.url}/hook?key=1", "ROOST_NOTICES_NTFY": f"{server.url}/topic?auth=2"}
    async with herald(tmp_path, **urls) as trial:
        trial.fail("größe")
        await until(lambda: len(server.requests) == 2)
    hook, ntfy = sorted(server.requests)
    assert (hook.path, json.loads(hook.body)["title"]) == ("/hook?key=1", "Job größe failed")
    assert parse_qs(urlsplit(ntfy.path).query) == {"auth": ["2"], "title": ["Roost"], "priority": ["high"]}
    assert ntfy.body == "Job größe failed"
    assert "prompt" not in str(server.requests)


async def test_details_are_masked_before_they_are_cut_and_so_are_names(tmp_path, server):
    token = "ghp_" + "a1" * 18
    async with herald(tmp_path, ROOST_NOTICES_WEBHOOK=server.url, ROOST_NOTICES_WEB_DETAILS="on") as trial:
        trial.fail(f"<!channel> {token}", "x" * 190 + " xyzzy-plugh")
        [request] = await until(lambda: server.requests)
    sent = json.loads(request.body)
    assert (sent["title"], sent["body"]) == ("Job <!channel> [masked] failed", "x" * 190 + " [masked]")
    assert sent["text"].startswith("Job &lt;!channel&gt; [masked] failed\n")
    assert "xyzzy" not in request.body
    assert token not in request.body


async def test_good_news_can_be_left_out_and_then_delays_no_trouble(tmp_path, mock_clock):
    async with herald(tmp_path, ROOST_NOTICES_GOOD_NEWS="off") as trial:
        trial.board.changed("run", id="1", name="fine", state="passed")
        trial.fail()
        [notice] = await until(lambda: trial.notices)
    assert notice["title"] == "Job nightly failed"


async def test_a_failure_is_logged_without_the_address(tmp_path, server, caplog):
    caplog.set_level(logging.INFO)
    logging.getLogger("httpx").setLevel(logging.NOTSET)
    server.status = 403
    urls = {"ROOST_NOTICES_WEBHOOK": f"{server.url}/s3cret", "ROOST_NOTICES_NTFY": f"{server.url}/\x7fs3cret/topic"}
    async with herald(tmp_path, **urls) as trial:
        trial.fail()
        await until(lambda: "answered 403" in caplog.text and "InvalidURL" in caplog.text)
    assert "s3cret" not in caplog.text


async def test_channels_that_hang_delay_nothing_and_are_ended(tmp_path, server, mock_clock, caplog):
    program, server.status = StandIn(tmp_path, "osascript", "signal.pause()"), None
    async with herald(tmp_path, ROOST_NOTICES_WEBHOOK=server.url) as trial:

        def told(times):
            return len(program.calls) == len(server.requests) == times

        trial.fail("first")
        await until(partial(told, 1))
        trial.fail("second")
        trial.fail("third")
        mock_clock.jump(ANY_NEWS.first)
        await until(partial(told, 2))
        mock_clock.jump(DESKTOP_FIRST)
        await until(lambda: len(trial.notices) == 2)
        assert (trial.notices[1]["title"], trial.notices[1]["desktop"]) == ("Job third failed (+1 more)", False)
        assert all(alive(call["pid"]) for call in program.calls)
        mock_clock.jump(SEND_WITHIN)
        await until(lambda: not any(alive(call["pid"]) for call in program.calls))
        await until(lambda: caplog.text.count("no answer within") == 2)
        await trio.testing.wait_all_tasks_blocked()
        assert trio.lowlevel.current_statistics().seconds_to_next_deadline == math.inf, "nothing runs at rest"


async def test_one_setting_silences_every_channel(tmp_path, server, mock_clock, monkeypatch):
    program, config, reads = StandIn(tmp_path, "osascript"), tmp_path / "config.toml", []
    read = SettingsFile.read
    monkeypatch.setattr(SettingsFile, "read", lambda *args: reads.append(read(*args)) or reads[-1])
    config.write_text("notices.enabled = false")
    async with herald(tmp_path, ROOST_NOTICES_WEBHOOK=server.url) as trial:
        trial.fail("silenced")
        await until(lambda: reads)
        config.unlink()
        mock_clock.jump(1)
        trial.fail("heard")
        await until(lambda: "heard" in str(program.calls) and "heard" in str(server.requests) and trial.notices)
    assert len(program.calls) == len(server.requests) == len(trial.notices) == 1
    assert trial.notices[0]["title"] == "Job heard failed"


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        (WEBHOOK, "s3cret"),
        (WEBHOOK, "ftp://example.com/s3cret"),
        (WEBHOOK, "https://example.com:s3cret"),
        (NTFY, "s3cret topic"),
        (NTFY, "https://s3cret.example.com"),
    ],
)
def test_a_bad_address_is_refused_and_not_repeated(setting, value):
    with pytest.raises(ValueError, match=setting.name) as refusal:
        setting.accept(value)
    assert "s3cret" not in str(refusal.value)


def test_a_bare_topic_is_on_the_public_server():
    assert ntfy_address("my-topic") == "https://ntfy.sh/my-topic"
