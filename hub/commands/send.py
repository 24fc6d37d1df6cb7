"""Queueing a prompt, and waiting for its answer."""

import math
import secrets
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

import trio

from actors import Refused
from harnesses.catalog import is_agent
from hub.commands.call import BadUsage, Call, Reply, TimedOut
from hub.commands.table import Arg, command
from hub.context.drafts import INSTRUCTION, merged, with_images, written
from hub.context.images import read_images, shelve
from hub.context.presets import preset_named
from hub.outbox.messages import LARGEST_TEXT, WAITING, check_text
from hub.outbox.outbox import Outbox
from hub.sessions import layout
from hub.sessions.board import Entry
from hub.store.records import Message, Preamble
from hub.text import plain, plain_lines
from schedules.durations import parse_duration
from schedules.times import describe, parse_time, zone_of

FURTHEST = 10 * 365 * 86400

Text = Annotated[str, Arg("the prompt, or - to read it from standard input")]
At = Annotated[str | None, Arg("when, such as 18:30, 6pm, 'tomorrow 9:00' or ISO 8601", "TIME")]
In = Annotated[float | None, Arg("how long from now, such as 90m", "DURATION", parse_duration)]
Force = Annotated[bool, Arg("wait for nothing but a dialog")]


@command(
    "send",
    "roost send review 'Now fix what you found' --wait",
    "roost send api,web 'Run the tests' --at 6pm",
    "roost send web 'The menu is cut off' --preset fix --image shot.png",
    "roost send review 'Review what api did' --after api",
    for_agents=True,
    repeatable=True,
)
async def send(
    call: Call,
    names: Annotated[str, Arg("a session, a group, or several with commas", "NAME", suggest="sessions")],
    text: Annotated[str | None, Arg("the prompt, or - to read it from standard input")] = None,
    *,
    image: Annotated[tuple[str, ...], Arg("attach this image; give it once for each", "PATH", suggest="paths")] = (),
    preset: Annotated[str | None, Arg("start from this preset, and add the text to its instruction", "NAME")] = None,
    preamble: Annotated[bool, Arg("tell the agent its name first, unless this conversation was told")] = False,
    preamble_again: Annotated[bool, Arg("tell it in any case")] = False,
    at: At = None,
    in_: In = None,
    after: Annotated[str | None, Arg("once this session's turns have ended well", "NAME", suggest="sessions")] = None,
    expire: Annotated[float | None, Arg("give up this long after it is due", "DURATION", parse_duration)] = None,
    steer: Annotated[bool, Arg("hand it over in mid-turn, where the agent takes that safely")] = False,
    force: Force = False,
    wait: Annotated[bool, Arg("print the answer when its turn has ended")] = False,
    timeout: Annotated[
        float, Arg("stop waiting after this long, with status 124", "DURATION", parse_duration)
    ] = math.inf,
) -> Reply | None:
    """Queue a prompt. It arrives once, or `roost outbox` says why it has not.

    It waits until the agent is idle and its input box is empty. To a shell, it is a command for the next prompt.
    """
    if timeout != math.inf and not wait:
        raise BadUsage("--timeout goes only with --wait; to give up on sending, use --expire")
    if text is None and not (image or preset):
        raise BadUsage("give the prompt's TEXT, or - to read it from standard input; see `roost send --help`")
    if "ids" not in call.resume:
        text, due = await text_of(call, text or ""), when(call, at, in_)
        if preset:
            sections = await preset_named(call.services, call.surroundings.cwd, preset)
            text = written(merged(sections, {INSTRUCTION: text.removeprefix("\ufeff")}))
        queued = await queue(
            call,
            names,
            text,
            due,
            after,
            expire,
            steer,
            force,
            for_agent=bool(preset),
            images=[*map(call.path, image)],
            preamble="again" if preamble_again else "once" if preamble else None,
        )
        await call.remember(ids=[each.id for each in queued])
    ids, several = call.resume["ids"], len(call.resume["ids"]) > 1 or "," in names or call.resume.get("group")
    if wait:
        await _wait_for_answers(call, ids, several=bool(several), ends=call.began + timeout)
        return None
    found = [await call.post.find(key) for key in ids]
    rows = [call.message_row(each) for each in found]
    return Reply(rows if several else rows[0], "\n".join(receipt(call, each) for each in found))


async def text_of(call: Call, typed: str) -> str:
    return await call.read_input(LARGEST_TEXT + 4) if typed == "-" else typed


def when(call: Call, at: str | None, delay: float | None) -> float | None:
    if at is not None and delay is not None:
        raise BadUsage("give --at or --in, not both")
    if delay is not None and delay > FURTHEST:
        raise BadUsage("--in is more than 10 years")
    if at is None:
        return None if delay is None else call.began + delay
    try:
        return parse_time(at, datetime.fromtimestamp(call.began, zone_of(call.surroundings.env))).timestamp()
    except ValueError as error:
        raise BadUsage(str(error)) from None


