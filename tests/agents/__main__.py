"""Install the agent CLIs and Roost's wheel, then run this folder's tests in a sandbox. Arguments go to pytest."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.agents import install, sandbox
from tests.agents.clis import EVERY_CLI


def main(arguments):
    if sys.platform != "linux":
        sys.exit("these tests need Linux: they run in its namespaces")
    if missing := [tool for tool in ("npm", "uv", *sandbox.TOOLS) if not shutil.which(tool, path=sandbox.search())]:
        sys.exit(f"these tests need {', '.join(missing)}: install what is missing and run them again")

    cache = install.cache()
    scratch = Path(tempfile.mkdtemp(prefix="run-", dir=cache))
    # The tests find each command here by name, so they never look on a PATH that could hold a person's own.
    commands = scratch / "commands"
    commands.mkdir()
    try:
        for cli in EVERY_CLI.values():
            if program := install.agent(cli, cache):
                (commands / cli.name).symlink_to(program)
        (commands / "node").symlink_to(install.node(cache))
        (commands / "roost").symlink_to(install.roost(scratch))
    except subprocess.CalledProcessError as error:
        shutil.rmtree(scratch)
        sys.exit(f"`{error.cmd[0]} {error.cmd[1]}` failed with status {error.returncode}: see its output above")

    # With `testpaths` and no path argument, a path among the caller's arguments narrows the run.
    pytest = [sys.executable, "-m", "pytest", "-o", "testpaths=tests/agents", "--numprocesses=0", *arguments]
    # Outside the cache: Codex's own sandbox fails to start when /tmp can also be reached by a second path.
    tmp = Path(tempfile.mkdtemp(prefix="roost-agents-tmp-"))
    status = sandbox.run(pytest, tmp, keep=[cache, *install.pythons(cache)], env={"AGENT_TEST_COMMANDS": str(commands)})
    shutil.rmtree(scratch)
    if status == 0:
        shutil.rmtree(tmp)
    else:
        print(f"The sandbox's /tmp, with each test's home and logs, is kept in {tmp}", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
