"""The automation tab's commands, and those of the job form."""

from functools import partial

from actors import Refused
from hub.commands import jobs
from hub.console import running, runs
from hub.console.calls import ConsoleCall
from hub.console.console import Console
from hub.console.declaring import action, declare, open_dialog
from hub.console.job_form import JobForm
from hub.console.new_session import Agents
from hub.console.report_view import ReportView
from hub.console.starting import show_saved, start_from_dialog
from hub.console.wording import without_commands
from hub.store.jobs import JobRecord, RunRecord
from hub.ui.prompts import Choice, Confirm, Picker

PAGE = 10


@action("show-jobs", "prefix j", "sidebar Tab")
async def show_jobs(console: Console) -> None:
    """Show the automation tab: the jobs that run by the clock or when files change."""
    console.show_job(None)


@action("show-sessions", "jobs Tab", "jobs Escape")
async def show_sessions(console: Console) -> None:
    """Go back to the sessions tab."""
    console.view.on_jobs = False


@action("new-job", "prefix J", "sidebar J", "jobs n")
async def new_job(console: Console) -> None:
    """Add a job."""
    if key := await start_from_dialog(console, background=True):
        console.view.go_to(key)


@action("next-wrong-job", "prefix A", "sidebar A", "jobs a")
async def next_wrong(console: Console) -> None:
    """Go to the next job that has failed or is in trouble."""
    here = console.jobs.record if console.view.on_jobs else None
    if not (wrong := sorted(console.jobs.wrong, key=lambda each: (bool(here and each.name <= here.name), each.name))):
        console.say("No job has gone wrong")
        return
    console.show_job(wrong[0].id)


@action("find-job", "jobs /")
async def find(console: Console) -> None:
    """Find a job by its name or its state."""
    choices = [Choice(each.id, each.name, console.call.office.state_of(each)[0]) for each in console.jobs.records]
    if key := await console.ask(Picker("Jobs", choices)):
        console.show_job(key)


def _step(console: Console, by: int) -> None:
    console.jobs.step(by)


declare("job-next", "Choose the next job.", partial(_step, by=1), "jobs Down", "jobs j")
declare("job-previous", "Choose the previous job.", partial(_step, by=-1), "jobs Up", "jobs k")
declare("job-page-down", f"Go down {PAGE} jobs.", partial(_step, by=PAGE), "jobs PageDown")
declare("job-page-up", f"Go up {PAGE} jobs.", partial(_step, by=-PAGE), "jobs PageUp")
declare("job-first", "Choose the first job.", partial(_step, by=-(1 << 30)), "jobs Home")
declare("job-last", "Choose the last job.", partial(_step, by=1 << 30), "jobs End")


# The chosen job


def _chosen(console: Console) -> JobRecord:
    if not console.view.on_jobs or not (record := console.jobs.record):
        raise Refused("Choose a job in the automation tab first")
    return record


def _latest(console: Console) -> RunRecord:
    record = _chosen(console)
    if not (run := console.jobs.latest):
        raise Refused(f"{record.name} has not run yet")
    return run


@action("job-run", "jobs r")
async def run_now(console: Console) -> None:
    """Run this job now, even if it is paused."""
    if reply := await jobs.run(ConsoleCall(console), _chosen(console).id):
        console.say(without_commands(str(reply.text)))


@action("job-stop", "jobs s")
async def stop(console: Console) -> None:
    """End this job's run, with every process that it started."""
    record = _chosen(console)
    reply = await jobs.stop(ConsoleCall(console), record.name)
    console.say(str(reply.text) or f"Stopped the run of {record.name}")


@action("job-pause", "jobs p")
async def pause(console: Console) -> None:
    """Pause this job, or resume it."""
    record = _chosen(console)
    if trouble := (await (jobs.resume if record.paused else jobs.pause)(ConsoleCall(console), record.id)).text:
        raise Refused(str(trouble))


@action("job-edit", "jobs e")
async def edit(console: Console) -> None:
    """Change this job."""
    record, call = _chosen(console), console.call
    agents = Agents(call, record.job.cwd, await call.services.catalog(record.job.cwd))
    if reply := await console.ask(JobForm(call, record.job.cwd, agents, partial(running.start, console), record)):
        await show_saved(console, reply, "Changed")


@action("job-remove", "jobs x", "jobs Delete")
async def remove(console: Console) -> None:
    """Remove this job."""
    record = _chosen(console)
    ends = " This ends its run." * bool(console.call.office.active_of(record.id))
    if await console.ask(Confirm("Remove", f"Remove {record.name}?{ends} Its past runs stay in the report.")):
        await jobs.remove(ConsoleCall(console), record.id)
        console.say(f"Removed {record.name}")


@action("job-runs", "jobs Enter")
async def show_runs(console: Console, run: str | None = None) -> None:
    """List this job's runs."""
    await console.ask(ReportView(console.call, partial(running.start, console), _chosen(console), run))


@action("job-watch", "jobs w")
async def watch(console: Console) -> None:
    """Watch this job's latest run in a pane."""
    record = _chosen(console)
    if record.job.to and record.session in {entry.id for entry in console.view.entries}:
        console.view.go_to(record.session or "")
    else:
        await runs.watch(console, record.name, _latest(console).id)


@action("job-open", "jobs o")
async def open_conversation(console: Console) -> None:
    """Open the conversation of this job's latest run as a session."""
    run = _latest(console)
    await runs.take_over(console, run.name, run.id, run.conversation)


# In the job form


def _form(console: Console) -> JobForm:
    return open_dialog(console, JobForm, "the job form")


@action("form-save", "form Enter")
async def save(console: Console) -> None:
    """Add the job, or save its changes."""
    if not (form := _form(console)).take_highlighted():
        await form.save(ConsoleCall(console))


@action("form-more", "form C-o")
async def more(console: Console) -> None:
    """Show or hide a job's lesser options."""
    form = _form(console)
    form.show_more(more=not form.more)


declare(
    "form-newline",
    "Start a new line in the prompt.",
    lambda console: _form(console).paste("\n"),
    "form C-j",
    "form M-Enter",
)
