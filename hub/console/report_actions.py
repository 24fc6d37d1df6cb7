"""The report view's commands."""

from functools import partial

import trio

from actors import Refused
from hub.commands import jobs
from hub.console import running, runs
from hub.console.calls import ConsoleCall
from hub.console.console import Console
from hub.console.declaring import action, declare, open_dialog
from hub.console.diff_actions import show_changes
from hub.console.report_view import ReportView
from hub.jobs.report import Row
from hub.sessions.keeper_link import RUN_PREFIX
from hub.ui.pager import Pager
from hub.ui.prompts import AskText
from hub.worktrees import register

READ_PATIENCE = 1.0
DIFF_STYLES = {"+++": "bold", "---": "bold", "diff ": "bold", "@@": "fg:idle", "+": "fg:working", "-": "fg:error"}


@action("show-report", "prefix T", "sidebar T", "jobs T")
async def show_report(console: Console) -> None:
    """Show the report: what ran, what did not, and what is going to."""
    await console.ask(ReportView(console.call, partial(running.start, console)))


def _view(console: Console) -> ReportView:
    return open_dialog(console, ReportView, "the report")


async def _applying(console: Console, command: str) -> ReportView:
    view = _view(console)
    with trio.move_on_after(READ_PATIENCE):  # The key may have been typed ahead.
        await view.loaded.wait()
    if command not in view.commands:
        raise Refused("That does not apply here")
    return view


async def _run(console: Console, command: str) -> Row:
    run = (await _applying(console, command)).selected_run
    assert run
    return run


def _in_diff(line: str) -> str:
    return next((style for start, style in DIFF_STYLES.items() if line.startswith(start)), "")


async def _read(console: Console, what: str) -> None:
    run, call = await _run(console, f"report-{what}"), ConsoleCall(console)
    if what == "diff" and run["branch"] and await register.owned_by(call.services, owner := RUN_PREFIX + run["id"]):
        await show_changes(console, owner)
        return
    call.as_json = True  # So that the text is returned, and not printed.
    reply = await jobs.logs(call, run["job"], run=run["id"], diff=what == "diff")
    if not reply or not (text := reply.data[what]).strip():
        raise Refused(f"Run {run['id']} of {run['job']} has no {what}")
    title = f"{what.capitalize()} of {run['job']}, run {run['id']}"
    await console.ask(Pager(title, text, _in_diff) if what == "diff" else Pager(title, text, from_end=True))


declare("report-log", "Read this run's log.", partial(_read, what="log"), "report l")
declare("report-diff", "Read what this run changed.", partial(_read, what="diff"), "report d")


@action("report-entry", "report Enter")
async def entry_in_full(console: Console) -> None:
    """Read this entry with its prompt and its result at length."""
    view = await _applying(console, "report-entry")
    entry, run = view.selected, view.selected_run or {}
    assert entry
    longer = {"prompt": run.get("prompt"), "result": run.get("answer"), "changed": "\n".join(run.get("changed") or ())}
    details = {label.upper(): longer.get(label) or text for label, text in entry.details}
    text = "\n\n".join(f"{label}\n{each}" for label, each in details.items())
    title = f"{entry.name} · {entry.state} · {entry.summary}"
    await console.ask(Pager(title, text, lambda line: "fg:muted" * (line in details), width=100))


@action("report-watch", "report w")
async def watch(console: Console) -> None:
    """Watch this run live, in a pane."""
    view, run = _view(console), await _run(console, "report-watch")
    await runs.watch(console, run["job"], run["id"])
    view.close()


@action("report-open", "report o")
async def open_conversation(console: Console) -> None:
    """Open this run's conversation as a session."""
    view, run = _view(console), await _run(console, "report-open")
    await runs.take_over(console, run["job"], run["id"], run["conversation"])
    view.close()


def _timed(console: Console) -> ReportView:
    if (view := _view(console)).only:
        raise Refused("That does not apply here")
    return view


@action("report-turn", "report Tab")
async def turn(console: Console) -> None:
    """Show what is going to fire, or what has happened again."""
    view = _timed(console)
    view.show(ahead=not view.ahead)


declare("report-longer", "Report on a longer period.", lambda console: _timed(console).step_period(1), "report Right")
declare("report-shorter", "Report on a shorter period.", lambda console: _timed(console).step_period(-1), "report Left")


@action("report-period", "report p")
async def period(console: Console) -> None:
    """Type the report's period."""
    view = _timed(console)
    label = "How far ahead, such as 3d" if view.ahead else "Since when, such as 3d, 6pm or 2027-01-02T09:00"
    if typed := await console.ask(AskText("Period", label)):
        view.show(typed)
