"""The send box's commands that build its prompt: sections, presets, skills, images, mentions and the editor."""

import os
from collections.abc import Sequence

import trio

from actors import Refused
from hub.commands.sources import source_of
from hub.console import running
from hub.console.calls import ConsoleCall
from hub.console.console import Console
from hub.console.declaring import action, open_dialog
from hub.console.errands import clipboard_image, edit_in_editor
from hub.console.mention_list import Mention
from hub.console.send_box import SendBox
from hub.context import images, mentions, presets
from hub.context.drafts import CONTEXT, INSTRUCTION, LAST_SENT, SECTIONS, SKILLS, Draft, merged, sections_in, written
from hub.context.skills import FILE, Skill, read_skill, skill_files
from hub.sessions.board import Entry
from hub.store.store import Store
from hub.text import shortened
from hub.ui.prompts import AskText, Checklist, Choice, Confirm, Picker

LONGEST_NOTE = 48
PREAMBLE = "preamble"
# What the list of things to add offers beside sections.
ADDITIONS = {
    "send-skills": "Skills…",
    "send-image": "Image from the clipboard",
    "send-image-file": "Image from a file…",
    "send-preset": "Preset…",
    "send-preamble": "Preamble, again",
}


def box_of(console: Console) -> SendBox:
    box = open_dialog(console, SendBox, "the send box")
    box.mentions.close()
    return box


def _note(text: str) -> str:
    """A picker cuts the label to make room for the note."""
    return shortened(text, LONGEST_NOTE)


# Sections


@action("send-add", "send C-o")
async def add(console: Console) -> None:
    """Add a section, skills, an image, a preset or the preamble."""
    box = box_of(console)
    present = (INSTRUCTION, SKILLS, *box.fields.sections)
    choices = [Choice(name, name.capitalize(), hint) for name, hint in SECTIONS.items() if name not in present]
    offered = (name for name in ADDITIONS if not (box.editing and name == "send-preamble"))
    choices += [Choice(name, ADDITIONS[name], console.keys_for(name)) for name in offered]
    if (chosen := await console.ask(Picker("Add", choices))) and chosen in ADDITIONS:
        await running.run(console, chosen)
    elif chosen:
        box.fields.append(chosen, "", focus=True)


@action("send-remove", "send C-q")
async def remove(console: Console, what: str | None = None) -> None:
    """Remove a section or an image."""
    box = box_of(console)
    names = sorted(box.fields.sections, key=lambda name: name != box.fields.focused_name)
    choices = [Choice(name, name.capitalize(), "section") for name in names if name != INSTRUCTION]
    choices += [Choice(path, images.label_of(path), f"image {at}") for at, path in enumerate(box.images, 1)]
    choices += [Choice(PREAMBLE, "Preamble")] * box.preamble_again
    if not choices:
        raise Refused("There is no section or image to remove")
    if not (what := what or await console.ask(Picker[str]("Remove", choices))):
        return
    if what in SECTIONS:
        box.fields.remove(what)
    box.images = tuple(path for path in box.images if path != what)
    box.preamble_again &= what != PREAMBLE
    box.changed()


@action("send-next", "send C-n")
async def next_section(console: Console) -> None:
    """Go to the next section."""
    box_of(console).fields.step(1, around=True)


@action("send-raw", "send C-r")
async def raw(console: Console) -> None:
    """Show the text as it will be sent, or its sections again."""
    box_of(console).fields.toggle_raw()


@action("send-editor", "send C-g")
async def editor(console: Console) -> None:
    """Write the message in your own editor."""
    box = box_of(console)
    async with box.working():
        text = written(box.fields.sections, empty_too=True)
        if (edited := await edit_in_editor(console, text)) != text:
            box.fields.replace(sections_in(edited))


@action("send-preamble", "send M-a")
async def preamble(console: Console) -> None:
    """Send the preamble again with this message, or not."""
    box = box_of(console)
    box.preamble_again = not box.preamble_again and not box.editing
    box.changed()


@action("send-recall", "send C-l")
async def recall(console: Console) -> None:
    """Bring back this project's last prompt, with its sections and images."""
    box = box_of(console)
    async with box.working():
        name = LAST_SENT.format(box.opened_for.record.project)
        if (last := await console.call.services.store.ask(Store.document, name, Draft())).empty:
            raise Refused("no prompt has been sent from here in this project yet")
        question = "Put the last prompt in place of what you have written?"
        if box.draft.empty or box.draft == last or await console.ask(Confirm("Recall", question)):
            box.load(last)


# Presets and skills


@action("send-preset", "send C-p")
async def preset(console: Console) -> None:
    """Add a preset to the message."""
    box = box_of(console)
    found = await presets.presets_for(console.call.services, box.folder)
    choices = [
        Choice(name, name, _note(f"✗ {each.problem}" if each.problem else each.fields.get("description") or ""))
        for name, each in found.items()
    ]
    choices += [Choice("", "Save this as a preset…", console.keys_for("send-save-preset"))] * (not box.draft.empty)
    if (chosen := await console.ask(Picker("Presets", choices))) == "":
        await save_preset(console)
    elif chosen:
        async with box.working():
            sections = merged(presets.sections_of(found[chosen]), box.fields.sections)
            box.fields.replace(sections, focus=INSTRUCTION)
            if box.fields.focused.text.endswith(":"):
                box.insert(" ")


