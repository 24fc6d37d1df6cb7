"""The bottom row: a note if there is one, or else what holds the session's queue, and the keys that apply now."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from hub.console.chrome import SURFACE
from hub.console.mail import Mail, mail_of
from hub.console.wording import short
from hub.sessions.board import Entry
from hub.settings.declared import MOUSE
from hub.ui.lines import Span, line, width_of

if TYPE_CHECKING:
    from hub.console.console import Console

Hint = tuple[str, str, object]  # Keys, a word, and what a click does.

PILL = "fg:ink bg:accent bold"
SHORTEST_REASON = 24

# For each place that the keyboard can be in, the footer's commands, the most wanted first.
HINTS = {
    "pane": "palette sidebar new-session send-box detach show-outbox show-jobs zoom scrollback",
    "prefix": "new-session send-box hand-over show-diff show-outbox show-jobs split-right split-down add-right "
    "zoom close sidebar palette show-report scrollback search rename resume-earlier detach",
    "sidebar": "open new-session send-box show-jobs close palette show-outbox detach show-report add-right rename "
    "hand-over show-diff resume-earlier back",
    "jobs": "new-job show-report show-sessions find-job next-wrong-job detach",
    "home": "new-session new-shell resume-earlier show-jobs palette detach",
    "scroll": "leave-scrollback search older-match newer-match page-up page-down top",
    "card": "resume-session dismiss scrollback sidebar palette detach",
}
# Where a command's name is not the best word for it.
WORDS = {
    "add-right": "add",
    "continue-elsewhere": "continue in another agent",
    "find-job": "find",
    "force-first": "send now",
    "hand-over": "hand over",
    "leave-scrollback": "leave",
    "new-job": "new",
    "new-session": "new",
    "new-shell": "shell",
    "newer-match": "newer",
    "next-wrong-job": "failed job",
    "older-match": "older",
    "page-down": "down",
    "page-up": "up",
    "palette": "commands",
    "release-queue": "release",
    "resume-earlier": "resume",
    "resume-session": "resume",
    "scrollback": "scroll",
    "send-box": "send",
    "show-jobs": "jobs",
    "show-diff": "diff",
    "show-outbox": "outbox",
    "show-queue": "queue",
    "show-report": "report",
    "show-sessions": "sessions",
    "sidebar": "sessions",
    "split-down": "below",
    "split-right": "split",
}


def footer(console: "Console", width: int) -> list[Span]:
    def hints(names: Iterable[str]) -> list[Hint]:
        return [(console.keys_for(name), WORDS.get(name, name), name) for name in names]

    if note := console.note:
        offer = hints([note.click]) if isinstance(note.click, str) and not console.dialog else []
        return _with_reason([note._replace(text=f" {note.text}")], offer, width)
    if dialog := console.dialog:
        own: list[Hint] = [(console.keys_for(name), word, name) for name, word in dialog.commands.items()]
        return line(width, _fitted([*own, *((*hint, None) for hint in dialog.hints)], width), (), SURFACE)
    if console.place == "jobs":
        always = _fitted(hints(["palette"]), width)  # Whatever does not fit is there.
        offers: list[Hint] = [(console.keys_for(name), word, name) for name, word in console.jobs.offers.items()]
        return line(width, _fitted(offers + hints(HINTS["jobs"].split()), width - width_of(always)), always, SURFACE)
    place = console.place if console.view.focus or console.prefixed else "home"
    entry, mail = console.view.entry, mail_of(console.call.post, console.view.focus or "")
    if place in ("pane", "sidebar") and entry and entry.status.state == "limited":
        reason = [Span(" limited ", "fg:ink bg:attention bold", "continue-elsewhere"), Span(f" {entry.status.detail}")]
        return _with_reason(reason, hints(["continue-elsewhere", "show-queue", "palette"]), width)
    if place in ("pane", "sidebar") and entry and mail.hold:  # Here, because a row of the pane would resize it.
        reason = [Span(f" {short(mail.due)} held ", PILL, "show-queue"), Span(f" {mail.hold}", "", "show-queue")]
        return _with_reason(reason, hints([*_remedies(entry, mail), "show-queue", "palette"]), width)
    if place in ("pane", "sidebar") and entry and mail.stuck:
        reason = [Span(" held ", "fg:ink bg:attention bold", "show-queue"), Span(f" {mail.stuck}", "", "show-queue")]
        return _with_reason(reason, hints(["show-queue", "palette"]), width)
    wanted = hints(HINTS[place].split())
    if place in ("pane", "sidebar") and mail.troubled:
        mark = Span(f" {short(mail.troubled)} went wrong ", "fg:ink bg:error bold", "show-queue")
        return line(width, [mark, *_fitted([*hints(["show-queue"]), *wanted], width - width_of([mark]))], (), SURFACE)
    mode = {"prefix": str(console.keymap.prefix), "scroll": "scrollback"}.get(place, "")
    if place == "scroll" and console.pane and (search := console.pane.search):
        mode = "{!r} {} of {}".format(search.needle[:20], *search.progress)
    if place == "pane" and console.pane and console.settings[MOUSE]:
        wanted.append(("Alt+drag" if console.pane.emulator.wants_mouse else "drag", "copy", None))
    pill = [Span(f" {mode} ", PILL)] if mode else []
    return line(width, pill + _fitted(wanted, width - width_of(pill)), (), SURFACE)


def _remedies(entry: Entry, mail: Mail) -> list[str]:
    if not entry.running:
        return []
    return ["release-queue"] * mail.set_aside + ["force-first"] * (entry.status.state != "blocked")


def _with_reason(reason: list[Span], hints: list[Hint], width: int) -> list[Span]:
    """A long reason is cut for the first two hints at most."""
    needed = [hint for hint in hints[:2] if hint[2] not in ("show-queue", "palette")]
    room = max(width - width_of(reason) - 1, min(width_of(_fitted(needed, width)), width - SHORTEST_REASON))
    return line(width, reason, _fitted(hints, room), SURFACE)


def _fitted(hints: Iterable[Hint], width: int) -> list[Span]:
    spans: list[Span] = []
    for keys, word, click in hints:
        hint = [Span(f" {keys} " if keys else " ", "fg:accent bold", click), Span(f"{word} ", "fg:muted", click)]
        if width_of(spans + hint) <= width:
            spans += hint
    return spans
