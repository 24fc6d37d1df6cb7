from hub.sessions.status import Status
from hub.sessions.turns import INTERRUPTED, Turns
from hub.store.records import AgentFacts

IDLE, WORKING, DONE = Status("idle"), Status("working"), Status("idle", finished=True)


def through(turns, *statuses, told=None):
    for status in statuses:
        turns.advance(status, 0, told)
    return turns


def test_an_interrupt_is_that_turns_alone_and_its_pause_outlasts_the_next():
    turns = through(Turns(AgentFacts(), 0), IDLE, WORKING)
    turns.interrupt_pressed()
    pause = through(turns, IDLE).pause
    assert turns.setback == pause.why == INTERRUPTED
    assert (through(turns, WORKING, IDLE).setback, turns.pause) == ("", pause)


def test_an_escape_that_the_turn_outlived_is_no_interrupt():
    turns = through(Turns(AgentFacts(), 0), WORKING)
    turns.interrupt_pressed()
    assert through(turns, DONE).pause is None


def test_an_error_that_only_the_transcript_tells_of_pauses_too():
    turns = through(Turns(AgentFacts(), 0), WORKING, IDLE)
    assert through(turns, IDLE, told=Status("error", "no disk")).pause.why == "it hit an error (no disk)"


def test_an_error_that_turns_out_to_be_a_limit_pauses_nothing():
    assert through(Turns(AgentFacts(), 0), WORKING, Status("error"), Status("limited")).pause is None


def test_a_turn_that_came_and_went_between_two_looks_counts():
    turns = through(Turns(AgentFacts(), 0), IDLE)
    assert turns.advance(DONE, 1, None)
    assert (turns.begun, turns.ended_at) == (1, turns.began_at)


def test_a_prompt_whose_turn_never_showed_ends_a_setback_and_an_older_one_does_not():
    turns = through(Turns(AgentFacts(), 0), WORKING, Status("error"), IDLE)
    turns.prompted(turns.pause.made_before - 1)
    assert turns.setback
    turns.prompted(turns.pause.made_before + 1)
    assert not turns.setback
