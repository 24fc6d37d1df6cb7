"""All the evidence of what a session is doing, weighed each time that some of it changes."""

import math
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import trio

from actors import Wakeup
from harnesses import program_status
from harnesses.catalog import SHELL, is_agent, shipped
from harnesses.definition import compiled
from hub.sessions.agent import Agent
from hub.sessions.box import InputBox
from hub.sessions.draft import ENTER, INTERRUPTS
from hub.sessions.shell import ShellWatch, foreground_of
from hub.sessions.speaker import Speaker
from hub.sessions.status import SETTING_UP, Signal, Status, decide, from_report
from hub.sessions.turns import AT_REST, BUSY, Turns
from hub.store.records import AgentFacts, SessionRecord
from hub.terminal.encode import BRACKETED_PASTE
from hub.terminal.terminal import Terminal
from schedules.times import find_reset, zone_of

STARTS_WITHIN = 15  # An agent that has said nothing by then is `unknown`.
FIRST_PROMPT_WITHIN = 2  # An agent says that it is idle before it turns to the prompt that it was started with.
STEADY = 0.04  # A screen that is half redrawn can look idle.
# And of how it ends. Of the other sources it is known only that a turn has ended, and they may miss a short one.
TELL_OF_EVERY_TURN = ("OSC 7501", "hook", "shell")


