"""The diff view's commands, and landing. Each comment is a document in the store until the outbox has it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from operator import attrgetter

import trio
from msgspec.structs import replace

from actors import ActorStopped, NoReply, Refused, Wakeup
from hub.commands import changes, worktrees
from hub.commands.send import queue, receipt
from hub.console import running
from hub.console.calls import ConsoleCall
from hub.console.console import Console
from hub.console.declaring import action, current, declare, open_dialog
from hub.console.diff_comment import CommentBox
from hub.console.diff_reading import Reading
from hub.console.diff_view import DiffView
from hub.console.wording import counted, without_commands
from hub.masking import masked
from hub.store.records import SessionRecord
from hub.store.store import Store
from hub.text import plain, some_of
from hub.ui.pager import Pager
from hub.ui.prompts import AskText, Choice, Confirm, Picker
from hub.worktrees.landing import Conflict, Uncommitted
from hub.worktrees.review import Comment, comment_on, prompt_of

COMMENT = "comment {} {}"
SAVE_PAUSE, SAVE_PATIENCE = 0.5, 2.0
ABOVE_A_MATCH = 5


async def show_changes(console: Console, name: str) -> None:
    subject = await worktrees.find(console.call, name)
    owner = subject.id if isinstance(subject, SessionRecord) else subject.owner
    comments = await console.call.services.store.ask(Store.documents, COMMENT.format(owner, ""), Comment)
    await console.ask(DiffView(console.call, subject, comments, partial(running.start, console)))


@action("show-diff", "prefix D", "sidebar D")
async def show_diff(console: Console) -> None:
    """Show what this session changed, to comment on or to land."""
    await show_changes(console, current(console).id)


def _view(console: Console) -> DiffView:
    return open_dialog(console, DiffView, "the diff view")


async def _loaded(console: Console) -> DiffView:
    await (view := _view(console)).loaded.wait()  # The key may have been typed ahead.
    if not view.reading.shown:
        raise Refused("There are no changes here")
    return view


# Getting around


async def _step(console: Console, rows: Callable[[Reading], Sequence[int]], by: int) -> None:
    reading = (await _loaded(console)).reading
    if (row := reading.next_of(rows(reading), by)) is not None:
        reading.jump(row)


for _way, _by, _file, _hunk in (("next", 1, "Tab", "]"), ("previous", -1, "S-Tab", "[")):
    _to_file, _to_hunk = (partial(_step, rows=attrgetter(rows), by=_by) for rows in ("headings", "hunks"))
    declare(f"diff-{_way}-file", f"Go to the {_way} file.", _to_file, f"diff {_file}")
    declare(f"diff-{_way}-hunk", f"Go to the {_way} hunk.", _to_hunk, f"diff {_hunk}")


@action("diff-files", "diff f")
async def choose_file(console: Console) -> None:
    """Go to a file by its name."""
    view = await _loaded(console)
    files = [Choice(each.path, each.path, f"+{each.added} -{each.removed}") for each in view.reading.patch.files]
    path = await console.ask(Picker("Go to a file", files))
    for file, row in zip(view.reading.patch.files, view.reading.headings, strict=True):
        if file.path == path:
            view.reading.jump(row)


async def _match(console: Console, by: int) -> None:
    if not (reading := (await _loaded(console)).reading).needle:
        raise Refused("Search for something first")
    if (row := await trio.to_thread.run_sync(reading.find, by, abandon_on_cancel=True)) is None:
        raise Refused(f"No match for {reading.needle!r}")
    reading.jump(row, ABOVE_A_MATCH)


@action("diff-search", "diff /")
async def search(console: Console) -> None:
    """Search the diff."""
    view = await _loaded(console)
    if (needle := await console.ask(AskText("Search the diff", "Find, from the cursor down"))) is not None:
        view.reading.needle = needle
        if needle:
            await _match(console, 1)


declare("diff-next-match", "Find the next match in the diff.", partial(_match, by=1), "diff n")
declare("diff-previous-match", "Find the previous match in the diff.", partial(_match, by=-1), "diff N")
declare("diff-reload", "Read the changes again.", lambda console: _view(console).reload(), "diff r")


@action("diff-select", "diff v")
async def select(console: Console) -> None:
    """Begin a selection of lines to comment on, or drop it."""
    reading = (await _loaded(console)).reading
    reading.anchor = reading.row if reading.anchor is None else None


# Comments


@action("diff-comment", "diff c", "diff Enter")
async def comment(console: Console) -> None:
    """Comment on this line or selection, or change its comment."""
    view = await _loaded(console)
    async with view.writing:
        reading, chosen = view.reading, view.reading.selection
        first, last = reading.shown[chosen[0]], reading.shown[chosen[-1]]
        existing = view.comment_here if reading.anchor is None else None
        written = existing or comment_on(reading.patch, reading.file_at(reading.row), first, last)
        sends = await _write(console, view, written, last)
        reading.anchor = None
    if sends:
        await send(console)


@action("diff-comments", "diff C")
async def choose_comment(console: Console) -> None:
    """Go to one of the comments, also if its code has gone, and change it."""
    view = _view(console)
    choices = [Choice(each, " ".join(each.text[:200].split()), each.place[-32:]) for each in view.comments.values()]
    if not (chosen := await console.ask(Picker("Comments", choices))):
        return
    async with view.writing:
        if (at := view.line_of(chosen)) is not None:
            view.reading.jump(view.reading.row_of(at), ABOVE_A_MATCH)
        sends = await _write(console, view, view.comments.get(chosen.id, chosen), at)
    if sends:
        await send(console)


async def _write(console: Console, view: DiffView, comment: Comment, at: int | None) -> bool:
    """Whether the person then wants them all sent."""
    box, edited = CommentBox(comment), Wakeup()
    box.editor.buffer.on_text_changed += lambda _: edited.set()

    async def keep() -> bool:
        view.put(written := replace(comment, text=box.editor.text.strip()), at)
        # Shielded, because the console may be detaching.
        with trio.move_on_after(SAVE_PATIENCE, shield=True), suppress(Refused, NoReply, ActorStopped):
            if written.text:
                await console.call.services.store.ask(Store.save_document, _document(view, written), written)
            else:
                await _forget(console, view, written)
            return True
        return False

    async def keep_as_it_is_typed() -> None:
        while True:
            await edited.wait()
            await trio.sleep(SAVE_PAUSE)
            await keep()

    try:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(keep_as_it_is_typed)
            await console.ask(box)
            tasks.cancel_scope.cancel()
    finally:
        if not await keep():
            console.copy(box.editor.text)
            console.say("That comment could not be stored, so it is on the clipboard too", error=True)
    return bool(box.answer)


def _document(view: DiffView, comment: Comment) -> str:
    return COMMENT.format(view.owner, comment.id)


async def _forget(console: Console, view: DiffView, comment: Comment) -> None:
    view.comments.pop(comment.id, None)
    await console.call.services.store.ask(Store.delete_document, _document(view, comment))


@action("diff-delete", "diff x", "diff Delete")
async def delete(console: Console) -> None:
    """Delete this line's comment."""
    if not (here := (view := _view(console)).comment_here):
        raise Refused("This line has no comment")
    if await console.ask(Confirm("Delete", f"Delete the comment on {here.place}?")):
        await _forget(console, view, here)


