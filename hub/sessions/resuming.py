"""How a session's record ends and comes back, and which conversation its agent then starts in."""

import math
import os
import time
import uuid
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from actors import Refused
from harnesses.catalog import is_agent
from harnesses.definition import Harness
from harnesses.launch import Opening, picks_conversation
from harnesses.shells import is_interactive_shell
from harnesses.transcripts import Clues, locate, open_reader
from hub.store.records import Pause, SessionRecord


def opening_for(
    record: SessionRecord, harness: Harness, env: Mapping[str, str], others: Iterable[SessionRecord]
) -> Opening | None:
    """It looks at the disk. `others` are the sessions that are running."""
    launch, facts = harness.launch, record.agent
    fresh = f"`roost resume {record.name} --fresh` starts it with a new one"
    if facts.conversation:
        found = harness.transcript and locate(harness.transcript, Clues(env, record.cwd, known=facts.conversation))
        if harness.transcript and found and not facts.spoken_to and not facts.transcript:
            found = found if open_reader(harness.transcript, found).read() else None  # An empty one cannot be resumed.
        kept = found or (facts.transcript and os.path.exists(facts.transcript.path))
        if not kept and not record.resumed and harness.transcript not in (None, "roost"):
            raise Refused(f"{record.harness} has no conversation {facts.conversation} here; see `roost resume`")
        if user := next((other for other in others if other.agent.conversation == facts.conversation), None):
            raise Refused(f"that conversation is open in {user.name}; close that first")
        if facts.transcript and not kept:
            raise Refused(f"its conversation is gone: there is no {facts.transcript.path}; {fresh}")
        if (kept or facts.spoken_to) and launch.resume:
            return Opening("resume", facts.conversation)
    if facts.spoken_to:
        if not launch.latest:
            raise Refused(f"{record.harness} did not say which conversation it was in, or cannot resume one; {fresh}")
        if rival := next(
            (other for other in others if (other.harness, other.cwd) == (record.harness, record.cwd)), None
        ):
            raise Refused(f"its conversation is not known, and the folder's latest may be {rival.name}'s; {fresh}")
        return Opening("latest")
    if picks_conversation(launch, record.arguments):
        return None
    return Opening("begin", str(uuid.uuid4())) if launch.begin else None


def opened(record: SessionRecord, opening: Opening | None) -> SessionRecord:
    if opening and opening.how == "resume":
        return record
    conversation = opening.conversation or None if opening else None
    return replace(record, agent=replace(record.agent, conversation=conversation, transcript=None))


def cut_off(record: SessionRecord, why: str) -> SessionRecord:
    """A shell can be started again, and an agent resumed. A command must not be run twice."""
    returns = is_agent(record.harness) or is_interactive_shell(record.harness, record.arguments)
    return replace(record, phase="interrupted" if returns else "closed", note=why)


def closed(record: SessionRecord) -> SessionRecord:
    parked = Pause("parked since the session was closed", time.time(), math.inf)
    return replace(record, phase="closed", note=record.note if record.phase == "ended" else "closed", parked=parked)


def revived(record: SessionRecord, name: str) -> SessionRecord:
    """What falls due from now on is not parked."""
    now = time.time()
    parked = record.parked and replace(record.parked, due_before=min(record.parked.due_before, now))
    facts = replace(record.agent, by_hand=None, box_found=False, setback="")
    return replace(
        record, name=name, phase="running", note="", code=None, left=False, resumed=now, parked=parked, agent=facts
    )
