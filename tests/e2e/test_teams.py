import subprocess
import tomllib

import pytest

from tests.support.agent import Agent, awaited
from tests.support.repository import Repository
from tests.support.roost import eventually

TEAM = """\
[sessions.api]
harness = "mock"
model = "small"
prompt = "Build it"

[sessions.server]
command = "echo ran >> runs; exec sleep 600"

[sessions.term]
cwd = "web"

[[groups]]
name = "shop"
columns = ["api", { rows = ["server", "term"] }]
sizes = [3, 1]
"""
LAYOUT = [{"name": "shop", "columns": ["api", {"rows": ["server", "term"]}], "sizes": [75, 25]}]


@pytest.fixture
def api(roost):
    subprocess.run(["git", "init", "-q"], cwd=roost.project, env=roost.env, check=True)
    (roost.project / "web").mkdir()
    write(roost, TEAM)
    agent, env = awaited(roost, "api")
    roost.env |= env
    return agent


def write(roost, text):
    (roost.project / "team.toml").write_text(text)


def up(roost, *options, **more):
    return {row["name"]: row["action"] for row in roost.json("up", "team.toml", *options, **more)}


def each(action):
    return dict.fromkeys(("api", "server", "term"), action)


def saved(roost, *options):
    return tomllib.loads(roost.run("team", "save", "-", *options).stdout)


def is_up_once(roost, api, launches=1):
    roost.wait("api")
    api.has("Build it")
    assert sorted(row["name"] for row in roost.json("ls", "--all")) == ["api", "server", "term"]
    assert len(roost.json("outbox", "--all")) == 1
    eventually(lambda: (roost.project / "runs").read_text() == "ran\n" * launches)
    assert saved(roost)["groups"] == LAYOUT


def test_it_starts_once_and_opens_in_its_layout(roost, api):
    assert up(roost, "--dry-run") == {None: "would start"}
    assert (up(roost), up(roost)) == (each("started"), each("running"))
    is_up_once(roost, api)
    assert (api.logged("start")[0]["arguments"], roost.row("term")["cwd"]) == (
        ["--model=small"],
        f"{roost.project}/web",
    )
    roost.console().expect("api.*server(.*\n)+.*term")


def test_several_at_the_same_moment_start_it_once(roost, api):
    runs = [roost.start("up", "team.toml") for _ in range(4)]
    assert sum(run.communicate()[0].count("started") for run in runs) == 3
    assert [run.returncode for run in runs] == [0] * 4
    is_up_once(roost, api)


@pytest.mark.parametrize(
    ("actor", "message"),
    [
        ("hub.sessions.hub.Hub", "create"),
        ("hub.sessions.keeper_link.KeeperLink", "spawn"),
        ("hub.outbox.outbox.Outbox", "add"),
        ("hub.sessions.hub.Hub", "arrange"),
    ],
)
@pytest.mark.parametrize("done", [False, True])
def test_a_daemon_that_is_killed_halfway_loses_and_repeats_nothing(roost, api, actor, message, done):
    fault = f"""
import os, {actor.rpartition(".")[0]}
real = {actor}.{message}
async def dying(*arguments):
    if os.path.exists({str(roost.home / "died")!r}):
        return await real(*arguments)
    if {done}:
        await real(*arguments)
    open({str(roost.home / "died")!r}, "w").close()
    os.kill(os.getpid(), 9)
{actor}.{message} = dying
"""
    assert roost.run("up", "team.toml", env=roost.patched(fault), check=False).returncode
    assert (roost.home / "died").exists()
    up(roost)
    is_up_once(roost, api)


@pytest.mark.parametrize("ending", ["close", "shutdown", "exit"])
def test_those_that_have_ended_come_back_without_their_first_prompt(roost, api, ending):
    up(roost)
    is_up_once(roost, api)
    if ending == "exit":
        api.do("exit")
        roost.run("keys", "server", "C-c")
        roost.type("term", "exit")
        eventually(lambda: not roost.json("ls"))
    for arguments in {"close": [("close", name) for name in each("")], "shutdown": [("shutdown",)]}.get(ending, ()):
        roost.run(*arguments)
    assert up(roost) == each("resumed")
    roost.run("daemon", "start")
    is_up_once(roost, api, launches=2)
    assert api.logged("start")[-1]["arguments"][-2:] == ["--resume", "of-api"]


def test_a_first_prompt_that_had_not_arrived_still_does(roost, api):
    habits = (api.folder / "habits").read_text()
    (api.folder / "habits").write_text("not json")
    up(roost)
    roost.wait("api", until="exited")
    roost.run("close", "api")
    (api.folder / "habits").write_text(habits)
    assert up(roost)["api"] == "resumed"
    is_up_once(roost, api)


def test_a_command_that_finished_is_run_again_only_when_asked(roost):
    write(roost, '[sessions.migrate]\ncommand = "echo ran >> runs"')
    for options, action, runs in ((), "started", 1), ((), "finished", 1), (("--fresh",), "started", 2):
        assert up(roost, *options) == {"migrate": action}
        eventually(lambda: not roost.json("ls"))
        assert (roost.project / "runs").read_text() == "ran\n" * runs


def test_members_are_known_by_more_than_their_names(roost, api):
    stranger = roost.json("new", "--name", "term", "--cwd", roost.home)
    assert up(roost) == {"api": "started", "server": "started", "project-term": "started"}
    roost.run("rename", "api", "backend")
    roost.run("close", "term")
    assert up(roost) == {"backend": "running", "server": "running", "project-term": "running"}
    assert roost.row(stranger["id"])["state"] == "exited"


