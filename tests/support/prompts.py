"""Making images to attach, and reading what an agent was sent."""

import base64
import re
from pathlib import Path

# One pixel.
PNG = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC")


def picture(path, tail=b""):
    """`tail` makes it differ from others."""
    path.write_bytes(PNG + tail)
    return path


def images_in(prompt):
    return [*map(Path, re.findall(r"^Open the attached image `(.+)`$", prompt, re.MULTILINE))]


def told(prompt):
    """The name that its preamble gives, if it has one, and the rest."""
    return re.fullmatch(r'(?:<roost>[^<>]*"(.+)"[^<>]*</roost>\n\n)?(.*)', prompt, re.DOTALL).groups()
