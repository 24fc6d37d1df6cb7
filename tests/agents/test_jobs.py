"""Background jobs from end to end: the `roost job` commands, a real trigger, and a real agent."""

import json
import re
import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from harnesses.catalog import shipped
from harnesses.conversation import Usage
from harnesses.prices import cost_of
from tests.agents.clis import EVERY_CLI
from tests.agents.model.script import CACHED, FRESH, OUTPUT, WRITTEN, answer
from tests.support.jobs import Job
from tests.support.roost import eventually

PRICED = {"claude": "claude-sonnet-4-5", "codex": "gpt-5"}  # Names under which the mock's tokens have a price.
REQUEST = FRESH + CACHED + OUTPUT
PATIENCE = 80
TIME_TO_ADD = 15  # Seconds that are left, at least, for adding jobs before their slot.

claude_and_codex = pytest.mark.parametrize("cli", PRICED, indirect=True)


class AgentJob(Job):
    def __init__(self, roost, cli, name, prompt, *options):
        self.cli, self.prompt = cli, prompt
        super().__init__(roost, name, "--harness", cli.name, "--prompt", prompt, *options)

    def ended(self, count=1, timeout=PATIENCE):
        """Wait until this many runs have ended, and return the last of them."""
        eventually(lambda: sum(run["duration"] is not None for run in self.runs) >= count, timeout, every=1)
        return self.runs[count - 1]

    def logs(self, *options):
        return self.roost.run("job", "logs", self.name, *options).stdout

    def check_spending(self, run, requests):
        price = cost_of(Usage("", PRICED[self.cli.name], input=FRESH, cache_read=CACHED, output=OUTPUT))
        assert (run["tokens"], run["cost"]) == (requests * REQUEST, pytest.approx(requests * price))


class Case(AgentJob):
    """A job in a repository of its own, and what its run must come to."""

    def __init__(self, roost, cli, *trigger):
        name = type(self).__name__.lower()
        self.folder = roost.project / name
        subprocess.run(["git", "init", "--quiet", self.folder], env=roost.env, check=True)
        options = ("--cwd", self.folder, "--model", PRICED[cli.name], *self.options, *trigger)
        super().__init__(roost, cli, name, f"For {{job}} [{{paths}}]: {self.cue}", *options)

    def check(self, run, model, paths=""):
        assert run["prompt"] == f"For {self.name} [{paths}]: {self.cue}"
        assert model.heard(run["prompt"])
        log = self.logs()
        print(run, log, sep="\n")
        assert '{"' not in log
        self.check_outcome(run, log, model)


class Success(Case):
    cue, options = "scribble-plum", ("--allow", "edit")

    def check_outcome(self, run, log, model):
        assert (run["state"], run["reason"], run["answer"]) == ("passed", None, answer("plum"))
        assert len(model.heard(run["prompt"])) == 1
        assert run["changed"] == ["plum"]
        assert f"+{WRITTEN}" in self.logs("--diff")
        assert re.search(rf"(?ms)^> \w+ \S*plum$.*^{re.escape(answer('plum'))}$", log)
        self.check_spending(run, requests=2)


class Refusal(Case):
    cue, options = "scribble-pear", ()

    def check_outcome(self, run, log, model):
        assert (run["state"], run["exit_code"], run["answer"]) == ("failed", 0, answer("pear"))
        assert re.fullmatch(r"a tool was refused: .*pear", run["reason"])
        assert (run["changed"], (self.folder / "pear").exists()) == ([], False)
        assert re.search("refused|rejected", log)
        self.check_spending(run, requests=2)


class Limit(Case):
    cue, options = "limit-lime", ()

    def check_outcome(self, run, log, model):
        assert (run["state"], run["answer"], run["tokens"], run["changed"]) == ("failed", None, 0, [])
        assert run["reason"].startswith("usage limit: ")
        assert "limited: " in log