def test_a_changed_member_is_left_running_and_is_changed_when_it_comes_back(roost, api):
    up(roost)
    roost.wait("api")
    write(roost, TEAM.replace("small", "large"))
    assert "the file has changed" in roost.json("up", "team.toml")[0]["detail"]
    roost.run("close", "api")
    assert up(roost)["api"] == "resumed"
    eventually(lambda: "--model=large" in api.logged("start")[-1]["arguments"])


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('cwd = "nowhere"', "cwd: there is no folder"),
        ('harness = "nobody"', "harness: no harness is named"),
        ('harness = "codex"', "harness: no command 'codex' was found"),
        ('identity = "nobody"', "identity: no identity is named"),
        ('command = ["no-such-program"]', "command: no command"),
        ('env-file = "none"', "env-file: cannot read"),
        ("worktree = true", "worktree: "),
        ('prompt = " "', "prompt: the text is empty"),
        ('yolo = true\nharness = "mock"', "yolo: a mock session takes no --yolo"),
    ],
)
def test_with_a_mistake_in_its_last_member_nothing_starts(roost, api, line, complaint):
    write(roost, f"{TEAM}\n[sessions.last]\n{line}\n")
    assert f"team.toml: line 18, sessions.last.{complaint}" in roost.run("up", "team.toml", check=False).stderr
    assert roost.json("ls", "--all") == []


def test_the_projects_own_needs_trust_and_starts_from_its_root(roost, api):
    assert "there is no file" in roost.run("up", check=False).stderr
    (roost.project / ".roost").mkdir()
    (roost.project / "team.toml").rename(roost.project / ".roost" / "team.toml")
    for file in (), (".roost/team.toml",):
        assert "roost trust" in roost.run("up", *file, check=False).stderr
    roost.run("trust")
    roost.run("up", cwd=roost.project / "web")
    is_up_once(roost, api)


@pytest.mark.parametrize(
    "lines",
    [
        'harness = "mock"\nyolo = true',
        'harness = "mock"\narguments = ["--mode", "--bold"]',
        'harness = "mock"\narguments = ["--mode", "bold"]',
        'command = "cd . && mock-agent --bold"',
    ],
)
def test_yolo_needs_a_persons_yes(roost, api, lines):
    file = roost.state / "harnesses" / "mock.toml"
    file.write_text(
        file.read_text().replace("[launch]", '[launch]\nyolo = ["--bold"]\nyolo_spellings = ["--mode=bold"]')
    )
    write(roost, f"[sessions.term]\n[sessions.api]\n{lines}")
    assert "run it again with --yolo" in roost.run("up", "team.toml", check=False).stderr
    for answer, count in ("n", 0), ("y", 2):
        window = roost.console("up", "team.toml")
        window.expect("api would run commands without asking you")
        window.send(f"{answer}\r")
        window.wait()
        assert len(roost.json("ls", "--all")) == count
    assert up(roost) == {"term": "running", "api": "running"}
    eventually(lambda: api.logged("start") and {"--bold", "bold"} & {*api.logged("start")[0]["arguments"]})
    assert [roost.row(name)["yolo"] for name in ("api", "term")] == [True, False]


def test_an_agent_may_not_bring_a_team_up(roost, api):
    agent = Agent(roost, how="harness")
    done = roost.run("up", "team.toml", "--yolo", env={"ROOST_SESSION": agent.id}, check=False)
    assert "an agent may not" in done.stderr


def test_a_member_has_one_worktree_and_is_saved_with_it(roost, api):
    commit = "-c user.name=a -c user.email=a@example.com commit -q --allow-empty -m Start"
    subprocess.run(["git", *commit.split()], cwd=roost.project, env=roost.env, check=True)
    write(roost, '[sessions.api]\nharness = "mock"\nworktree = true\nsetup = "touch ready"\nprompt = "Build it"')
    up(roost)
    api.has("Build it")
    roost.run("close", "api")
    assert (up(roost), up(roost)) == ({"api": "resumed"}, {"api": "running"})
    (tree,) = roost.json("worktree", "ls")
    assert tree["path"] == roost.row("api")["cwd"]
    assert saved(roost, "--prompts") == tomllib.loads((roost.project / "team.toml").read_text())


def test_sessions_started_by_hand_are_saved_and_then_are_the_team(roost):
    agent = Agent(roost, "api", how="harness", options=("--identity", "tester", "--mission", "Cover it"))
    roost.run("send", "api", "More", "--wait")
    roost.new("log", "sleep", "600")
    roost.json("new", "--name", "elsewhere", "--cwd", roost.home)
    roost.console("attach", "api", "log").expect("api.*log")
    assert "roost trust" in roost.run("team", "save", "--prompts").stdout
    assert "already a file" in roost.run("team", "save", check=False).stderr
    assert tomllib.loads((roost.project / ".roost" / "team.toml").read_text()) == {
        "sessions": {
            "api": {"harness": "mock", "identity": "tester", "mission": "Cover it"},
            "log": {"command": ["sleep", "600"]},
        },
        "groups": [{"columns": ["api", "log"]}],
    }
    roost.run("trust")
    assert [row["action"] for row in roost.json("up")] == ["running", "running"]
    roost.run("shutdown")
    assert [row["action"] for row in roost.json("up")] == ["resumed", "resumed"]
    roost.wait("api")
    assert agent.submissions[1:] == ["Mission: Cover it", "More"]


def test_a_worktrees_copy_of_the_projects_team_needs_trust_too(roost):
    project = Repository.create(roost, {".roost/team.toml": '[sessions.server]\ncommand = "cat"'})
    tree = project.session("work")
    assert "roost trust" in roost.run("up", ".roost/team.toml", cwd=tree.folder, check=False).stderr
    roost.run("trust")
    roost.run("up", ".roost/team.toml", cwd=tree.folder)
    assert roost.row("server")["cwd"] == str(tree.folder)