@action("send-save-preset", "send M-p")
async def save_preset(console: Console) -> None:
    """Save the message's sections as a preset of your own."""
    box = box_of(console)
    async with box.working():
        if not written(box.fields.sections).strip():
            raise Refused("there is no text to save")
        if not (name := await console.ask(AskText("Save as a preset", "Its name"))):
            return
        file = presets.own_file(console.call.services, name)
        taken = await trio.to_thread.run_sync(os.path.exists, file)
        if not taken or await console.ask(Confirm("Save as a preset", f"Replace your preset {file.stem}?")):
            await trio.to_thread.run_sync(presets.save, file, box.fields.sections)
            console.say(f"Saved as {console.call.shorten(str(file))}")


@action("send-skills", "send M-s")
async def skills(console: Console) -> None:
    """Choose skills for the agent to use."""
    box = box_of(console)
    async with box.working():
        found, withheld = await _skills_for(console, box)
        trust = f"{withheld} in this project will be listed once you have read them and run `roost trust` there"
        if not found:
            raise Refused(f"no skill was found; {trust if withheld else f'one is a folder with a {FILE}'}")
        lines = box.fields.sections.get(SKILLS, "").splitlines()
        choices = [
            Choice(each, each.name, _note(f"{'project · ' * each.of_project}{each.description}")) for each in found
        ]
        title = f"Skills · {withheld} more after `roost trust`" if withheld else "Skills"
        if chosen := await console.ask(Checklist(title, choices, [each for each in found if each.request in lines])):
            listed = {each.request for each in found}
            lines = [*(each.request for each in chosen), *(line for line in lines if line not in listed)]
            box.fields.replace(box.fields.sections | {SKILLS: "\n".join(lines)})


async def _skills_for(console: Console, box: SendBox) -> tuple[list[Skill], int]:
    """Those of the agents that it goes to come first. With them, how many wait for the project to be trusted."""
    services, names = console.call.services, [each.harness for each in box.recipients]
    known = (await services.catalog(box.folder)).harnesses
    harnesses = [known[name] for name in sorted(known, key=lambda name: name not in names)]
    env = agent.run.env if (agent := box.recipients[0].agent) else console.call.surroundings.env
    trusted = await services.store.ask(Store.is_trusted, box.opened_for.record.project)
    files = await trio.to_thread.run_sync(skill_files, harnesses, env, box.folder)
    found = await trio.to_thread.run_sync(
        lambda: [read_skill(file, of_project=own) for file, own in files.items() if trusted or not own]
    )
    return found, len(files) - len(found)


# Images


@action("send-image", "send C-v", "send M-v")
async def image(console: Console) -> None:
    """Attach the clipboard's image."""
    box = box_of(console)
    async with box.working():
        content = await clipboard_image(console, images.LARGEST_IMAGE + 1)
        if images.kind_of(content):
            await _attach(console, box, [await trio.to_thread.run_sync(images.image_from, content, "clipboard")])
        elif not await _attach_named(console, box, os.fsdecode(content[: images.LONGEST_PASTE_OF_PATHS + 1])):
            raise Refused("the clipboard holds no image")


@action("send-image-file", "send M-i")
async def image_file(console: Console, pasted: str | None = None) -> None:
    """Attach an image by its path."""
    box = box_of(console)
    async with box.working():
        text = pasted or await console.ask(AskText("Attach an image", "Its path"))
        if not text or await _attach_named(console, box, text):
            return
        if not pasted:
            path = console.call.path(text, box.folder)
            await _attach(console, box, await trio.to_thread.run_sync(images.read_images, [path]))
            return
        box.insert(pasted)
        if all(map(images.named_as_image, images.readings_as_paths(pasted)[-1])):
            console.say("There is no such image on this machine, so that is pasted as text")


async def _attach_named(console: Console, box: SendBox, text: str) -> bool:
    """Whether the text is nothing but the paths of images."""
    for reading in images.readings_as_paths(text):
        paths = [*map(console.call.path, reading)]
        if await trio.to_thread.run_sync(all, map(images.meant_as_image, paths)):
            await _attach(console, box, await trio.to_thread.run_sync(images.read_images, paths))
            return True
    return False


async def _attach(console: Console, box: SendBox, found: Sequence[images.Image]) -> None:
    present = [*map(os.path.basename, box.images)]
    if not (new := [each for each in found if each.name not in present]):
        console.say("That is attached already")
    images.check_count(len(present) + len(new))
    box.images += (*await trio.to_thread.run_sync(images.shelve, new, console.call.services.shelf(box.opened_for.id)),)
    box.changed()


# Mentions


@action("mention-take", "mention Enter", "mention Tab")
async def take_mention(console: Console, clicked: Mention | None = None) -> None:
    """Insert the chosen file, or quote the chosen session's last answer."""
    box = open_dialog(console, SendBox, "the send box")
    async with box.working():
        if not (chosen := clicked or await box.mentions.chosen()) or (query := box.mentions.query) is None:
            return
        box.fields.focused.buffer.delete_before_cursor(len(query) + 1)
        if isinstance(chosen.value, Entry):
            box.insert(f"the session {chosen.value.name} ")
            box.fields.append(CONTEXT, await _quote(console, chosen.value), focus=False)
        else:
            # A path from one session's folder means nothing in another's.
            alike = all(each.record.cwd == box.opened_for.record.cwd for each in box.recipients)
            box.insert(f"{mentions.file_mention(os.path.join('' if alike else box.folder, chosen.value))} ")


async def _quote(console: Console, entry: Entry) -> str:
    source = await source_of(ConsoleCall(console), entry)
    if not (answer := mentions.last_answer(source)):
        raise Refused(f"{entry.name} has not answered anything yet, so there is nothing to quote")
    return await trio.to_thread.run_sync(mentions.quoted, answer, source.origin, source.env)
