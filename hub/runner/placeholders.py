"""What a run is told of its firing: in a prompt's placeholders, or in a command's environment."""

import json
import os
import re
from collections.abc import Mapping, Sequence

NAMES = ("paths", "diff", "time", "job")
LARGEST = 100_000  # Bytes of one value. Linux refuses a variable of 128 KiB.

_PLACEHOLDER = re.compile(r"\{\{(\w+)\}\}|(?<!\$)\{([A-Za-z_]\w*)\}")


def used_in(template: str) -> set[str]:
    return {match[2] for match in _PLACEHOLDER.finditer(template) if match[2]}


def fill(template: str, values: Mapping[str, str]) -> str:
    """In one pass, so that nothing in a value is taken for a placeholder. `{{name}}` stands for `{name}`."""
    return _PLACEHOLDER.sub(lambda match: values[match[2]] if match[2] else f"{{{match[1]}}}", template)


def listed(paths: Sequence[str], rest_in: str | None) -> str:
    """A line for each. For a prompt, which says where the rest are, a name that would not read as one is quoted."""
    lines, size = list[str](), 0
    for path in paths:
        line = path if path.isprintable() or not rest_in else json.dumps(path)
        if (size := size + len(os.fsencode(line)) + 1) > LARGEST:
            more = f"[and {len(paths) - len(lines)} more; all are in {rest_in}, with NUL between them]"
            return "\n".join([*lines, more] if rest_in else lines)
        lines.append(line)
    return "\n".join(lines)


def cut(diff: bytes) -> str:
    text = diff[: LARGEST // 3].replace(b"\0", b"").decode(errors="replace")  # A replacement takes three bytes.
    return f"{text}\n[the rest of the diff is left out]" if len(diff) > LARGEST // 3 else text
