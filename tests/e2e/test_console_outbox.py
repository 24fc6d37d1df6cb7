"""Sending, the outbox view, toasts and resuming, driven through the console as a person would."""

import json
import random
import re
import time
from datetime import datetime

import pytest

from tests.support.agent import Agent, install
from tests.support.roost import eventually

PREFIX, F1, F10, ESCAPE = "\x02", "\x1bOP", "\x1b[21~", "\x1b[27u"
UP, DOWN, END, SHIFT_ENTER = "\x1b[A", "\x1b[B", "\x1b[F", "\x1b[13;2u"
CTRL_N, CTRL_R, CTRL_S, CTRL_T, CTRL_U = "\x0e", "\x12", "\x13", "\x14", "\x15"
CTRL_X = "\x18"


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~"


def waiting(roost):
    return [row["text"] for row in roost.json("outbox")]


def due_in(row):
    return datetime.fromisoformat(row["due"]).timestamp() - time.time()


@pytest.fixture(autouse=True)
def no_preamble(roost):
    roost.env["ROOST_PROMPTS_PREAMBLE"] = "off"


@pytest.fixture
def agent(roost):
    return Agent(roost, how="harness")


# The send box


def test_typed_and_pasted_lines_arrive_as_one_prompt(roost, agent):
    log = "".join(f"line {number}\t漢\n" for number in range(1000))
    window = roost.console(cols=80, rows=24)
    window.send(f"{PREFIX}mone\ntwo\x1b\r{pasted(log.replace(chr(10), chr(13)))}end")
    window.expect("more characters")
    window.send("\r")
    window.expect("Message 1 to agent is")
    agent.has(f"one\ntwo\n{log}end")
    window.send(f"{PREFIX}magain\r")
    agent.has(f"one\ntwo\n{log}end", "again")


def test_unsent_text_waits_for_its_own_session_even_across_a_detach(roost, agent):
    other = Agent(roost, "other")
    window = roost.console("attach", "agent")
    window.send(f"{PREFIX}mhalf a{ESCAPE}{PREFIX}n{PREFIX}mhello\r")
    other.has("hello")
    window.send(f"{PREFIX}n{PREFIX}m thought{F10}")
    assert window.wait() == 0
    window = roost.console("attach", "agent")
    window.send(f"{PREFIX}m")
    window.expect("half a thought")
    window.click(*window.find(" Send  "))
    agent.has("half a thought")


def test_a_refused_send_says_why_and_keeps_its_text(roost, agent):
    window = roost.console()
    window.send(f"{PREFIX}m\r")
    window.expect("│ ✗ the text is empty")
    window.send(f"keep{pasted(chr(0))}\r")
    window.expect("keep(.*\n)+.*✗ the text holds NUL")
    window.send("\x7f\r")
    agent.has("keep")


@pytest.mark.parametrize("key", [CTRL_S, SHIFT_ENTER])
def test_the_time_picker_echoes_what_it_understood_or_why_it_did_not(roost, agent, key):
    window = roost.console(env={"TZ": "Asia/Tokyo"}, cols=80, rows=24)
    window.send(f"{PREFIX}mlater{key}6\r")
    window.expect("✗ '6' could be morning or evening")
    window.send(f"{CTRL_U}tomorrow 9am")
    window.expect(r"→ .* 09:00 JST \(Asia/Tokyo\), in")
    window.send(f"{CTRL_U}90m")
    window.expect("in 1h 30m")
    before = time.time()
    window.send("\r")
    window.expect("Message 1 to agent is scheduled")
    window.expect("agent +≡1 idle")
    assert before <= datetime.fromisoformat(roost.message("1")["due"]).timestamp() - 5400 <= time.time()


def test_a_limited_session_shows_its_reset_and_offers_it_as_a_time(roost, agent):
    roost.configure({"outbox.continue-after-limit": "false"})
    agent.do("finish", outcome="limited", text="Out of tokens", resets=(resets := time.time() + 600))
    window = roost.console(env={"TZ": "UTC"})
    window.expect(f"limited.*\n▌  resets .*{time.strftime('%H:%M', time.gmtime(resets))}")
    window.send(f"{PREFIX}mgo on{CTRL_S}")
    window.click(*window.find("When the limit resets"))
    window.expect("is scheduled")
    assert 0 <= datetime.fromisoformat(roost.message("1")["due"]).timestamp() - resets < 5


