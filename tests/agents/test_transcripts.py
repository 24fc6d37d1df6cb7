"""The transcript readers against the real CLIs, started as a person would start them: no hooks, and no known id."""

import re
import time

import pytest

from harnesses.conversation import Answer, Prompt, ToolCall, ToolResult, TurnEnd, Usage
from harnesses.transcripts import Clues, conversations, locate, open_reader
from tests.agents.clis import CLIS
from tests.agents.model.script import CACHED, FRESH, OUTPUT, answer, failure, opening
from tests.agents.person import END, ENTER
from tests.harnesses.transcripts import of
from tests.support.window import Window

ARGUMENTS = {
    "claude": ["--permission-mode", "manual", "--allowedTools=Bash"],
    "codex": ["--no-daemon", "--dangerously-bypass-approvals-and-sandbox"],
    "gemini": ["--yolo"],
    "fast-agent": ["go", "--shell"],
}
NEW = {"claude": "/clear", "codex": "/clear", "gemini": "/clear", "fast-agent": "/session new"}
RESUME = {"claude": "/resume", "codex": "/resume", "fast-agent": "/session resume"}  # The others open a menu.
INTERRUPT = {"fast-agent": "\x03"}


class Agent:
    """A CLI in a window, under a shell that stays, as a wrapper script does."""

    def __init__(self, roost, cli, arguments=ARGUMENTS):
        self.name = cli.name
        command = ["/bin/sh", "-c", '"$@"; exit', "wrapper", str(roost.bin / cli.name), *arguments.get(cli.name, [])]
        since = time.time()
        self.window = Window(command, roost.env, roost.project, cols=160, rows=60)
        roost.windows.append(self.window)
        self.clues = Clues(roost.env, str(roost.project), self.window.child.pid, since)
        self.window.expect(cli.ready, timeout=80)

    def note_turn(self):
        self.clues = self.clues._replace(turns=(*self.clues.turns, time.time()))

    def enter(self, text, taken):
        self.window.send(f"\x1b[200~{text}\x1b[201~")
        self.window.expect(rf"{re.escape(text.splitlines()[-1][-20:])}|Pasted")
        self.window.send(END)
        due = time.monotonic() + 0.3

        def submitted():
            # Some take an Enter on the heels of a paste for a new line, and show no sign of when they no longer will.
            nonlocal due
            if time.monotonic() > due and not taken():
                self.window.send(ENTER)
                due = time.monotonic() + 3
            return taken()

        self.window.until(submitted, timeout=40)

    def begin(self, model, text):
        self.enter(text, lambda: model.heard(text.split()[-1]))
        self.note_turn()

    def ask(self, model, text):
        self.begin(model, text)
        self.window.expect(re.escape(answer(text.rpartition("-")[2])))
        self.note_turn()

    def conversation(self, other_than=None):
        return self.window.until(lambda: (found := locate(self.name, self.clues)) != other_than and found)

    def read_turn(self, reader):
        items = []

        def ended():
            items.extend(reader.read())
            return of(TurnEnd, items)

        self.window.until(ended)
        return items

    def prompts(self, conversation):
        return [prompt.text.strip() for prompt in of(Prompt, self.read_turn(open_reader(self.name, conversation)))]


def test_turns_are_read_as_they_happen_and_the_same_again_afterwards(roost, model, cli):
    agent = Agent(roost, cli)
    began = time.time()

    agent.ask(model, "one\ntwo é\nthree\nfour\nsay-plum")
    conversation = agent.conversation()
    reader = open_reader(cli.name, conversation)
    plain = agent.read_turn(reader)
    assert [prompt.text.strip() for prompt in of(Prompt, plain)] == ["one\ntwo é\nthree\nfour\nsay-plum"]
    assert [each.text for each in of(Answer, plain)] == [answer("plum")]
    assert [(u.input, u.cache_read, u.output) for u in of(Usage, plain)] == [(FRESH, CACHED, OUTPUT)]
    assert [end.outcome for end in of(TurnEnd, plain)] == ["done"]
    assert all(began - 1 <= item.at <= time.time() for item in plain)

    agent.ask(model, "touch-kiwi")
    tool = agent.read_turn(reader)
    (call,), (result,) = of(ToolCall, tool), of(ToolResult, tool)
    assert "touch kiwi" in call.arguments.values()
    assert result.id == call.id
    assert len({usage.id for usage in of(Usage, tool)}) == 2

    agent.begin(model, "stream-pear")
    agent.window.expect(re.escape(opening("pear")))
    agent.window.send(INTERRUPT.get(cli.name, "\x1b"))
    if cli.name == "opencode":
        agent.window.expect("again to interrupt")
        agent.window.send("\x1b")
    interrupted = agent.read_turn(reader)
    assert [end.outcome for end in of(TurnEnd, interrupted)] == ["interrupted"]

    assert open_reader(cli.name, conversation).read() == plain + tool + interrupted


