"""A prompt's images: telling one, finding them in a paste, and copying them to a shelf. Use the disk on a thread."""

import hashlib
import os
import re
import shlex
import stat
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from actors import Refused
from hub.sessions.launching import made

MOST_IMAGES, LARGEST_IMAGE = 10, 20 << 20
LONGEST_PASTE_OF_PATHS = 1 << 14
LONGEST_NAME = 40

# The kinds that models take, by how their files begin.
_SIGNATURES = {"png": rb"\x89PNG\r\n\x1a\n", "jpg": rb"\xff\xd8\xff", "gif": rb"GIF8[79]a", "webp": rb"RIFF....WEBP"}
_NAMED_AS_IMAGE = re.compile(r"\.(png|jpe?g|gif|webp|bmp|tiff?|heic|avif)\Z", re.IGNORECASE)
_FILE_ADDRESS = re.compile(r"file://[^/]*(/.*)", re.IGNORECASE)
_DIGEST = re.compile(r"-[0-9a-f]{10}\Z")


class Image(NamedTuple):
    name: str  # For its file on a shelf. It holds a digest, so an image is there once however often it is attached.
    content: bytes


def kind_of(content: bytes) -> str | None:
    return next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, content, re.DOTALL)), None)


def image_from(content: bytes, called: str) -> Image:
    if not (kind := kind_of(content)):
        raise Refused(f"{called} is no PNG, JPEG, GIF or WebP image; convert it to one of those")
    if len(content) > LARGEST_IMAGE:
        raise Refused(f"{called} is over {LARGEST_IMAGE >> 20} MiB; scale it down, or save it as a JPEG")
    stem = re.sub(r"\W+", "-", label_of(called)).strip("-")[:LONGEST_NAME] or "image"
    return Image(f"{stem}-{hashlib.sha256(content).hexdigest()[:10]}.{kind}", content)


def label_of(path: str) -> str:
    return _DIGEST.sub("", Path(path).stem)


def read_image(path: str) -> Image:
    try:
        return image_from(_head(path, LARGEST_IMAGE + 1), os.path.basename(path))
    except OSError as error:
        raise Refused(f"cannot read the image {path}: {error.strerror}") from None


def read_images(paths: Sequence[str]) -> list[Image]:
    check_count(len({*paths}))
    return [*{image.name: image for image in map(read_image, paths)}.values()]


def check_count(count: int) -> None:
    if count > MOST_IMAGES:
        raise Refused(f"a prompt takes {MOST_IMAGES} images at most, and that would make {count}")


def shelve(images: Sequence[Image], shelf: Path) -> list[str]:
    """Each is whole and on disk before it has its name."""
    for name, content in images:
        try:
            if not (made(shelf) / name).exists():
                with tempfile.NamedTemporaryFile(dir=shelf, prefix=".", delete=False) as file:
                    try:
                        file.write(content)
                        file.flush()
                        os.fsync(file.fileno())
                        os.replace(file.name, shelf / name)
                    finally:
                        Path(file.name).unlink(missing_ok=True)
        except OSError as error:
            raise Refused(f"cannot keep an image in {shelf}: {error.strerror}") from None
    return [str(shelf / image.name) for image in images]


def readings_as_paths(paste: str) -> list[list[str]]:
    """The ways in which a paste may be nothing but paths: one on each line, or quoted as for a shell."""
    if len(paste) > LONGEST_PASTE_OF_PATHS or "\0" in paste:
        return []
    readings = [[line.strip() for line in paste.splitlines() if line.strip()]]
    with suppress(ValueError):
        readings.append(shlex.split(paste))
    paths = ([*map(_from_address, words)] for words in readings if words)
    return [each for each in paths if all(path.startswith(("/", "~/")) for path in each)]


def meant_as_image(path: str) -> bool:
    """Whether it is one, or is there and named like one, so that a person should hear what is wrong with it."""
    with suppress(OSError):
        if kind_of(_head(path, 16)):
            return True
    return named_as_image(path) and os.path.exists(path)


def named_as_image(path: str) -> bool:
    return bool(_NAMED_AS_IMAGE.search(path))


def _from_address(word: str) -> str:
    found = _FILE_ADDRESS.fullmatch(word)
    return unquote(found[1], errors="surrogateescape") if found else word


def _head(path: str, most: int) -> bytes:
    if "\0" in path or not stat.S_ISREG(os.stat(path).st_mode):  # Opening a pipe would wait for ever.
        raise OSError(0, "it is not a regular file")
    with open(path, "rb") as file:
        return file.read(most)
