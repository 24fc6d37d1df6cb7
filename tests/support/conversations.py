"""Long synthetic conversations, with facts planted in them that a hand-off should keep.

The chatter is made of the same sorts of words as the facts, and some facts have none of the words that mark a rule or
a decision.
"""

import json
import random
from pathlib import Path
from typing import NamedTuple

from harnesses.conversation import Answer, Prompt, ToolCall, ToolResult, TurnEnd

THINGS = "parser cache router schema queue client worker index ledger session exporter limiter scheduler".split()  # noqa: SIM905
EARLY_RULES = (
    "Never edit anything under {}.",
    "Production runs on {}, so that is the target.",
    "The public API of {} has to stay as it is.",
    "No new dependencies: {} is all that we ship with.",
    "Please don't reformat {}.",
    "Our on-call team greps the logs for {}.",
)
LATE_RULES = ("From now on, run {} before each commit.", "Also, do not rename {}.", "One more thing: {} stays private.")
DECISIONS = (
    "I decided to store it in {}.",
    "I went with {} here, since it needs no migration.",
    "We'll use {} for the retries.",
    "The root cause is a race in {}.",
    "It now goes through {} rather than a thread.",
    "Of the two, {} is the better fit, so that is what the code does.",
)
ASKS = (
    "Now look at the {} and tidy how it talks to the {}.",
    "Can you add a test for the {} when the {} is empty?",
    "ok, next: the {} is slow after the {} restarts. Why?",
    "Looks good. The {} should also log what the {} returns.",
    "Make sure that the {} still builds with the {}.",
    "That broke the {}. I see a timeout from the {} on my machine, about one run in three, with nothing in the log.",
    "continue",
    "yes",
)
REMARKS = (
    "I read the {} and traced how it reaches the {}.",
    "The {} passes its errors on because the {} retries them.",
    "I tidied the {} and left the {} as it was.",
    "The tests of the {} pass, and so do those of the {}.",
    "Next I would look at whether the {} needs the {} at all.",
)
SMALL_CHOICE = "The {} now logs once instead of for each {}."


class Planted(NamedTuple):
    items: list
    facts: dict  # For each kind, words that occur nowhere else.


def conversation(seed, turns, output_lines=60):
    rng, items = random.Random(seed), []
    facts = {kind: [] for kind in ("goal", "constraints", "decisions", "files", "failing test")}

    def plant(kind, template):
        facts[kind].append(word := f"{rng.choice(THINGS)}_{rng.randrange(16**5):05x}")
        return template.format(word)

    def chatter(templates):
        return rng.choice(templates).format(*rng.sample(THINGS, 2))

    def tool(name, arguments, output, failed=False):
        items.extend([ToolCall(key := f"t{len(items)}", name, arguments), ToolResult(key, output, failed)])

    def noise():
        lines = range(rng.randrange(output_lines * 2))
        return "\n".join(f"{at:5}  def {rng.choice(THINGS)}_{at}(self, value): return self.take(value)" for at in lines)

    early, late = rng.sample(range(1, 7), 4), rng.sample(range(7, turns), 1)
    deciding, editing = rng.sample(range(turns), 5), rng.sample(range(turns), 12)
    failing = turns - rng.randrange(3, 12)
    for turn in range(turns):
        ask = chatter(ASKS) if turn else plant("goal", "Replace the billing export with a streaming one, called {}.")
        if turn in early or turn in late:
            ask += " " + plant("constraints", rng.choice(EARLY_RULES if turn in early else LATE_RULES))
        items.append(Prompt(ask))
        for _ in range(rng.randrange(1, 5)):
            thing = rng.choice(THINGS)
            tool("Read", {"file_path": f"src/{thing}/{rng.choice(THINGS)}.py"}, noise())
            tool("Bash", {"command": f"grep -rn {thing}_{turn} src"}, found := noise(), failed=not found)
        if turn in editing:
            tool("Edit", {"file_path": plant("files", "src/billing/{}.py")}, "Edited.")
        if turn == failing:
            failure = plant("failing test", "FAILED tests/test_export.py::test_{} - AssertionError")
            tool("Bash", {"command": "pytest"}, f"{noise()}\n{failure}\n{noise()}\n1 failed, 80 passed", failed=True)
        said = [chatter(REMARKS) for _ in range(rng.randrange(3, 14))] + [chatter([SMALL_CHOICE])] * (
            rng.random() < 0.1
        )
        if turn in deciding:
            said.insert(rng.randrange(len(said)), plant("decisions", rng.choice(DECISIONS)))
        items += [Answer(" ".join(said)), TurnEnd("done")]
    return Planted(items, facts)


def as_screen(items):
    """Roughly as an agent shows it, at 120 columns, with each tool's output folded."""
    lines = []
    for item in items:
        match item:
            case Prompt() | Answer():
                lines += [*(item.text[at : at + 120] for at in range(0, len(item.text), 120)), ""]
            case ToolCall():
                lines.append(f"{item.name}({next(iter(item.arguments.values()))})")
            case ToolResult():
                lines += [*item.output.split("\n")[:3], ""]
    return lines


def write_as_claude(items, path):
    with Path(path).open("w") as file:
        for number, item in enumerate(items):
            match item:
                case Prompt():
                    role, message = "user", {"content": item.text}
                case Answer():
                    role, message = "assistant", {"content": [{"type": "text", "text": item.text}]}
                    message["stop_reason"] = "end_turn"
                case ToolCall():
                    block = {"type": "tool_use", "id": item.id, "name": item.name, "input": item.arguments}
                    role, message = "assistant", {"content": [block], "stop_reason": "tool_use"}
                case ToolResult():
                    block = {"type": "tool_result", "tool_use_id": item.id, "content": item.output}
                    role, message = "user", {"content": [block | {"is_error": item.failed}]}
                case _:
                    continue
            if role == "assistant":
                message |= {"id": f"m{number}", "model": "claude-sonnet-4-5", "usage": {"output_tokens": 200}}
            record = {"type": role, "timestamp": "2027-01-01T09:00:00.000Z", "message": {"role": role, **message}}
            print(json.dumps(record), file=file)
