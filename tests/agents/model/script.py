"""What the mock says, whatever the API. A prompt holds a cue, such as `say-plum`, whose tag marks the reply.

say-TAG     answers at once
stream-TAG  opens, keeps streaming until the test lets it finish, then answers
touch-TAG   asks to run `touch TAG`, and answers once the result is back
env-TAG     does the same with `env > TAG`
"""

import re
from dataclasses import dataclass

CUE = re.compile(r"\b(say|stream|touch|env)-(\w+)")
COMMANDS = {"touch": "touch {}", "env": "env > {}"}


@dataclass(frozen=True)
class Turn:
    """What a request adds to the conversation."""

    api: str
    model: str
    text: str  # All that the user's side said since the model last spoke, with the context that the CLI adds.
    after_tool: bool


@dataclass(frozen=True)
class ShellCall:
    command: str


def opening(tag):
    return f"Opening of {tag}."


def answer(tag):
    return f"Answer to {tag}."


def reply(turn, conversation, finish):
    """A shell call, or the pieces of a text. `conversation` is all of the user's text, this turn's included."""
    cues = CUE.findall(conversation if turn.after_tool else turn.text)
    if not cues:
        return ["That prompt holds no cue."]
    verb, tag = cues[-1]
    if verb in COMMANDS and not turn.after_tool:
        return ShellCall(COMMANDS[verb].format(tag))
    return stream(tag, finish) if verb == "stream" else [answer(tag)]


def stream(tag, finish):
    # The CLIs hold a paragraph back until it ends.
    yield f"{opening(tag)}\n\n"
    while not finish.wait(0.25):
        yield "and "
    yield f"so on.\n\n{answer(tag)}"
