"""Put the programs under test in scratch folders. This is the only step that uses the network."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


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
    """Return the path of the CLI's binary, installing the pinned version unless it is there."""
    folder = cache / f"{cli.name}-{cli.version}"
    if not folder.exists():
        # Renamed once whole, so that an interrupted download is not mistaken for an install.
        with tempfile.TemporaryDirectory(dir=cache) as staging:
            prefix = Path(staging, "prefix")
            options = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefix", prefix]
            subprocess.run(["npm", "install", *options, f"{cli.package}@{cli.version}"], cwd=staging, check=True)
            prefix.rename(folder)
    binary = next((folder / "node_modules").glob(cli.binary), None)
    if binary is None:
        sys.exit(f"{folder} holds no {cli.name} for this platform: remove that folder to install it again")
    return binary


def roost(scratch):
    """Build the wheel, install it in a new environment, and return the path of its `roost`."""
    venv = scratch / "venv"
    subprocess.run(["uv", "build", "--quiet", "--wheel", "--out-dir", scratch, CHECKOUT], check=True)
    (wheel,) = scratch.glob("*.whl")
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, venv], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", venv, wheel], cwd=scratch, check=True)
    return venv / "bin" / "roost"
