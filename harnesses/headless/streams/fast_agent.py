"""fast-agent prints only its answer. The conversation and the usage are in the transcript that ends with that."""

from harnesses.conversation import Answer, Prompt, Usage
from harnesses.headless.streams.stream import printable, provider_failure
from harnesses.headless.streams.text import Text
from harnesses.transcripts import conversations

LOOKED_AT = 5  # Of the newest conversations. Other runs in the folder may have ended since this one did.
_GAVE_UP = "I hit an internal error while calling the model: "  # In place of an answer, once its retries are spent.


class FastAgent(Text):
    def _finish(self, code: int, stderr: str) -> None:
        super()._finish(code, stderr)
        if code and _GAVE_UP in self._answer:
            self._answer, _, words = self._answer.rpartition(_GAVE_UP)
            self._ended(provider_failure(words))
        if code or not self._end:  # It writes nothing down of a turn that fails.
            return
        for listing in conversations("fast-agent", self._known.env, self._known.cwd, LOOKED_AT):
            answer = ""
            for item in self._transcript("fast-agent", listing.conversation.id):
                match item:
                    case Prompt():
                        self._usage = {}
                    case Answer():
                        answer = printable(item.text)
                    case Usage():
                        self._spent(item)
            if answer.strip() and self._answer.split() == answer.split():
                self._conversation = listing.conversation.id
                return
        self._usage = {}
