"""An agent that answers one prompt in Claude Code's stream format. The prompt's first word says how it goes.

Each start is a line of `$HOME/starts`. Without `--print` it only shows its arguments, and waits.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

HOME = Path(os.environ["HOME"])


def say(kind, **fields):
    print(json.dumps({"type": kind, **fields}), flush=True)


def use_tool(name, arguments, output, failed=False):
    say(
        "assistant", message={"id": "m", "content": [{"type": "tool_use", "id": "t", "name": name, "input": arguments}]}
    )
    result = {"type": "tool_result", "tool_use_id": "t", "content": output, "is_error": failed}
    say("user", message={"content": [result]})


def end(answer, **fields):
    usage = {"mock-model": {"inputTokens": 100, "outputTokens": 20, "costUSD": 0.75}}
    say("result", **{"subtype": "success", "result": answer, "modelUsage": usage, "uuid": str(os.getpid())} | fields)


def main(arguments):
    if "--print" not in arguments:
        print("opened with", *arguments, os.environ.get("MOCK_ACCOUNT"), flush=True)
        sys.stdin.read()
        return
    prompt = sys.stdin.read()
    with (HOME / "starts").open("a") as starts:
        print(json.dumps({"arguments": arguments, "prompt": prompt, "at": time.time()}), file=starts)
    resumed = arguments[arguments.index("--resume") + 1] if "--resume" in arguments else None
    if resumed and (HOME / "forgetful").exists():
        sys.exit(f"Error: no conversation {resumed}")
    say("system", subtype="init", session_id=resumed or f"talk-{os.getpid()}")
    word, _, rest = prompt.partition(" ")
    if word == "limit":
        say("rate_limit_event", rate_limit_info={"status": "rejected", "resetsAt": float(rest)})
        end("You have hit your limit", api_error_status=429, modelUsage={})
    elif word == "refuse":
        use_tool("Bash", {"command": rest}, "not allowed", failed=True)
        end("All done.", permission_denials=[{"tool_name": "Bash", "tool_input": {"command": rest}}])
    elif word == "shell":
        ran = subprocess.run(rest, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        use_tool("Bash", {"command": rest}, ran.stdout)
        end(ran.stdout or "Done.")
    else:
        end(f"Answer to {prompt}")


if __name__ == "__main__":
    main(sys.argv[1:])
