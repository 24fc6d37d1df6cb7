"""Commands that start sessions, and that bring back those that have ended."""

from functools import partial
from typing import Any

from actors import Refused
from hub.commands import missions, sessions, worktrees
from hub.commands.call import Reply
from hub.commands.resume import Resumable, resumable, resume
from hub.console import running
from hub.console.calls import ConsoleCall
from hub.console.console import Console
from hub.console.declaring import action, current
from hub.console.job_form import JobForm
from hub.console.new_session import BACKGROUND, Agents, NewSession
from hub.console.wording import clock
from hub.context.identities import identities_in
from hub.sessions.board import Entry
from hub.sessions.hub import Hub
from hub.ui.form import Form
from hub.ui.pager import Pager
from hub.ui.prompts import Choice, Picker

Opening = Entry | dict[str, Any]  # A session to resume, or arguments for `new`.


def _folder(console: Console) -> str:
    return console.view.entry.record.cwd if console.view.entry else console.call.surroundings.cwd


async def start(console: Console, **choices: Any) -> str:
    choices.setdefault("cwd", _folder(console))
    if choices.get("worktree"):
        console.say("Making a worktree…")
    return str((await sessions.new(ConsoleCall(console), **choices)).data["id"])


async def _open(console: Console, opening: Opening, choices: dict[str, Any]) -> str:
    if isinstance(opening, Entry):
        await resume(ConsoleCall(console), opening.id)
        return opening.id
    if "taken" in choices:
        return (await missions.taken_up(ConsoleCall(console), **choices)).id
    return await start(console, **choices | opening)


def _earlier(console: Console, found: Resumable) -> list[Choice[Opening]]:
    def note(harness: str, what: str, at: float) -> str:
        return f"{harness} {what} · {clock(at, console.zone)}"

    ended: list[Choice[Opening]] = [
        Choice(each, each.name, note(each.harness, "yolo " * each.yolo + "session", each.record.launched))
        for each in found.sessions
    ]
    return ended + [
        Choice(
            {"harness": harness, "resume": each.conversation.id},
            " ".join(each.title[:200].split()) or each.conversation.id,
            note(harness, "conversation", each.updated),
        )
        for harness, each in found.conversations
    ]


async def _new_or_resume(console: Console, choices: dict[str, Any]) -> Opening | None:
    # It is no agent, its folder will be a new one, or it has a purpose that an old conversation lacks.
    if "model" not in choices or choices.keys() & {"worktree", "identity", "mission", "taken"}:
        return {}
    found = await resumable(console.call, console.call.path(choices["cwd"]), choices["harness"])
    if not (earlier := _earlier(console, found)):
        return {}
    return await console.ask(Picker[Opening]("New or resume", [Choice({}, "New conversation"), *earlier]))


async def start_from_dialog(console: Console, *, background: bool = False, at: str = "Kind") -> str | None:
    """The session that was started, if any. Either form comes back as it was filled in."""
    call, folder = console.call, _folder(console)
    if (entry := console.view.entry) and (tree := entry.record.worktree):  # That is one session's own.
        folder = tree.project + folder.removeprefix(tree.path) if folder.startswith(tree.path) else folder
    agents = Agents(call, folder, await call.services.catalog(folder))
    session = NewSession(call, folder, agents, await identities_in(call.services, folder))
    job = JobForm(call, folder, agents, partial(running.start, console))
    session.focus(at if at in session.shown() else "Kind")
    if background:
        job.focus("Name")
    form: Form[Any] = job if background else session
    while True:
        answer = await console.ask(form)
        if (form["Kind"] == BACKGROUND) != (form is job):
            before, form = form, session if form is job else job
            for label in ("Kind", "Name", "Folder"):
                form[label] = before[label]
            form.focus("Kind")
        elif isinstance(answer, dict):
            try:
                if (opening := await _new_or_resume(console, answer)) is not None:
                    return await _open(console, opening, answer)
            except Refused as refusal:
                session.refusal = str(refusal)
        else:
            if answer:
                await show_saved(console, answer, "Added")
            return None


async def show_saved(console: Console, reply: Reply, verb: str) -> None:
    """When it fires, what it may do, and what it would lack after a reboot."""

    def style(line: str) -> str:
        return "fg:muted" if line.startswith(" ") else "fg:attention" * line.startswith("After a reboot")

    console.show_job(reply.data["id"])
    text = "".join(f"{'' if line.startswith(' ') else chr(10)}{line}\n" for line in reply.text).lstrip()
    await console.ask(Pager(f"{verb} {reply.data['name']}", text, style, width=78))


@action("new-session", "prefix c", "sidebar n")
async def new_session(console: Console) -> None:
    """Start an agent, a shell or a command."""
    if key := await start_from_dialog(console):
        console.view.go_to(key)


@action("launchpad", "prefix N", "sidebar N")
async def launchpad(console: Console) -> None:
    """Start an agent on a mission: a new one, or a recent one with a hand-off."""
    if key := await start_from_dialog(console, at="Mission"):
        console.view.go_to(key)


@action("new-shell", "prefix t", "sidebar t")
async def new_shell(console: Console) -> None:
    """Open a shell."""
    console.view.go_to(await start(console))


@action("resume-earlier", "prefix R", "sidebar R")
async def resume_earlier(console: Console) -> None:
    """Resume a session or a conversation of this folder."""
    folder = _folder(console)
    shown = console.call.shorten(folder)
    if not (earlier := _earlier(console, await resumable(console.call, folder))):
        raise Refused(f"There is nothing to resume in {shown}")
    if opening := await console.ask(Picker(f"Resume in {shown}", earlier)):
        console.view.go_to(await _open(console, opening, {"cwd": folder}))


# On the card of a program that failed. It may appear in the middle of a word, so none of these keys types text.


@action("dismiss", "card Delete")
async def dismiss(console: Console) -> None:
    """Dismiss the card of a program that failed."""
    if not (entry := current(console)).running:
        await console.hub.ask(Hub.close, entry.id)
        await worktrees.tidy(ConsoleCall(console), entry.id)


@action("resume-session", "card C-r")
async def resume_session(console: Console) -> None:
    """Resume this session, or run its command again."""
    await resume(ConsoleCall(console), current(console).id)


@action("resume-fresh", "card C-n")
async def resume_fresh(console: Console) -> None:
    """Start this session again, with a new conversation."""
    await resume(ConsoleCall(console), current(console).id, fresh=True)