# fast-agent writes nothing of a turn that was refused for good.
@pytest.mark.parametrize("cli", [name for name in CLIS if name != "fast-agent"], indirect=True)
def test_a_failed_turn_ends_with_the_providers_words(roost, model, cli):
    agent = Agent(roost, cli)
    agent.ask(model, "say-plum")
    reader = open_reader(cli.name, agent.conversation())
    agent.read_turn(reader)

    agent.begin(model, "fail-ash")

    (end,) = of(TurnEnd, agent.read_turn(reader))
    assert end.outcome == "error"
    assert failure("ash") in end.detail


def test_two_agents_in_one_folder_each_have_their_own_conversation(roost, model, cli):
    # As it starts, Gemini CLI deletes the file of any other that has had no prompt yet.
    first = Agent(roost, cli)
    first.ask(model, "say-plum")
    second = Agent(roost, cli)

    first.ask(model, "say-fig")
    plum = first.conversation()
    assert first.prompts(plum)[0] == "say-plum"
    assert locate(cli.name, second.clues) != plum

    first.clues = first.clues._replace(known=plum.id)
    second.clues = second.clues._replace(taken=frozenset([plum.id]))
    second.ask(model, "say-lime")
    lime = second.conversation()
    assert second.prompts(lime) == ["say-lime"]
    assert locate(cli.name, first.clues) == plum

    listed = conversations(cli.name, roost.env, str(roost.project))
    assert {listing.conversation for listing in listed} == {plum, lime}
    assert all(re.search("say-|A mock title", listing.title) for listing in listed)
    assert locate(cli.name, Clues(roost.env, str(roost.project), known=lime.id)) == lime


def test_a_process_is_followed_into_a_new_conversation_and_back(roost, model, cli):
    agent = Agent(roost, cli)
    agent.ask(model, "say-plum")
    old = agent.conversation()
    assert agent.prompts(old) == ["say-plum"]
    agent.clues = agent.clues._replace(known=old.id)

    # fast-agent leaves the old conversation on the screen.
    window = agent.window
    agent.enter(NEW.get(cli.name, "/new"), lambda: "Created session" in window.text or "plum" not in window.text)
    agent.ask(model, "say-lime")

    new = agent.conversation(other_than=old)
    assert agent.prompts(new) == ["say-lime"]
    agent.clues = agent.clues._replace(known=new.id)
    assert locate(cli.name, agent.clues) == new

    if cli.name in RESUME:
        agent.enter(f"{RESUME[cli.name]} {old.id}", lambda: "Resumed" in window.text or "lime" not in window.text)
        agent.ask(model, "say-date")
        assert agent.conversation(other_than=new) == old


@pytest.mark.parametrize("cli", ["codex"], indirect=True)
def test_two_windows_of_codexs_shared_server_are_told_apart(roost, model, cli):
    first, second = Agent(roost, cli, arguments={}), Agent(roost, cli, arguments={})

    first.ask(model, "say-plum")
    plum = first.conversation()
    first.clues = first.clues._replace(known=plum.id)
    second.clues = second.clues._replace(taken=frozenset([plum.id]))
    second.ask(model, "say-lime")

    assert second.prompts(second.conversation()) == ["say-lime"]
    assert first.prompts(first.conversation()) == ["say-plum"]