class Watch:
    def __init__(self, record: SessionRecord, terminal: Terminal, folder: Path) -> None:
        self.terminal, self.stirred = terminal, Wakeup()
        self.box, self.turns = InputBox(terminal, folder), Turns(record.agent, terminal.screen.starts)
        self.shell: ShellWatch | None = None
        self.agent: Agent | None = None
        self.status = Status("starting")
        self.signals: list[Signal] = []
        self.listeners: list[Callable[[], None]] = []  # Told of each key and each look.
        self.look_again_at = math.inf
        self.setting_up = False  # Its program has yet to be started.
        self.command_line = ""  # The latest that its shell was given, until the session has looked at it.
        self._record, self._known, self._speaker = record, record.agent, Speaker(terminal)
        self._hosted_until, self._emptied = record.agent.hosted_until, record.agent.emptied
        self._looked_idle_at, self._finished, self._looked = math.inf, False, False
        self._reset: tuple[str, float | None] = "", None
        terminal.on_input, terminal.screen.on_status = self._on_input, self.stirred.set

    def set_agent(self, agent: Agent | None) -> None:
        self._known, self.agent = self.facts, agent
        self.box.rules = agent.harness.input if agent else shipped().find(SHELL).input
        self.box.found = bool(agent and self._known.box_found and not self._looked)
        self.turns.ready_since = -math.inf
        if self.stirred.set in self.terminal.listeners:
            self.terminal.listeners.remove(self.stirred.set)
        if agent and (agent.harness.status.screen or agent.harness.status.title or agent.harness.input.box):
            self.terminal.listeners.append(self.stirred.set)
        self.stirred.set()

    @property
    def facts(self) -> AgentFacts:
        agent, known, turns = self.agent, self._known, self.turns
        moved = bool(agent and agent.conversation not in (None, known.conversation))
        return AgentFacts(
            by_hand=agent.run.name if agent and agent.run.by_hand else None,
            conversation=agent.conversation if agent and moved else known.conversation,
            transcript=(agent and agent.transcript) or (None if moved else known.transcript),
            box_found=self.box.found if agent or self._looked else known.box_found,
            spoken_to=turns.spoken_to,
            hosted_until=self._hosted_until,
            setback=turns.setback,
            pause=turns.pause,
            emptied=self._emptied,
        )

    @property
    def at_prompt(self) -> bool:
        return bool(self.shell and self.shell.status.state == "idle")

    @property
    def hosting(self) -> bool:
        """Whether text sent to this shell now is meant for something else. An agent that is not known takes pastes."""
        interactive = (
            self.shell and self.terminal.emulator.mode(BRACKETED_PASTE) and not foreground_of(self.terminal).is_shell
        )
        return self._hosted_until == math.inf or bool(interactive)

    def expect_agent(self) -> None:
        """One has been started in this shell. It may fail before it is ever seen, and leave its prompts behind."""
        self._hosted_until = math.inf

    @property
    def speaker_takes_pastes(self) -> bool:
        return self.terminal.takes_pastes and not (self.terminal.screen.reports and self._speaker.has_gone())

    @property
    def part_is_blocked(self) -> bool:
        return bool(program_status.blocked_part(self.terminal.screen.reports))

    def _on_input(self, data: bytes, by_person: bool) -> None:
        state, at_prompt = self.status.state, self.at_prompt
        if self.shell:
            self.shell.on_input(data)
        for event in self.box.keys_in(data) if by_person else ():
            if event in INTERRUPTS and state in BUSY:
                self.turns.interrupt_pressed()
            if event == ENTER and self.box.draft and state != "blocked":
                self.turns.person_prompted()
                if self.box.rules.forgets and compiled(self.box.rules.forgets).search(self.box.draft.text):
                    self._emptied = self.facts.conversation, time.time()
                if at_prompt:
                    self._hosted_until = min(self._hosted_until, time.time())
                    self.command_line = self.box.draft.text
                self.stirred.set()
            if state != "blocked":
                self.box.take(event)
        self.tell_listeners()

    def look(self) -> Status:
        screen, agent, before = self.terminal.screen, self.agent, self.status
        self.look_again_at, self._looked = math.inf, True
        self.box.try_rules()
        self.box.reports_state = program_status.ROOT in screen.reports
        self.signals = self._gather()
        status = self._steadied(decide(self.signals, starting=self._starting()))
        if self.shell and status.source != "shell" and (agent or self._takes_prompts(status)):
            self._hosted_until = math.inf
        if agent and status.source not in TELL_OF_EVERY_TURN:
            self.turns.prompted(agent.prompted_at)
        if self.turns.advance(status, screen.starts, self._last_word()):
            self._finished = status.source not in TELL_OF_EVERY_TURN and not self.turns.setback
            if agent:
                agent.turned()
            if status.state == "idle" and (self.at_prompt or not self.box.draft.text):
                self.box.doubt()
        if agent and agent.conversation != self._known.conversation:
            if self._known.conversation and agent.harness.transcript and status.state not in BUSY:
                self.turns.spoken_to = False  # If the new conversation is not empty, its transcript will say so.
            self._known = self.facts
        self.status = self._completed(status)
        if self.status != before:
            self.stirred.set()
        return self.status

    def _last_word(self) -> Status | None:
        """How the weaker sources say that the latest turn went."""
        shown = (each.status for each in self.signals if (each.status.source, each.status.state) == ("screen", "error"))
        return next(shown, self.agent.last_word(self.turns.began_at - 1) if self.agent else None)

    def _takes_prompts(self, status: Status) -> bool:
        """Whether a program that reports its state is an agent, and not a build that reports its progress."""
        waits = status.state in ("idle", "blocked") and not status.finished
        return status.source == "OSC 7501" and (waits or self.terminal.emulator.mode(BRACKETED_PASTE))

    def _gather(self) -> list[Signal]:
        screen, shell = self.terminal.screen, self.shell
        if self.setting_up:
            return [Signal(SETTING_UP)]
        if shell and self.at_prompt:  # Whatever else has spoken must have gone.
            return [Signal(shell.status)]
        signals = []
        if report := program_status.deciding(screen.reports):
            said = from_report(report, program_status.blocked_part(screen.reports))
            if not (self._speaker.has_gone() and said.state in AT_REST):
                signals.append(Signal(said, screen.reported_at))
            elif not shell:
                return [Signal(Status("unknown", "the program that last reported has gone"))]
        if self.agent:
            readable = self.terminal.ready and not screen.held_until()
            self._look_again_in(math.inf if readable else STEADY)
            return signals + self.agent.signals(screen if readable else None)
        return [*signals, Signal(shell.status)] if shell else signals

    def _starting(self) -> bool:
        began = self.agent.run.began if self.agent else self._record.launched
        left = began + STARTS_WITHIN - time.time() if self.agent or is_agent(self._record.harness) else 0
        if starting := left > 0 and self.turns.ready_since == -math.inf:
            self._look_again_in(left)
        return starting

    def _steadied(self, status: Status) -> Status:
        about_to_work = self._record.prompted and not self.turns.spoken_to and not self.terminal.screen.starts
        steady = FIRST_PROMPT_WITHIN if about_to_work else STEADY if status.source == "screen" else 0
        if status.state != "idle" or self.status.state == "idle" or not steady:
            self._looked_idle_at = math.inf
            return status
        self._looked_idle_at = min(self._looked_idle_at, now := time.monotonic())
        if now >= self._looked_idle_at + steady:
            return status
        self._look_again_in(self._looked_idle_at + steady - now)
        return self.status

    def _completed(self, status: Status) -> Status:
        if status.state == "idle" and self._finished:
            return status._replace(finished=True)
        if status.state != "limited":
            self._reset = "", None
        elif status.resets is None:
            return status._replace(resets=self._reset_in(status))
        return status

    def _reset_in(self, status: Status) -> float | None:
        """Worked out once for each wording: once it has passed, "3pm" would mean tomorrow."""
        if status.detail != self._reset[0] and self.agent:
            told_at = min((each.at for each in self.signals if each.status.detail == status.detail), default=math.inf)
            age = time.monotonic() - told_at if math.isfinite(told_at) else 0
            try:
                found = find_reset(
                    status.detail, datetime.fromtimestamp(time.time() - age, zone_of(self.agent.run.env))
                )
            except ValueError:  # Its TZ is nonsense.
                found = None
            self._reset = status.detail, found.timestamp() if found else None
        return self._reset[1]

    def _look_again_in(self, seconds: float) -> None:
        self.look_again_at = min(self.look_again_at, trio.current_time() + seconds)

    def tell_listeners(self) -> None:
        for listener in self.listeners:
            listener()
