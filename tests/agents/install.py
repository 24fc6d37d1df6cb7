"""Put the programs under test in scratch folders. This is the only step that uses the network."""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
NODE = "24.23.0"


def cache():
    """The folder that holds the CLIs from one run to the next."""
    folder = Path(tempfile.gettempdir()).resolve() / f"roost-agents-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    # Its name can be guessed and its programs get run, so nobody else may have made it.
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        sys.exit(f"{folder} is not a private folder of yours: remove it, or set TMPDIR")
    return folder


def agent(cli, cache):
    """Return the path of the CLI's program, installing the pinned version unless it is there.

    Return None for a CLI that needs a Python which this machine lacks.
    """
    folder = cache / f"{cli.name}-{cli.version}"
    if cli.python and folder.exists() and not (folder / "bin/python").exists():
        shutil.rmtree(folder)  # The Python that it was installed for is gone.
    if not folder.exists():
        if cli.python is None:
            from_npm(f"{cli.package}@{cli.version}", folder)
        elif python := find_python(cli.python):
            from_pypi(f"{cli.package}=={cli.version}", folder, python)
        else:
            return None
    return program(folder, cli.binary)


def node(cache):
    """Return the path of a pinned Node, for the CLIs that are scripts."""
    folder = cache / f"node-{NODE}"
    if not folder.exists():
        machine = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
        from_npm(f"node-linux-{machine}@{NODE}", folder)
    return program(folder, "node_modules/node-linux-*/bin/node")


def program(folder, pattern):
    # The shortest match: a package's variants for other C libraries and processors have suffixes.
    found = min(folder.glob(pattern), key=lambda path: len(str(path)), default=None)
    if found is None:
        sys.exit(f"{folder} holds no {pattern}: remove that folder to install it again")
    return found


@contextmanager
def staged(folder):
    """Give a path that becomes `folder` once whole, so that an interrupted download is not mistaken for an install."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
        prefix = Path(staging, "prefix")
        yield prefix
        prefix.rename(folder)


def from_npm(package, folder):
    with staged(folder) as prefix:
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefix", prefix]
        subprocess.run(["npm", "install", *options, package], cwd=prefix.parent, check=True)


def from_pypi(package, folder, python):
    with staged(folder) as prefix:
        subprocess.run(["uv", "venv", "--quiet", "--relocatable", "--python", python, prefix], check=True)
        options = ["--quiet", "--compile-bytecode", "--python", prefix]
        subprocess.run(["uv", "pip", "install", *options, package], cwd=prefix.parent, check=True)


def find_python(versions):
    found = subprocess.run(["uv", "python", "find", "--no-project", versions], capture_output=True, text=True)
    return found.stdout.strip() if found.returncode == 0 else None


def pythons(cache):
    """The installations that the cache's environments run on, which the sandbox must keep in view."""
    return [link.resolve().parents[1] for link in cache.glob("*/bin/python") if link.exists()]


def roost(scratch):
    """Build the wheel, install it in a new environment, and return the path of its `roost`."""
    venv = scratch / "venv"
    subprocess.run(["uv", "build", "--quiet", "--wheel", "--out-dir", scratch, CHECKOUT], check=True)
    (wheel,) = scratch.glob("*.whl")
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, venv], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", venv, wheel], cwd=scratch, check=True)
    return venv / "bin" / "roost"
