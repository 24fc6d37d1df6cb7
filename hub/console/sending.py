"""Opening the send box, and sending. What is written there and not sent is kept in the store, for each session."""

from contextlib import suppress
from functools import partial

import trio

from actors import ActorStopped, NoReply, Refused
from hub.commands import outbox
from hub.commands.send import can_take, queue, receipt, recipients_in, when
from hub.console.building import box_of
from hub.console.calls import ConsoleCall
from hub.console.chrome import group_title
from hub.console.console import Console
from hub.console.declaring import action, current
from hub.console.send_box import SendBox
from hub.console.time_picker import TimePicker
from hub.console.wording import without_commands
from hub.context.drafts import INSTRUCTION, LAST_SENT, UNSENT, Draft, exactly, with_images, without_images, written
from hub.store.records import Message
from hub.store.store import Store
from hub.ui.prompts import AskText, Checklist, Choice, Picker
from schedules.durations import parse_duration

TEXT_ALONE = "unsent {}"  # How a draft was stored before it had sections.
SAVE_PAUSE = 1.0
SAVE_PATIENCE = 2.0
EXPIRIES = ("10m", "1h", "8h", "1d")


@action("send-box", "prefix m", "sidebar m")
async def send_box(console: Console) -> None:
    """Send a message, now or later."""
    entry = current(console)
    store = console.call.services.store
    earlier = await store.ask(Store.document, TEXT_ALONE.format(entry.id), "")
    box = SendBox(
        console, entry, await store.ask(Store.document, UNSENT.format(entry.id), Draft({INSTRUCTION: earlier}))
    )
    try:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(_keep_as_it_is_typed, console, box)
            await console.ask(box)
            tasks.cancel_scope.cancel()
    finally:
        if not box.answer and not await _keep(console, box) and not box.draft.empty:
            console.copy(with_images(written(box.draft.sections), box.images))
            console.say("That text could not be stored, so it is on the clipboard", error=True)


async def edit_message(console: Console, message: Message) -> None:
    text, images = without_images(message.text)
    target = await console.call.session(message.session)
    await console.ask(SendBox(console, target, Draft(exactly(text), images), editing=message.id))


async def _keep(console: Console, box: SendBox) -> bool:
    """Only a change is stored, since another console may have written a draft meanwhile."""
    if (draft := box.draft) != box.stored:
        box.stored = None
        if not await _save(console, UNSENT.format(box.opened_for.id), draft):
            return False
        box.stored = draft
    return True


async def _save(console: Console, name: str, draft: Draft) -> bool:
    # Shielded, because the console may be detaching.
    with trio.move_on_after(SAVE_PATIENCE, shield=True), suppress(Refused, NoReply, ActorStopped):
        await console.call.services.store.ask(Store.save_document, name, draft)
        return True
    return False


async def _keep_as_it_is_typed(console: Console, box: SendBox) -> None:
    while True:
        await box.edited.wait()
        await _keep(console, box)
        await trio.sleep(SAVE_PAUSE)


async def _submit(console: Console, box: SendBox, at: str | None = None, after: str | None = None) -> None:
    call = ConsoleCall(console)
    async with box.working():
        if box.closed.is_set():  # By the same key, pressed twice.
            return
        draft, due = box.draft, when(call, at, None)
        text = written(draft.sections)
        if box.editing:
            said = str((await outbox.rewrite(call, box.editing, text, draft.images, due)).text)
        else:
            queued = await queue(
                call,
                ",".join(each.id for each in box.targets),
                text,
                due,
                after,
                box.expire,
                box.steer,
                for_agent=text != draft.sections.get(INSTRUCTION),
                images=draft.images,
                preamble=box.preamble,
            )
            box.load(Draft())
            await _keep(console, box)
            for project in {each.record.project for each in box.recipients if can_take(each)}:
                await _save(console, LAST_SENT.format(project), Draft(draft.sections, draft.images))
            said = receipt(call, queued[0]) + f" (and {len(queued) - 1} more)" * (len(queued) > 1)
        console.say(without_commands(said))
        box.close(answer=True)


@action("send-now", "send Enter")
async def send_now(console: Console) -> None:
    """Queue the message now."""
    await _submit(console, box_of(console))


# Ctrl+S is the one that the footer shows: a terminal that cannot tell Shift+Enter from Enter would send at once.
@action("send-later", "send C-s", "send S-Enter")
async def send_later(console: Console) -> None:
    """Choose when the message goes."""
    box = box_of(console)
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
    box_of(console).insert("\n")


@action("send-steer", "send C-t")
async def send_steer(console: Console) -> None:
    """Hand the message over in mid-turn, or have it wait again."""
    box = box_of(console)
    box.steer = not box.steer


@action("send-expiry", "send C-x")
async def send_expiry(console: Console) -> None:
    """Choose how long after it is due the message is given up."""
    box = box_of(console)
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
    box, entries = box_of(console), console.view.entries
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
        box.changed()