@action("diff-send", "diff s")
async def send(console: Console) -> None:
    """Send the comments to the agent, as one prompt."""
    view, call = _view(console), ConsoleCall(console)
    await view.loaded.wait()
    if not view.comments or not view.changes:
        raise Refused(f"There are no comments to send; {console.keys_for('diff-comment')} writes one")
    if not (target := await _recipient(console, view.owner)):
        return
    comments = sorted(view.comments.values(), key=attrgetter("path", "first"))
    prompt = prompt_of(comments, view.changes.checkout.folder)
    if target != view.owner:
        prompt = await trio.to_thread.run_sync(masked, prompt)
    call.resume["request"] = f"comments {hash(prompt):x} {comments[0].id}"  # A key that is pressed twice sends once.
    (message,) = await queue(call, target, prompt)
    for each in comments:
        await _forget(console, view, each)
    console.say(f"{counted(len(comments), 'comment')}: {without_commands(receipt(call, message))}")


async def _recipient(console: Console, owner: str) -> str | None:
    """Never a shell, which would run the comments as commands."""
    with suppress(Refused):
        if (await console.call.session(owner)).takes_prompts:
            return owner
    agents = [Choice(each.id, each.name, each.status.state) for each in console.board.running if each.takes_prompts]
    if not agents:
        raise Refused("No agent is running to send them to; they are kept")
    return await console.ask(Picker("Send the comments to", agents))


# Landing


async def land_changes(console: Console, name: str) -> bool:
    call = ConsoleCall(console)
    tree = await worktrees.find_worktree(call, name)
    if not await console.ask(Confirm("Land", f"Merge the work of {tree.name} into {tree.base or 'its base'}?")):
        return False
    try:
        console.say(str((await changes.land(call, tree.owner)).text))
        return True
    except Refused as refusal:
        entry = console.board.sessions.get(tree.owner)
        if isinstance(refusal, Conflict) and entry and entry.takes_prompts:
            await _offer_to_agent(console, tree.owner, refusal)
        elif not isinstance(refusal, Uncommitted):  # The person has just said no to that.
            await console.ask(Pager("Not landed", str(refusal), width=78))
    return False


async def _offer_to_agent(console: Console, session: str, conflict: Conflict) -> None:
    files, call = some_of(conflict.paths, 10), ConsoleCall(console)
    question = f"It conflicts with {conflict.into} in {files}. Nothing was changed. Ask the agent to resolve that?"
    if await console.ask(Confirm("Not landed", question)):
        prompt = f"Your work conflicts with the branch {conflict.into} in {files}. "
        prompt += f"Commit it, merge {conflict.into} into this branch, resolve the conflicts and commit the merge."
        (message,) = await queue(call, session, plain(prompt))
        console.say(without_commands(receipt(call, message)))


@action("land-session", "prefix L", "sidebar L")
async def land_session(console: Console) -> None:
    """Merge this session's worktree into the branch that it came from."""
    await land_changes(console, current(console).id)


@action("diff-land", "diff L")
async def land_shown(console: Console) -> None:
    """Merge these changes into the branch that they came from."""
    if await land_changes(console, (view := _view(console)).owner):
        view.close()
