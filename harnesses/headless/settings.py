"""The JSON document that some agents take their permissions from."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar, cast

from actors import Refused
from harnesses.definition import Denials
from harnesses.hooks import merged_json
from harnesses.places import is_personal, personal_paths
from harnesses.transcripts.fields import decode, decode_file

Settings = dict[str, Any]
T = TypeVar("T")


def filled(template: T, values: Mapping[str, str]) -> T:
    """With placeholders replaced in every string and key. What is put in is not looked at again."""
    result: object = template
    if isinstance(template, str):
        result = re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], match[0]), template)
    elif isinstance(template, dict):
        result = {filled(key, values): filled(value, values) for key, value in template.items()}
    elif isinstance(template, list | tuple):
        result = type(template)(filled(each, values) for each in template)
    return cast(T, result)


def merged(*documents: Settings) -> Settings:
    return cast(Settings, reduce(merged_json, documents, cast(object, {})))


def on_top_of(variable: str, theirs: str | None, ours: str) -> str:
    """A variable's value. If it is a JSON object, the person's may hold their provider too, and so must be kept."""
    if not theirs or not (document := decode(ours).mapping()):
        return ours
    if not isinstance(own := decode(theirs).value, dict):
        raise Refused(f"{variable} must be added to, but does not hold a JSON object; correct it or unset it")
    return json.dumps(merged(own, document))


def denials(where: Denials, env: Mapping[str, str], folder: str) -> Iterator[Settings]:
    """A document for each list of rules that is found."""
    for path in (path for name in where.files for path in _paths(name, env, folder) if path.is_file()):
        document = decode_file(path)
        for keys in (key.split(".") for key in where.keys):
            rules: Any = [rule.text() for rule in document.children(*keys) if rule.text()]
            if rules:
                yield reduce(lambda inner, key: {key: inner}, reversed(keys), rules)


def _paths(name: str, env: Mapping[str, str], folder: str) -> list[Path]:
    if is_personal(name):
        return personal_paths(name, env)
    return [above / name for above in (Path(folder), *Path(folder).parents)]
