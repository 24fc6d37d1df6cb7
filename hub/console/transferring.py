"""Handing over from the console: a preview, and then the choice of who gets it."""

from dataclasses import replace
from functools import partial

import trio

from actors import Refused
from hub.commands import transfer
from hub.commands.send import can_take, when
from hub.commands.sources import source_named
from hub.console import running
from hub.console.calls import ConsoleCall
from hub.console.console import Console
from hub.console.declaring import action, current, open_dialog
from hub.console.errands import edit_in_editor
from hub.console.new_session import Agents
from hub.console.time_picker import TimePicker
from hub.console.transfer_view import Preview, TransferView
from hub.console.wording import without_commands
from hub.context.handoff import FILE, Handoff, Wishes
from hub.context.quoting import SECTIONS
from hub.context.sources import Notebook, Source
from hub.outbox.messages import check_text
from hub.sessions.board import Entry
from hub.settings.declared import BUDGET
from hub.ui.prompts import AskText, Checklist, Choice, Confirm


@action("hand-over", "prefix h", "sidebar h", "card h", "jobs h")
async def hand_over(console: Console) -> None:
    """Hand this session's work, the selected text or a job's last run to another agent."""
    if console.view.on_jobs and (job := console.jobs.record):
        await _open(console, job.name, "")
    else:
        await _open(console, current(console).id, console.pane.selected_text if console.pane else "")


@action("continue-elsewhere", "prefix H", "sidebar H")
async def continue_elsewhere(console: Console) -> None:
    """Have another agent go on with the work of one that has hit a usage limit."""
    entries = filter(None, (console.view.entry, *console.view.entries))
    if not (limited := next((each for each in entries if each.status.state == "limited"), None)):
        raise Refused("No session is limited")
    await _open(console, limited.id, "", at_once="transfer-send")


async def _open(console: Console, name: str, selected: str, at_once: str = "") -> None:
    call, wishes = ConsoleCall(console), Wishes(console.settings[BUDGET], goal_is_extra=True)
    source, entry = await source_named(call, name)
    if selected.strip():
        wishes = replace(wishes, without={FILE})
        handoff = await transfer.quote(source, wishes, selected)
    else:
        handoff = await transfer.made_for(call, source, wishes, None, again=True)
    view = TransferView(handoff, wishes, entry, partial(running.start, console))
    view.is_verbatim = bool(selected.strip())
    await _show(console, view, handoff, wishes)
    if at_once:
        console.tasks.start_soon(running.guarded, console, at_once)
    while not await console.ask(view) and view.has_edits:
        if await console.ask(Confirm("Hand over", "Discard your note and your edits?")):
            return


def _view(console: Console) -> TransferView:
    return open_dialog(console, TransferView, "the preview of a hand-off")


def _only_target(view: TransferView) -> Entry | None:
    return view.targets[0] if len(view.targets) == 1 and isinstance(view.targets[0], Entry) else None


async def _show(console: Console, view: TransferView, handoff: Handoff, wishes: Wishes) -> None:
    def preview() -> Preview:
        row = transfer.described(ConsoleCall(console), handoff, wishes, _only_target(view))
        return Preview.of(handoff.material, transfer.size_in_words(row))

    view.preview, view.handoff, view.wishes = await trio.to_thread.run_sync(preview), handoff, wishes


async def _remake(
    console: Console, view: TransferView, wishes: Wishes, source: Source | None = None, *, again: bool = False
) -> None:
    with view.doing("Making it"):
        target = _only_target(view) if view.handoff.only_new else None
        made = view.handoff
        if not view.is_verbatim:
            made = await transfer.made_for(ConsoleCall(console), source or made.source, wishes, target, again=again)
        await _show(console, view, made, wishes)


def _remakeable(console: Console) -> TransferView:
    if (view := _view(console)).is_verbatim:
        raise Refused("That would replace the text that you chose")
    return view


@action("transfer-note", "transfer n")
async def note(console: Console) -> None:
    """Say what the target should do with the hand-off."""
    view = _view(console)
    if (text := await console.ask(AskText("Note", "What should the target do with it?", view.wishes.note))) is not None:
        view.has_edits |= bool(text)
        await _remake(console, view, replace(view.wishes, note=text))


@action("transfer-edit", "transfer e", "transfer C-g")
async def edit(console: Console) -> None:
    """Edit the hand-off's text in your editor."""
    view = _view(console)
    with view.doing("Editing it"):
        text = await edit_in_editor(console, view.handoff.material)
        if check_text(text) != view.handoff.material:
            material = (await transfer.quote(view.handoff.source, view.wishes, text)).material
            view.is_verbatim = view.has_edits = True
            await _show(console, view, replace(view.handoff, material=material), view.wishes)


@action("transfer-file", "transfer f")
async def file(console: Console) -> None:
    """Give the target a file with the whole conversation too, or do not."""
    view = _view(console)
    await _remake(console, view, replace(view.wishes, without={*view.wishes.without} ^ {FILE}))


@action("transfer-sections", "transfer s")
async def sections(console: Console) -> None:
    """Choose the sections that the hand-off has."""
    view = _remakeable(console)
    choices = [Choice(name, title) for name, title in SECTIONS.items() if name != "screen"]
    if kept := await console.ask(Checklist("Sections", choices, SECTIONS.keys() - view.wishes.without)):
        without = {*view.wishes.without, *(each.value for each in choices)} - {*kept}
        await _remake(console, view, replace(view.wishes, without=without))


