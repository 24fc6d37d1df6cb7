"""Seeing what a session changed, and landing it."""

from typing import Annotated

import trio

from actors import Refused
from hub.commands.call import BadUsage, Call, Reply, columns
from hub.commands.table import Arg, command
from hub.commands.worktrees import Owner, find, find_worktree, is_running, tidy
from hub.store.records import SessionRecord
from hub.store.worktrees import Worktree
from hub.text import counted, plain, plain_lines
from hub.worktrees import landing, register
from hub.worktrees.changes import Changes, of_session, of_worktree

_COLOURS = {"+": "32", "-": "31", "@": "36"}  # By a line's first character.
_HEADER_COLOUR = "1"


async def changes_of(call: Call, subject: Worktree | SessionRecord, *, binary: bool = False) -> Changes:
    if isinstance(subject, Worktree):
        return await of_worktree(subject, call.surroundings.env, binary=binary)
    return await of_session(subject, call.surroundings.env, binary=binary)


def origin_of(subject: Worktree | SessionRecord) -> str:
    if isinstance(subject, Worktree):
        return f"{subject.branch} against {subject.base or subject.start[:8]}"
    return "its checkout since it began, whoever changed it"


@command(
    "diff",
    "roost diff login",
    "roost diff run-12 --stat",
    "roost diff login --raw | git apply",
    for_agents=True,
    repeatable=True,
)
async def diff(
    call: Call,
    name: Owner,
    *,
    stat: Annotated[bool, Arg("list only the commits and the files")] = False,
    raw: Annotated[bool, Arg("print only the patch, byte for byte and with binary files")] = False,
) -> Reply:
    """Show what a session or a run changed: its commits, its uncommitted changes and its new files."""
    if stat and raw:
        raise BadUsage("give --stat or --raw, not both")
    subject = await find(call, name)
    changes = await changes_of(call, subject, binary=raw)
    if call.as_json:
        return Reply(await trio.to_thread.run_sync(_data, subject, changes, stat))
    if raw and not call.interactive:
        return Reply(None, changes.patch.lines)
    lines = [] if raw else await trio.to_thread.run_sync(_overview, subject, changes)
    if changes.patch.lines and not stat:
        lines += [""] * (not raw) + await trio.to_thread.run_sync(
            _shown, changes, call.interactive and not call.surroundings.env.get("NO_COLOR")
        )
    return Reply(None, lines)


def _data(subject: Worktree | SessionRecord, changes: Changes, stat: bool) -> dict[str, object]:
    lines = changes.patch.lines
    return {
        "name": subject.name,
        "branch": subject.branch if isinstance(subject, Worktree) else None,
        "since": changes.since,
        "commits": [{"id": key, "subject": words} for key, words in changes.commits],
        "files": [
            {key: getattr(file, key) for key in ("path", "status", "old_path", "added", "removed")}
            | {"uncommitted": file.path in changes.uncommitted}
            | ({} if stat else {"patch": "\n".join([*lines[file.start : file.end], ""])})
            for file in changes.patch.files
        ],
        "cut": changes.patch.cut,
    }


def _overview(subject: Worktree | SessionRecord, changes: Changes) -> list[str]:
    if not changes.patch.files and not changes.commits:
        return [plain(f"{subject.name}: no changes ({origin_of(subject)})")]
    files = [
        (
            f"  {file.status}",
            f"{file.old_path} → {file.path}" if file.old_path else file.path,
            f"+{file.added} -{file.removed}",
            ", ".join(filter(None, (file.note, "uncommitted" * (file.path in changes.uncommitted)))),
        )
        for file in changes.patch.files
    ]
    commits = [plain(f"  {key} {words}") for key, words in changes.commits]
    heading = plain(f"{subject.name}: {changes.summary} ({origin_of(subject)})")
    return [heading, *commits, *columns(files).splitlines()]


def _shown(changes: Changes, coloured: bool) -> list[str]:
    shown = []
    for file in changes.patch.files:
        for at in range(file.start, file.end):
            line = plain_lines(changes.patch.lines[at].removesuffix("\r"))
            colour = coloured and (_HEADER_COLOUR if at < file.body else _COLOURS.get(line[:1]))
            shown.append(f"\x1b[{colour}m{line}\x1b[0m" if colour else line)
    return shown


@command("land", "roost land login", "roost land run-12 --message 'Update the lock file'")
async def land(
    call: Call,
    name: Owner,
    *,
    commit: Annotated[bool, Arg("first commit what is uncommitted in the worktree")] = False,
    message: Annotated[str | None, Arg("the same, with this message", "TEXT")] = None,
    into: Annotated[str | None, Arg("another branch than the one that it came from", "BRANCH")] = None,
    force: Annotated[bool, Arg("though its agent is in the middle of a turn")] = False,
    no_verify: Annotated[bool, Arg("skip the hooks that check a commit or a merge")] = False,
) -> Reply:
    """Merge a worktree's work into the branch that it came from.

    It refuses on a conflict, or if the checkout that has that branch has uncommitted changes, and then changes nothing.
    """
    tree = await find_worktree(call, name)
    usual = f"Apply the changes of {tree.name}"

    async def attempt(message: str | None) -> landing.Landed:
        async with register.lock(call.services, tree.project):
            if not force and (why := _busy(call, tree)):
                raise Refused(f"{tree.name} is {why}, so its work may be half done; wait for it, or add --force")
            return await landing.land(tree, call.surroundings.env, into, message, verify=not no_verify)

    try:
        landed = await attempt(message or (usual if commit else None))
    except landing.Uncommitted as uncommitted:
        if not await call.confirm(f"{uncommitted.what}. Commit and land?"):
            raise
        landed = await attempt(usual)
    if not is_running(call, tree):
        await tidy(call, tree.owner)
    data = {"name": tree.name, "branch": tree.branch, **landed._asdict()}
    if not landed.commits:
        return Reply(data, plain(f"{landed.into} already has all that {tree.name} did"))
    call.services.board.changed("landed", id=tree.owner, **data)
    return Reply(
        data,
        plain(
            f"landed {counted(landed.commits, 'commit')} of {tree.name} in {landed.into}, now at {landed.commit[:8]}"
        ),
    )


def _busy(call: Call, tree: Worktree) -> str:
    if not (entry := call.services.board.sessions.get(tree.owner)):
        return "still running" * is_running(call, tree)
    # A shell counts as working while it runs `roost land` itself, or a server.
    return entry.status.state * (entry.running and entry.takes_prompts and entry.status.in_turn)