@claude_and_codex
@pytest.mark.timeout(300)
def test_cron_jobs_fire_at_their_slot_and_each_has_its_own_outcome(roost, model, cli):
    # One slot for all, since each is a minute's wait. They start together, before the limit can hold any up.
    slot = datetime.fromtimestamp((time.time() + TIME_TO_ADD) // 60 * 60 + 60, UTC)
    cron = ("--cron", f"{slot.minute} * * * *", "--tz", "UTC")
    jobs = [case(roost, cli, *cron) for case in (Success, Refusal, Limit)]

    for job in jobs:
        run = job.ended(timeout=60 + TIME_TO_ADD + PATIENCE)

        assert (run["trigger"], datetime.fromisoformat(run["due"])) == ("cron", slot)
        job.check(run, model)
    assert [len(job.runs) for job in jobs] == [1, 1, 1]


@claude_and_codex
@pytest.mark.parametrize("case", [Success, Refusal, Limit])
def test_a_watch_job_runs_for_a_changed_file(roost, model, cli, case):
    (inbox := roost.project / "inbox").mkdir()
    job = case(roost, cli, "--watch", inbox, "--debounce", "0.1")

    (inbox / "letter").write_text("Quinces ripen late.\n")

    run = job.ended()
    assert (run["trigger"], run["paths"]) == ("watch", [str(inbox / "letter")])
    job.check(run, model, paths=inbox / "letter")


@claude_and_codex
def test_a_limit_holds_the_accounts_other_jobs_until_it_lifts(roost, model, cli):
    # Only with a subscription does Claude Code say when that is.
    roost.env["CLAUDE_CODE_OAUTH_TOKEN"] = roost.env.pop("ANTHROPIC_AUTH_TOKEN")
    limited, other = Limit(roost, cli, "--every", "1d"), Success(roost, cli, "--every", "1d")

    assert limited.run("--wait").returncode == 1
    other.run()

    (held,) = other.has("waiting")
    until = re.fullmatch(r"its account is limited until \w+ (\d\d:\d\d)", held["reason"])[1]
    assert until in {f"{datetime.fromtimestamp(model.resets + slack):%H:%M}" for slack in (-60, 0, 60)}
    assert not model.heard(other.cue)


@claude_and_codex
def test_continue_goes_on_with_the_conversation_and_each_run_pays_for_itself(roost, model, cli):
    job = AgentJob(roost, cli, "diary", "say-pear", "--every", "1d", "--continue", "--model", PRICED[cli.name])
    job.run("--wait")
    roost.run("job", "edit", "diary", "--prompt", "say-plum")
    job.run("--wait")

    first, second = job.has("passed", "passed")
    assert (first["answer"], second["answer"]) == (answer("pear"), answer("plum"))
    assert first["conversation"] == second["conversation"] is not None
    assert "say-pear" in model.turns[-1].earlier
    job.check_spending(first, requests=1)
    job.check_spending(second, requests=1)


@pytest.mark.parametrize("cli", EVERY_CLI, indirect=True)
@pytest.mark.timeout(300)
def test_a_runs_conversation_opens_as_a_session_that_remembers_it(roost, model, cli):
    allow = "read" if shipped().find(cli.name).headless.read else "all"
    job = AgentJob(roost, cli, "night", "say-pear", "--every", "1d", "--allow", allow)
    job.run()
    assert job.ended()["state"] == "passed"

    session = roost.json("job", "open", "night")
    reply = roost.run("send", session["name"], "say-plum", "--wait", "--timeout", PATIENCE, check=False)

    assert answer("plum") in reply.stdout, reply.stderr + roost.read(session["name"])
    assert (session["harness"], Path(session["cwd"])) == (cli.name, roost.project)
    assert "say-pear" in model.heard("say-plum")[0].earlier


@pytest.mark.parametrize("cli", ["claude"], indirect=True)
def test_a_job_keeps_to_what_its_project_denies(roost, model, cli):
    (roost.project / "secret").write_text("Quinces ripen late.\n")
    (roost.project / ".claude").mkdir()
    (roost.project / ".claude/settings.json").write_text(json.dumps({"permissions": {"deny": ["Read(secret)"]}}))
    job = AgentJob(roost, cli, "nosy", "peruse-secret", "--every", "1d", "--allow", "edit")

    job.run("--wait")

    assert "Quinces" not in model.turns[-1].result
    assert job.ended()["reason"].startswith("a tool was refused")