def test_a_message_comes_after_another_session(roost, agent):
    first = Agent(roost, "first")
    first.becomes("working")
    window = roost.console("attach", "agent")
    window.send(f"{PREFIX}mreview it{CTRL_S}{UP}\r\r")
    window.expect("after first, which is working")
    assert agent.submissions == []
    first.becomes("done")
    agent.has("review it")


def test_steer_hands_a_message_over_in_mid_turn(roost, agent):
    agent.becomes("working")
    window = roost.console()
    window.send(f"{PREFIX}mturn left")
    window.expect("It will wait: agent is working")
    window.send(CTRL_T)
    window.expect("handed over in mid-turn")
    window.send("\r")
    agent.has("turn left")


def test_a_message_goes_to_a_groups_agents_and_to_others_that_are_ticked(roost, agent):
    beside, apart, left_out = (Agent(roost, name) for name in ("beside", "apart", "left-out"))
    roost.new("plain")
    window = roost.console("attach", "plain", "beside", "agent")
    window.send(f"{PREFIX}mall of you\t apart \r")
    window.expect("To  . beside  . agent  . apart ")
    window.send("\r")
    for each in (agent, beside, apart):
        each.has("all of you")
    assert (len(roost.json("outbox", "--all")), left_out.submissions) == (3, [])


def test_the_send_boxs_keys_are_rebound_and_in_its_palette(roost, agent):
    roost.configure({"keys.send-now": "send C-g", "keys.send-newline": "send Enter"})
    window = roost.console()
    window.send(f"{PREFIX}ma\rb")
    window.expect(r"Ctrl\+G send.*Enter new line")
    window.send(f"{F1}queue the\r")
    agent.has("a\nb")


# The sidebar and the footer


def test_the_sidebar_shows_the_gauge_and_names_an_agent_started_by_hand(roost, agent):
    Agent(roost, "manual", how="by hand")
    window = roost.console()
    window.expect("manual +idle.*\n▌  mock$")
    agent.send("hello")
    window.expect(r"▌  mock +11% \$0.25")


def test_a_held_queue_says_why_and_one_key_sends_its_first_message(roost, agent):
    agent.becomes("working")
    window = roost.console(cols=80, rows=24)
    agent.send("first")
    agent.send("second")
    window.expect(r"‖2(.*\n)+ 2 held  the session is working .*Ctrl\+B f send now")
    agent.do("set", turn=None)
    window.send(f"{PREFIX}f")
    agent.has("first")
    window.expect("‖1")
    assert waiting(roost) == ["second"]


def test_a_paused_queue_is_released_by_a_click(roost, agent):
    agent.do("set", turn=None)
    agent.send("first")
    agent.has("first")
    agent.send("second")
    agent.do("finish", outcome="error", text="It broke")
    window = roost.console(cols=80, rows=24)
    window.expect(r"1 held  paused because.*Ctrl\+B g release")
    window.click(*window.find("release"))
    agent.has("first", "second")


def test_a_console_at_rest_draws_nothing(roost, agent):
    agent.send("later", "--in", "1h")
    window = roost.console()
    window.send(f"{PREFIX}M")
    window.expect("scheduled .* later")
    while window.pump(0.5):
        pass
    assert not window.pump(2)


# The outbox view


def test_messages_are_reordered_edited_and_cancelled_and_then_show_their_evidence(roost, agent):
    agent.becomes("working")
    window = roost.console()
    window.send(f"{PREFIX}M")
    window.expect("Nothing is queued")
    for text in ("one", "two", "three"):
        agent.send(text)
    window.expect("held +agent .* three +the session is working")
    window.send(f"J{DOWN}e{CTRL_U}-\r")
    window.expect(r" two .*\n.* one .*\n.*▸ .* - ")
    window.click(*window.find(" two "))
    window.click(*window.find(" Cancel "))
    window.expect("cancelled +agent .* two")
    agent.becomes("done")
    agent.has("one", "-")
    window.expect(f"delivered +agent .* one +{re.escape(roost.becomes('1', 'delivered')['evidence'][:20])}")