@action("transfer-turns", "transfer t")
async def turns(console: Console) -> None:
    """Choose the turns that the hand-off is made from."""
    view = _remakeable(console)
    if not isinstance(book := view.handoff.source.content, Notebook):
        raise Refused("With no transcript, there are no turns to choose")
    asked = {each.turn: each.text[:200] for each in book.notes.prompts}
    choices = [Choice(0, "Every turn"), *(Choice(turn, asked[turn], str(turn)) for turn in reversed(asked))]
    if chosen := await console.ask(Checklist("Turns, the latest first", choices, view.wishes.turns or ())):
        await _remake(console, view, replace(view.wishes, turns=None if 0 in chosen else frozenset(chosen)))


@action("transfer-budget", "transfer b")
async def budget(console: Console) -> None:
    """Set the hand-off's largest size."""
    view = _remakeable(console)
    if text := await console.ask(AskText("Size", "At most how many tokens?", str(view.wishes.budget))):
        try:
            tokens = transfer.parse_budget(text)
        except ValueError as error:
            raise Refused(str(error)) from None
        await _remake(console, view, replace(view.wishes, budget=tokens, goal_is_extra=False))


@action("transfer-again", "transfer a")
async def again(console: Console) -> None:
    """Send it all, and not only what is new to the target."""
    view = _remakeable(console)
    await _remake(console, view, view.wishes, again=True)


@action("transfer-brief", "transfer w")
async def brief(console: Console) -> None:
    """Have the source write a brief for the hand-off."""
    view, source = _remakeable(console), None
    console.takes_keys.set()
    with view.doing("Waiting for the brief"):
        source = await transfer.with_brief(ConsoleCall(console), view.entry)
    if source:
        await _remake(console, view, view.wishes, source)


@action("transfer-later", "transfer C-s", "transfer S-Enter")
async def later(console: Console) -> None:
    """Choose when the hand-off goes."""
    view = _view(console)
    if chosen := await console.ask(
        TimePicker("Hand over later", partial(ConsoleCall, console), (), offers_after=False)
    ):
        view.at = chosen.at


@action("transfer-targets", "transfer Tab")
async def choose_targets(console: Console) -> None:
    """Choose who gets the hand-off."""
    view = _view(console)
    await _choose(console, view)


async def _choose(console: Console, view: TransferView) -> bool:
    """Say whether it can go as it was shown. It cannot if it has turned into only what is new."""
    call, source, shown = ConsoleCall(console), view.handoff.source, view.handoff
    if not (chosen := await console.ask(Checklist("Hand over to", await _candidates(console, view)))):
        return False
    view.targets, target = chosen, None
    with view.doing("Making it"):
        target = _only_target(view)
        had_some = target and await transfer.last_received(call, source, target)
        if view.is_verbatim or not (had_some or shown.only_new):
            return True
        await _show(console, view, await transfer.made_for(call, source, view.wishes, target, again=False), view.wishes)
    return False


async def _candidates(console: Console, view: TransferView) -> list[Choice[Entry | str]]:
    """Those that share a limit with the source come last, and those of its project first."""
    source, folder = view.entry, view.handoff.source.origin.folder
    limited = source.harness if source and source.status.state == "limited" else None
    entries = [each for each in console.view.entries if each.running and can_take(each)]
    entries.sort(key=lambda each: not each.takes_prompts)
    agents = await trio.to_thread.run_sync(Agents, console.call, folder, await console.call.services.catalog(folder))

    def rank(each: Entry | str) -> tuple[bool, int]:
        if isinstance(each, str):
            return each == limited, 1
        near = each.takes_prompts and (not source or each.record.project == source.record.project)
        return each.harness == limited, 0 if near else 2

    def choice(each: Entry | str) -> Choice[Entry | str]:
        if isinstance(each, str):
            return Choice(each, f"+ new {each}", console.call.shorten(folder))
        return Choice(each, each.name, f"{each.harness} · {each.status.state}")

    others = [each for each in entries if not source or each.id != source.id]
    everyone: list[Entry | str] = [*others, *(name for name in agents.names if name not in agents.missing)]
    if not everyone:
        raise Refused("No other agent is running or installed")
    return [*map(choice, sorted(everyone, key=rank))]


@action("transfer-send", "transfer Enter")
async def send(console: Console) -> None:
    """Choose who gets the hand-off, and queue it."""
    view, call = _view(console), ConsoleCall(console)
    if not view.targets and not await _choose(console, view):
        return
    with view.doing("Sending it"):
        due = when(call, view.at, None)
        for at, each in enumerate(view.targets):  # In place, so that a second try starts nothing twice.
            if isinstance(each, str):
                view.targets[at] = await transfer.started_for(call, view.handoff.source, each)
        targets = [each for each in view.targets if isinstance(each, Entry)]
        sent = await transfer.deliver(call, [(each, view.handoff) for each in targets], view.wishes, due)
        view.close(answer=True)
        moved = await transfer.stand_down(call, view.entry, view.wishes, due)
        console.say(without_commands(moved or f"message {sent[0].id} hands it to {', '.join(t.name for t in targets)}"))
        if not due:
            console.view.go_to(targets[0].id)
