"""Adding to an agent's system prompt for one launch, without touching its configuration."""

import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

from actors import Refused
from harnesses.definition import Instructions
from harnesses.hooks import merged_json
from harnesses.places import personal_paths


def instructed(way: Instructions, text: str, folder: Path, env: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """The arguments to add, and the environment with its additions. It writes the text into the folder."""
    file, text = folder / way.file, "\n\n".join(filter(None, (_displaced(way, env), text)))
    try:
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        file.write_text(f"{text}\n", "utf-8")
    except OSError as error:
        raise Refused(f"cannot write {file}: {error.strerror}") from error
    values = {"text": text, "quoted": _quoted(text), "file": str(file), "folder": str(folder)}
    in_json = {key: _quoted(value)[1:-1] for key, value in values.items()}
    env = dict(env)
    for name, template in way.environment.items():
        if template.startswith('{"'):
            env[name] = _merged(name, env.get(name) or "{}", _filled(template, in_json))
        else:
            theirs = [env[name]] if env.get(name) and way.separator else []
            env[name] = way.separator.join([*theirs, _filled(template, values)])
    return [_filled(word, values) for word in way.arguments], env


def _displaced(way: Instructions, env: Mapping[str, str]) -> str:
    file = next((path for name in way.displaces for path in personal_paths(name, env)), None)
    try:
        text = file.read_text("utf-8-sig", "replace") if file and file.is_file() else ""
        return str(tomllib.loads(text).get(way.displaced_key, "") if way.displaced_key else text).strip()
    except (OSError, ValueError) as error:
        problem = getattr(error, "strerror", None) or error
        raise Refused(f"an identity cannot be added to your instructions in {file}: {problem}") from None


def _quoted(text: str) -> str:
    """As both JSON and TOML read it. TOML has no escapes for halves of a character."""
    return json.dumps(text, ensure_ascii=False)


def _filled(template: str, values: Mapping[str, str]) -> str:
    return re.sub(r"\{(\w+)\}", lambda found: values[found[1]], template)


def _merged(name: str, theirs: str, ours: str) -> str:
    try:
        return json.dumps(merged_json(json.loads(theirs), json.loads(ours)))
    except ValueError:
        raise Refused(f"an identity cannot be added to ${name}, which is not plain JSON; correct it") from None