def test_a_message_is_rescheduled_and_then_sent_without_waiting(roost, agent):
    Agent(roost, "other").send("not ours", "--in", "1m")
    key = agent.send("ours", "--in", "1h")
    window = roost.console("attach", "agent")
    x, y = window.find("≡1 idle")
    window.click(x, y)
    window.expect("Outbox of agent(.*\n)+.*ours")
    assert "not ours" not in window.text
    window.send("t3h\r")
    eventually(lambda: due_in(roost.message(key)) > 10_000)
    window.send("\t")
    window.expect("not ours")
    window.send("r")
    agent.has("ours")


def test_a_messages_text_stays_text(roost, agent):
    agent.send("a\x1b[2J\u202eb\u009b\U0001f469\u200d\U0001f4bbz", "--in", "1h")
    window = roost.console()
    window.send(f"{PREFIX}M")
    window.expect(r"a.\[2Jb")
    window.send("e")
    window.expect(r"Edit message 1(.*\n)+.*a.\[2Jb")
    assert not any(character.encode() in window.output for character in "\u009b\u202e\u200d")


# Toasts


def test_a_long_hold_is_a_toast_that_opens_the_outbox(roost, agent):
    roost.configure({"outbox.long-hold": 0.2})
    agent.do("dialog")
    window = roost.console(cols=140)
    agent.send("hello")
    window.click(*window.find("Message 1 to agent is still held: blocked on a dialog"))
    window.expect("╭─ Outbox")


def test_an_unconfirmed_message_is_a_toast_needs_a_person_and_is_sent_again_only_if_they_agree(roost, agent):
    agent.do("set", receipts=False)
    roost.new("elsewhere", "cat")
    window = roost.console()
    agent.send("hello")
    window.expect("▲ Message 1 to agent is unconfirmed")
    window.expect("agent +!1")
    window.send(f"{PREFIX}a")
    window.expect(r"agent .* focus(.*\n)+ 1 went wrong  Ctrl\+B Q queue")
    window.send(f"{PREFIX}Qr")
    window.expect("may have arrived")
    assert agent.submissions == ["hello"]
    window.send("y")
    agent.has("hello", "hello")


def test_what_went_wrong_with_no_console_open_is_told_once(roost, agent):
    agent.becomes("working")
    roost.becomes(agent.send("hello", "--expire", "0.1"), "expired")
    window = roost.console()
    window.expect("1 message went wrong while you were away: 1 expired")
    window.send(F10)
    window.wait()
    roost.becomes(agent.send("again", "--expire", "0.1"), "expired")
    roost.console().expect("1 message went wrong")


def test_a_message_that_is_delivered_late_is_a_toast(roost, agent):
    agent.becomes("working")
    due = due_in(roost.message(agent.send("hello", "--in", "3s"))) + time.time()
    roost.run("daemon", "stop")
    eventually(lambda: time.time() > due + 1.5)
    window = roost.console()
    window.expect("1 held")
    agent.becomes("done")
    window.expect("Message 1 to agent was delivered late by")


# Resuming


def test_the_dialog_offers_a_closed_session_and_asks_before_releasing_its_messages(roost, agent):
    roost.run("send", "agent", "first", "--wait")
    agent.becomes("working")
    agent.send("parked")
    roost.run("close", "agent")
    window = roost.console()
    window.send("n\r")
    window.expect("New or resume(.*\n)+.*New conversation.*\n.*agent +mock session")
    window.send(f"{DOWN}\r")
    window.expect("1 message is waiting for agent. Send now?")
    window.send("n")
    window.expect("1 held  parked")
    assert (agent.submissions, agent.logged("start")[-1]["arguments"]) == (["first"], ["--resume", "of-agent"])
    assert b"roost: " not in window.output
    window.send(f"{PREFIX}g")
    agent.has("first", "parked")


