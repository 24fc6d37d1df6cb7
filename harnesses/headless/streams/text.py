"""Plain text: all of it is the answer, and only the exit status and standard error tell of a failure."""

from harnesses.conversation import TurnEnd
from harnesses.headless.streams.stream import LONGEST_ANSWER, Stream, printable


class Text(Stream):
    def take(self, line: bytes) -> str:
        text = printable(line[-LONGEST_ANSWER:].decode(errors="replace")).removesuffix("\n") + "\n"
        self._answer += text
        if len(self._answer) > 2 * LONGEST_ANSWER:  # Not at every line, which would copy it each time.
            self._answer = self._answer[-LONGEST_ANSWER:]
        return text

    def _finish(self, code: int, stderr: str) -> None:
        self._answer = self._answer[-LONGEST_ANSWER:]
        if code == 0 and self._answer.strip():
            self._ended(TurnEnd(outcome="done"))

    def _complaint(self, stderr: str) -> str:
        return super()._complaint(stderr) or super()._complaint(self._answer)
