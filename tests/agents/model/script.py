"""What the mock says, whatever the API. A prompt holds a cue, such as `say-plum`, whose tag marks the reply.

say-TAG       answers at once
stream-TAG    opens, keeps streaming until the test lets it finish, then answers
touch-TAG     asks to run `touch TAG`, and answers once the result is back
env-TAG       does the same with `env > TAG`
obey-TAG      runs the command TAG, without asking to leave a sandbox
scribble-TAG  writes the file TAG with the CLI's own editing tool
peruse-TAG    reads the file TAG with the CLI's own reading tool
limit-TAG     is refused with a usage limit until the model's `resets`, and answered from then on
fail-TAG      is refused with an error that no CLI retries

The model's `subjects` can give the command or the path that a TAG stands for. A tool is called even if the CLI did not
offer it. The verbs are odd because the context that CLIs add is full of words such as `read-only`.

The last cue counts. A CLI may send a refused prompt again with the next one, so give that a cue of its own.
"""

import os
import re
import time
from dataclasses import dataclass, field

CUE = re.compile(r"\b(say|stream|touch|env|obey|scribble|peruse|limit|fail)-(\w+)")
CALLS = {
    "touch": ("shell", "touch {}"),
    "env": ("shell", "env > {}"),
    "obey": ("shell", "{}"),
    "scribble": ("write", "{}"),
    "peruse": ("read", "{}"),
}
WRITTEN = "Scribbled."
NO_CUE = "That prompt holds no cue."
# The tokens of every reply. The APIs differ on whether their count of input includes what was cached.
FRESH, CACHED, OUTPUT = 1200, 9000, 40


@dataclass(frozen=True)
class Turn:
    """What a request adds to the conversation."""

    api: str
    model: str
    text: str  # All that the user's side said since the model last spoke, with the context that the CLI adds.
    after_tool: bool
    earlier: str  # What the user's side said before that.
    result: str  # What the tool gave back, as JSON.
    request: str = field(default="", repr=False)  # All of it as JSON, with the system prompt.


@dataclass(frozen=True)
class Call:
    tool: str  # "shell", "write" or "read". Each API's module knows what its CLIs call these.
    subject: str  # The command or the path.
    escalated: bool = False


@dataclass(frozen=True)
class Limit:
    resets: int

    @property
    def wait(self):
        return max(1, round(self.resets - time.time()))


@dataclass(frozen=True)
class Failure:
    message: str


def failure(tag):
    return f"Failure of {tag}."


def opening(tag):
    return f"Opening of {tag}."


def answer(tag):
    return f"Answer to {tag}."


def reply(turn, conversation, finish, resets, subjects, folder):
    """A refusal, a tool call, or the pieces of a text. `conversation` is all that the user has said so far."""
    cues = CUE.findall(conversation if turn.after_tool else turn.text)
    if not cues:
        return [NO_CUE]
    verb, tag = cues[-1]
    if verb == "fail":
        return Failure(failure(tag))
    if verb == "limit" and time.time() < int(resets):
        return Limit(int(resets))
    if verb in CALLS and not turn.after_tool:
        tool, subject = CALLS[verb]
        subject = subject.format(subjects.get(tag, tag))
        return Call(
            tool, subject if tool == "shell" else os.path.join(folder, subject), escalated=verb in ("touch", "env")
        )
    return stream(tag, finish) if verb == "stream" else [answer(tag)]


def stream(tag, finish):
    # The CLIs hold a paragraph back until it ends.
    yield f"{opening(tag)}\n\n"
    while not finish.wait(0.25):
        yield "and "
    yield f"so on.\n\n{answer(tag)}"