@pytest.mark.parametrize("keys", ["n\r", "R"], ids=["dialog", "key"])
def test_one_of_the_harnesss_own_conversations_is_resumed(roost, keys):
    (roost.bin / "pi").write_text('#!/bin/sh\necho "$@" > "$HOME/part"; mv "$HOME/part" "$HOME/arguments"; cat')
    (roost.bin / "pi").chmod(0o755)
    records = (
        {"type": "session", "id": "earlier-1", "cwd": str(roost.project)},
        {"type": "message", "id": "a", "message": {"role": "user", "content": "Why is the build slow?"}},
    )
    (roost.home / "2027-01-01_earlier-1.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in records))
    window = roost.console(env={"PI_CODING_AGENT_SESSION_DIR": str(roost.home)})
    window.send(keys)
    window.expect(r"Why is the build slow\? +pi conversation")
    window.send("build\r")
    assert eventually((roost.home / "arguments").exists)
    assert "--session earlier-1" in (roost.home / "arguments").read_text()


def test_the_dialog_has_no_such_step_with_nothing_to_resume(roost):
    install(roost)
    (roost.bin / "mock-agent").write_text("#!/bin/sh\necho begun; cat")
    window = roost.console()
    window.send("n\r")
    window.expect("begun")


def test_a_card_resumes_its_session_and_offers_a_fresh_start_when_that_fails(roost, agent):
    roost.run("send", "agent", "first", "--wait")
    window = roost.console()
    agent.do("exit", code=3)
    window.expect(r"Resume Ctrl\+R")
    assert "Start fresh" not in window.text
    window.send(CTRL_R)
    window.expect("agent +idle")
    agent.do("exit", code=3)
    window.expect("agent ended")
    (roost.home / "agents" / "of-agent.jsonl").unlink()
    window.click(*window.find("Resume"))
    window.expect("agent ended: not brought back(.*\n)+.*Start fresh")
    window.send(CTRL_N)
    window.expect("agent +idle")
    assert [each["arguments"] for each in agent.logged("start")] == [[], ["--resume", "of-agent"], []]


def test_random_keys_clicks_and_resizes_in_these_dialogs_crash_nothing(roost):
    """Every session that it can start is `cat`, so nothing that it types is run."""
    chance = random.Random(1)
    roost.env |= {"SHELL": "/bin/cat", "PATH": str(roost.bin)}
    roost.configure({"keys.detach": "[]"})
    for name in ("one", "two"):
        roost.new(name, "/bin/cat")
        roost.run("send", name, "漢字\n" * 50)
        roost.run("send", name, "later", "--in", "1h")
    window = roost.console()
    keys = [*"etxrfgJK9h \t\r\n\x7f", CTRL_S, CTRL_T, UP, DOWN, END, ESCAPE, F1, pasted("é\t" * 3000)]
    keys += "@\x0f\x10\x11\x12\x0e\x0c\x16"  # The builder's.
    for step in range(500):
        where = [chance.randrange(each) for each in window.terminal.size]
        if not step % 25:
            window.resize(*chance.choice([(1, 1), (5, 2), (20, 5), (40, 12), (80, 24), (200, 50)]))
            window.send(ESCAPE * 4 + PREFIX + chance.choice("mMQ"))
        elif chance.random() < 0.1:
            window.click(*where)
        else:
            window.send(chance.choice(keys))
        window.pump(0.005)
    window.resize(100, 30)
    window.send(f"{ESCAPE * 9}{PREFIX}tstill here")
    window.expect("still here", timeout=60)
    assert "crashed" not in roost.run("daemon", "logs").stdout


def test_a_message_that_is_stuck_behind_another_session_is_marked(roost):
    first, agent = Agent(roost, "first"), Agent(roost)
    first.becomes("working")
    agent.send("review it", "--after", "first")
    window = roost.console("attach", "agent")
    window.expect("agent +≡1")
    first.do("dialog")
    window.expect("Roost +▲ 2(.*\n)+.*agent +▲1(.*\n)+ held  after first, which is blocked")
    first.becomes("working")
    window.expect("agent +≡1")


def test_the_send_box_gives_a_message_an_expiry(roost):
    agent = Agent(roost)
    agent.becomes("working")
    window = roost.console()
    window.send(f"{PREFIX}msoon or never{CTRL_X}other\rsoon\r")
    window.expect("✗ .*soon")
    window.click(*window.find("○ Expiry"))
    window.send("other\r1s\r")
    window.expect("Expires after 1s")
    window.send("\r")
    roost.becomes("1", "expired")
    assert agent.submissions == []
