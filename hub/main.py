"""The `roost` command. It imports only what the one command needs, because agents call it in loops."""

import os
import signal
import sys

from hub.client import control
from hub.client.call import call
from hub.client.errors import Failed
from hub.wire import VERSION
from hub.wire.home import Home


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        sys.exit(_run(sys.argv[1:]))
    except Failed as failure:
        sys.exit(f"roost: {failure}")
    except BrokenPipeError:  # As in `roost events | head`: die the way that other commands do.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.raise_signal(signal.SIGPIPE)
    except Exception as error:
        sys.exit(f"roost: an internal error ended this command ({error!r}); {_log_crash()}")


def _log_crash() -> str:
    import traceback

    try:
        with open(Home().log, "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
            traceback.print_exc(file=log)
    except OSError:
        return traceback.format_exc()
    return "see `roost daemon logs`"


def _run(argv: list[str]) -> int:
    home = Home()
    options = argv[: argv.index("--")] if "--" in argv else argv
    match [word for word in argv if word != "--json"]:
        case ["--version" | "-V"]:
            print(f"roost {VERSION}")
            return 0
        case ["daemon", action] if action in control.ACTIONS:
            return control.ACTIONS[action](home, "--json" in argv)
        case ["__complete", *_] if (home.holder("daemon") or {}).get("version") == VERSION:
            return call(home, argv, start=False)
        case ["shutdown"] if not home.holder("daemon") and not home.holder("keeper"):
            return 0
        case ["__complete" | "completion" | "daemon" | "help", *_]:
            return _without_daemon(argv)
    return _without_daemon(argv) if {"-h", "--help"} & set(options) else call(home, argv)


def _without_daemon(argv: list[str]) -> int:
    from hub.cli.offline import answer

    return answer(argv)