async def queue(
    call: Call,
    names: str,
    text: str,
    due: float | None = None,
    after: str | None = None,
    expire: float | None = None,
    steer: bool = False,
    force: bool = False,
    for_agent: bool = False,
    images: Sequence[str] = (),
    preamble: Preamble | None = None,
) -> list[Message]:
    """To all of them or, if anything is wrong, to none."""
    text, targets = text.removeprefix("\ufeff"), await targets_named(call, names)
    if for_agent or images:
        check_no_shell(targets)
    if expire == 0:
        raise BadUsage("with --expire 0 it could never be sent; give it some time, such as 1m")
    other = None if after is None else await call.session(after)
    if other and other.id not in call.services.board.sessions:
        raise Refused(f"{other.name} is closed, so it has no turns to wait for; leave out --after")
    if force and (due or after):
        raise BadUsage("--force sends it now, so it does not go with --at, --in or --after")
    for entry in targets:
        check_allowed(call, entry, force=force)
    texts = await with_own_images(call, [entry.id for entry in targets], text, images)
    request, now = call.resume.get("request") or secrets.token_hex(8), time.time()
    await call.remember(request=request)
    drafts = [
        Message(
            request=f"{request} {entry.id}",
            session=entry.id,
            to=entry.name,
            sender=call.agent.name if call.agent else "",
            text=texts[entry.id],
            created=now,
            touched=now,
            due=due or now,
            order=due or now,
            after=other.id if other else None,
            expires=None if expire is None else (due or now) + expire,
            for_agent=for_agent or bool(images) or entry.hosting,
            preamble=preamble,
            steer=steer,
            force=force,
            state="scheduled" if other or (due or now) > now else "queued",
        )
        for entry in targets
    ]
    return await call.post.outbox.ask(Outbox.add, drafts)


async def with_own_images(call: Call, sessions: Sequence[str], text: str, paths: Sequence[str]) -> dict[str, str]:
    """The text for each session, which names the copies on that session's shelf."""
    if not paths:
        return dict.fromkeys(sessions, check_text(text))
    images = await trio.to_thread.run_sync(read_images, paths)
    copies = {key: await trio.to_thread.run_sync(shelve, images, call.services.shelf(key)) for key in sessions}
    return {key: check_text(with_images(text, copies[key])) for key in sessions}


def can_take(target: Entry) -> bool:
    """Whether it would take a prompt for one, and not for commands."""
    return target.takes_prompts or target.hosting or not target.is_shell


def check_no_shell(targets: Sequence[Entry]) -> None:
    if shell := next((each for each in targets if not can_take(each)), None):
        raise Refused(f"{shell.name} is a shell, which would run this as commands; start an agent there first")


async def targets_named(call: Call, names: str, but: Entry | None = None) -> list[Entry]:
    """`but` is left out of groups, unless it is all that they have."""
    board, found = call.services.board, dict[str, Entry]()
    for name in [name.strip() for name in names.split(",")]:
        groups = [each for each in board.layout.groups if each.name == name.removeprefix("@")]
        if len(groups) > 1 or (groups and board.named(name)):
            other = "several groups" if len(groups) > 1 else f"a session and a group (write @{name} for the group)"
            raise Refused(f"{name!r} is ambiguous: it names {other}; rename one, or use the ids in `roost ls`")
        if groups:
            entries = recipients_in(call, groups[0])
            entries = [each for each in entries if not but or each.id != but.id] or entries
            await call.remember(group=True)
        else:
            entries = [await call.session(name)]
        found |= {entry.id: entry for entry in entries}
    return [*found.values()]


def recipients_in(call: Call, group: layout.Group) -> list[Entry]:
    members = [call.services.board.sessions[key] for key in layout.members(group.root)]
    # A prompt for a group's agents would be a command to the shell beside them.
    return [entry for entry in members if entry.takes_prompts] or members


def check_allowed(call: Call, target: Entry, *, force: bool) -> None:
    if call.agent and (force or not is_agent(target.harness) or target.yolo > call.agent.yolo):
        raise Refused(
            "an agent may send only to an agent that asks first if it does itself, and without --force; "
            "ask the user to do it"
        )


def receipt(call: Call, message: Message) -> str:
    row, zone = call.message_row(message), call.zone()
    notes = [row["reason"]] if row["reason"] else []
    if message.state == "scheduled" and message.due > time.time():
        notes.insert(0, describe(datetime.fromtimestamp(message.due, zone), datetime.now(zone)))
    entry = call.services.board.sessions.get(message.session)
    is_shell = entry and entry.is_shell and not entry.takes_prompts
    if is_shell and message.state in WAITING and not message.for_agent and not row["reason"]:
        notes.append("it will be run as a shell command")
    if message.steer and not (entry and entry.agent and entry.agent.harness.input.steer):
        notes.append("it takes nothing safely in mid-turn, so this waits for the turn to end")
    return plain(f"message {message.id} to {row['to']} is {row['state']}{': ' * bool(notes)}{'; '.join(notes)}")


async def _wait_for_answers(call: Call, ids: list[str], *, several: bool, ends: float) -> None:
    finished = []
    with trio.move_on_after(max(ends - time.time(), 0.05)):
        for key in ids:
            finished.append(await call.post.finished(key, or_stalled=True))  # noqa: PERF401
    if len(finished) < len(ids):
        message = await call.post.find(ids[len(finished)])
        status = (await call.session(message.session)).status
        turn = f", and its session is {status.state} {status.detail}".rstrip() if message.state == "delivered" else ""
        raise TimedOut(f"timed out; {receipt(call, message)}{turn}")
    rows: list[dict[str, Any]] = [call.message_row(each) | {"answer": each.answer} for each in finished]
    answers = [plain_lines(f"── {row['to']}\n" * several + row["answer"]) for row in rows]
    await call.emit(Reply(rows if several else rows[0], "\n".join(answers)))
    if failures := [receipt(call, each) for each in finished if each.outcome != "done"]:
        raise Refused("; ".join(failures))
