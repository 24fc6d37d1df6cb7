"""What follows from a session's changes of state: how its turns end, and when its queue must pause."""

import math
import time

from hub.sessions.status import Status
from hub.store.records import AgentFacts, Pause

BUSY, AT_REST = ("working", "blocked"), ("idle", "error")
INTERRUPT_TAKES = 5  # A turn that ends this soon after Escape or Ctrl+C, and does not say that it is done, was cut off.
INTERRUPTED = "it was interrupted"


class Turns:
    def __init__(self, facts: AgentFacts, starts: int) -> None:
        self.setback, self.pause, self.spoken_to = facts.setback, facts.pause, facts.spoken_to
        self.begun, self._setback_at = 0, time.time()
        self.began_at = self.ended_at = self.ready_since = -math.inf
        self._state, self._starts, self._interrupt_at = "", starts, -math.inf

    @property
    def began_on_the_clock(self) -> float:
        return time.time() - (time.monotonic() - self.began_at)

    def interrupt_pressed(self) -> None:
        self._interrupt_at = time.monotonic()

    def person_prompted(self) -> None:
        self.pause = None

    def prompted(self, at: float) -> None:
        """The agent took a prompt at this Unix time. Its turn may have been too short to show in a title."""
        if at > self._setback_at:
            self.setback = ""

    def advance(self, status: Status, starts: int, last_word: Status | None) -> bool:
        """Say whether a turn began or ended. `starts` counts those that may have come and gone between two looks."""
        now, before, state = time.monotonic(), self._state, status.state
        began = starts != self._starts or (state == "working" and before not in BUSY)
        ended = state not in BUSY and state != "unknown" and (began or before in BUSY)
        if began:
            self.begun, self.began_at, self.setback, self.spoken_to = self.begun + 1, now, "", True
            self._interrupt_at = -math.inf
        if ended:
            self.ended_at = now
        if state in AT_REST and self.ready_since == -math.inf:
            self.ready_since = now
        told = None if began and not ended else last_word
        if state in AT_REST and not self.setback and (why := self._setback(status, told, ended)):
            self._setback_at = time.time()
            self.setback, self.pause = why, Pause(why, self._setback_at, self._setback_at)
        elif state == "limited" and self.setback and now < self.ended_at + INTERRUPT_TAKES:
            self.setback, self.pause = "", None  # What was reported as an error has turned out to be a limit.
        self._state, self._starts = before if state == "unknown" else state, starts
        return began or ended

    def _setback(self, status: Status, told: Status | None, ended: bool) -> str:
        if failed := next((each for each in (status, told) if each and each.state == "error"), None):
            return f"it hit an error{f' ({failed.detail})' if failed.detail else ''}"
        by_key = ended and not status.finished and time.monotonic() < self._interrupt_at + INTERRUPT_TAKES
        return INTERRUPTED if by_key or (told and told.interrupted) else ""
