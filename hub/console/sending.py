"""The send box's commands. What is written there and not sent is kept in the store, for each session."""

from contextlib import suppress
from functools import partial

import trio

from actors import ActorStopped, NoReply, Refused, Wakeup
from hub.commands import outbox
from hub.commands.send import queue, receipt, recipients_in, when
from hub.console import running
from hub.console.calls import ConsoleCall
from hub.console.chrome import group_title
from hub.console.console import Console
from hub.console.declaring import action, current, open_dialog
from hub.console.errands import edit_in_editor
from hub.console.send_box import SendBox
from hub.console.time_picker import TimePicker
from hub.console.wording import without_commands
from hub.store.store import Store
from hub.ui.prompts import AskText, Checklist, Choice, Picker
from schedules.durations import parse_duration

UNSENT = "unsent {}"
SAVE_PAUSE = 1.0
SAVE_PATIENCE = 2.0
EXPIRIES = ("10m", "1h", "8h", "1d")


@action("send-box", "prefix m", "sidebar m")
async def send_box(console: Console) -> None:
    """Send a message, now or later."""
    entry = current(console)
    text = await console.call.services.store.ask(Store.document, UNSENT.format(entry.id), "")
    box = SendBox(console.board, [entry], text, partial(running.start, console))
    try:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(_keep_as_it_is_typed, console, box)
            await console.ask(box)
            tasks.cancel_scope.cancel()
    finally:
        if not box.answer and not await _keep(console, box) and box.editor.text:
            console.copy(box.editor.text)
            console.say("That text could not be stored, so it is on the clipboard", error=True)


async def _keep(console: Console, box: SendBox) -> bool:
    # Shielded, because the console may be detaching.
    with trio.move_on_after(SAVE_PATIENCE, shield=True), suppress(Refused, NoReply, ActorStopped):
        await console.call.services.store.ask(Store.save_document, UNSENT.format(box.opened_for), box.editor.text)
        return True
    return False


async def _keep_as_it_is_typed(console: Console, box: SendBox) -> None:
    edited = Wakeup()
    box.editor.buffer.on_text_changed += lambda _: edited.set()
    while True:
        await edited.wait()
        await trio.sleep(SAVE_PAUSE)
        await _keep(console, box)


def _box(console: Console) -> SendBox:
    return open_dialog(console, SendBox, "the send box")


async def _submit(console: Console, box: SendBox, at: str | None = None, after: str | None = None) -> None:
    call = ConsoleCall(console)
    with box.submitting():
        if box.editing:
            console.say(without_commands(str((await outbox.edit(call, box.editing, box.editor.text, at=at)).text)))
            return
        names = ",".join(each.id for each in box.targets)
        queued = await queue(call, names, box.editor.text, when(call, at, None), after, box.expire, box.steer)
        box.editor.buffer.reset()
        await _keep(console, box)
        more = f" (and {len(queued) - 1} more)" * (len(queued) > 1)
        console.say(without_commands(receipt(call, queued[0])) + more)


@action("send-now", "send Enter")
async def send_now(console: Console) -> None:
    """Queue the message now."""
    await _submit(console, _box(console))


# Ctrl+S is the one that the footer shows: a terminal that cannot tell Shift+Enter from Enter would send at once.
@action("send-later", "send C-s", "send S-Enter")
async def send_later(console: Console) -> None:
    """Choose when the message goes."""
    box = _box(console)
    others = [
        Choice(each.id, each.name, each.status.state)
        for each in console.view.entries
        if each.running and [each.id] != [target.id for target in box.targets] and not box.editing
    ]
    picker = TimePicker("Send later", partial(ConsoleCall, console), box.recipients, offers_after=bool(others))
    while chosen := await console.ask(picker):
        after = (
            None if chosen.at else await console.ask(Picker[str]("Once this session's turns have ended well", others))
        )
        if chosen.at or after:
            await _submit(console, box, chosen.at, after)
            return


@action("send-newline", "send C-j", "send M-Enter")
async def send_newline(console: Console) -> None:
    """Start a new line in the message."""
    _box(console).paste("\n")


@action("send-editor", "send C-g")
async def send_editor(console: Console) -> None:
    """Write the message in your own editor."""
    box = _box(console)
    text = await edit_in_editor(console, box.editor.text)
    box.editor.buffer.reset()
    box.paste(text)


@action("send-steer", "send C-t")
async def send_steer(console: Console) -> None:
    """Hand the message over in mid-turn, or have it wait again."""
    box = _box(console)
    box.steer = not box.steer


@action("send-expiry", "send C-x")
async def send_expiry(console: Console) -> None:
    """Choose how long after it is due the message is given up."""
    box = _box(console)
    if box.editing:
        return
    choices = [Choice("never", "Never"), *(Choice(each, f"After {each}") for each in EXPIRIES), Choice("", "Other…")]
    chosen = await console.ask(Picker("Give it up if it has not gone", choices))
    if chosen == "":
        chosen = await console.ask(AskText("Expiry", "How long after it is due, such as 90m"))
    try:
        box.expire = None if chosen == "never" else parse_duration(chosen) if chosen else box.expire
    except ValueError as error:
        raise Refused(str(error)) from None


@action("send-to", "send Tab")
async def send_to(console: Console) -> None:
    """Choose the sessions and groups that get the message."""
    box, entries = _box(console), console.view.entries
    if box.editing:
        return
    groups = sorted(console.board.layout.groups, key=lambda group: group != console.view.group)
    choices = [
        Choice(recipients_in(console.call, group), f"◫ {title}", "group")
        for group in groups
        if (title := group_title(group, entries))
    ]
    choices += [Choice([each], each.name, each.status.state) for each in entries]
    if chosen := await console.ask(Checklist("Send to", choices)):
        box.targets = [*{entry.id: entry for some in chosen for entry in some}.values()]
