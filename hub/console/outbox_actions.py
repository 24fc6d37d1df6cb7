"""Commands for what is already queued: from a pane, and in the outbox view."""

from collections.abc import Awaitable
from functools import partial

from actors import Refused
from hub.commands import outbox
from hub.commands.call import Reply
from hub.console import running
from hub.console.calls import ConsoleCall
from hub.console.console import Console
from hub.console.declaring import action, current, declare, open_dialog
from hub.console.outbox_view import OutboxView
from hub.console.sending import edit_message
from hub.console.time_picker import TimePicker
from hub.console.wording import counted, without_commands
from hub.sessions.board import Entry
from hub.store.records import Message
from hub.ui.prompts import Confirm


async def _tell(console: Console, change: Awaitable[Reply]) -> None:
    console.say(without_commands(str((await change).text)))


async def _show(console: Console, only: Entry | None) -> None:
    await console.ask(OutboxView(console.call, only, partial(running.start, console)))


@action("show-outbox", "prefix M", "sidebar M")
async def show_outbox(console: Console) -> None:
    """Show the outbox: every session's messages."""
    await _show(console, None)


@action("show-queue", "prefix Q", "sidebar Q")
async def show_queue(console: Console) -> None:
    """Show this session's queue."""
    await _show(console, current(console))


def _first_due(console: Console) -> Message:
    entry = current(console)
    if not (due := console.call.post.ledger.of(entry.id).due):
        raise Refused(f"Nothing is held for {entry.name}")
    return due[0]


async def _force(console: Console, message: Message) -> None:
    await outbox.retry(ConsoleCall(console), message.id, force=True)
    console.say(f"Message {message.id} now waits for nothing but a dialog")


async def _release(console: Console, message: Message) -> None:
    released = await outbox.release(ConsoleCall(console), message.session)
    console.say(f"Released {counted(len(released.data), 'message')}")


@action("force-first", "prefix f", "sidebar f")
async def force_first(console: Console) -> None:
    """Send this session's first held message now, though never into a dialog."""
    await _force(console, _first_due(console))


@action("release-queue", "prefix g", "sidebar g")
async def release_queue(console: Console) -> None:
    """Let this session's paused or parked messages go on."""
    await _release(console, _first_due(console))


# In the outbox view


def _view(console: Console) -> OutboxView:
    return open_dialog(console, OutboxView, "the outbox")


def _selected(console: Console, command: str) -> Message:
    view = _view(console)
    if not (message := view.selected):
        raise Refused("There is no message here")
    if command not in view.commands:
        raise Refused(f"That does not apply to message {message.id}, which is {console.call.post.standing(message)[0]}")
    return message


@action("outbox-edit", "outbox e", "outbox Enter")
async def edit_text(console: Console) -> None:
    """Change this message's text."""
    await edit_message(console, _selected(console, "outbox-edit"))


@action("outbox-time", "outbox t")
async def edit_time(console: Console) -> None:
    """Change this message's time."""
    message = _selected(console, "outbox-time")
    target, call = await console.call.session(message.session), partial(ConsoleCall, console)
    if chosen := await console.ask(TimePicker(f"Send message {message.id} later", call, [target], offers_after=False)):
        await _tell(console, outbox.edit(call(), message.id, at=chosen.at))


@action("outbox-cancel", "outbox x", "outbox Delete")
async def cancel(console: Console) -> None:
    """Cancel this message, or dismiss one that went wrong."""
    message = _selected(console, "outbox-cancel")
    _view(console).step(1)  # Or the selection would follow it down among the finished.
    await _tell(console, outbox.cancel(ConsoleCall(console), message.id))


@action("outbox-retry", "outbox r")
async def retry(console: Console) -> None:
    """Send this message again, or end its wait for a time."""
    message = _selected(console, "outbox-retry")
    question = f"Message {message.id} may have arrived. Send it again?"
    if message.state != "unconfirmed" or await console.ask(Confirm("Retry", question)):
        await _tell(console, outbox.retry(ConsoleCall(console), message.id))


@action("outbox-force", "outbox f")
async def force(console: Console) -> None:
    """Send this message now, though never into a dialog."""
    await _force(console, _selected(console, "outbox-force"))


@action("outbox-release", "outbox g")
async def release(console: Console) -> None:
    """Let this message's paused or parked queue go on."""
    await _release(console, _selected(console, "outbox-release"))


async def _move(console: Console, where: str) -> None:
    await outbox.move(ConsoleCall(console), _selected(console, "outbox-up").id, where)


declare("outbox-up", "Move this message up its queue.", partial(_move, where="up"), "outbox K", "outbox S-Up")
declare("outbox-down", "Move this message down its queue.", partial(_move, where="down"), "outbox J", "outbox S-Down")


@action("outbox-scope", "outbox Tab")
async def scope(console: Console) -> None:
    """Show only this message's session, or all of them again."""
    view = _view(console)
    view.show_only(None if view.only else await console.call.session(_selected(console, "outbox-scope").session))
