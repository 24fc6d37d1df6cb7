import pytest
import trio

from actors import ActorStopped, Budget, NoReply, Refused, Restart, Wakeup


async def test_messages_run_one_at_a_time_in_order(rig, autojump_clock):
    async with rig.tree(rig.child("a")):
        await rig.refs["a"].tell(rig.Scripted.add, 1, 5)
        assert await rig.refs["a"].ask(rig.Scripted.add, 10) == 11


async def test_a_refusal_reaches_the_caller_and_the_actor_lives(rig, autojump_clock):
    async with rig.tree(rig.child("a")):
        await rig.refs["a"].tell(rig.Scripted.add, 1)
        with pytest.raises(Refused):
            await rig.refs["a"].ask(rig.Scripted.refuse)
        assert await rig.refs["a"].ask(rig.Scripted.add, 1) == 2


async def test_a_crash_costs_one_message_and_the_state(rig, autojump_clock):
    async with rig.tree(rig.child("a")):
        ref = rig.refs["a"]
        await ref.tell(rig.Scripted.add, 5, 1)
        await ref.tell(rig.Scripted.crash)
        assert await ref.ask(rig.Scripted.add, 1) == 1
        with pytest.raises(ActorStopped):
            await ref.ask(rig.Scripted.crash)


async def test_every_waiting_ask_hears_that_the_actor_stopped(rig, autojump_clock):
    heard = []

    async def ask():
        with pytest.raises(ActorStopped):
            await rig.refs["a"].ask(rig.Scripted.add, 1, 20)
        heard.append(trio.current_time())

    async with trio.open_nursery() as callers, rig.tree(rig.child("a", capacity=2)):
        for _ in range(5):  # One is being handled, two are queued, and two wait for room.
            callers.start_soon(ask)
        await trio.sleep(1)
    assert heard == [1] * 5
    with pytest.raises(ActorStopped):
        await rig.refs["a"].tell(rig.Scripted.add, 1)


async def test_a_timeout_withdraws_a_queued_request_but_does_not_undo_a_begun_one(rig, autojump_clock):
    async with rig.tree(rig.child("a")):
        for amount in (1, 100):
            with pytest.raises(NoReply):
                await rig.refs["a"].ask(rig.Scripted.add, amount, 10, timeout=2)
        assert await rig.refs["a"].ask(rig.Scripted.add, 0) == 1


async def test_a_full_mailbox_makes_senders_wait(rig, autojump_clock):
    async with rig.tree(rig.child("a", capacity=2)):
        for _ in range(4):
            await rig.refs["a"].tell(rig.Scripted.add, 1, 10)
        assert (trio.current_time(), rig.refs["a"].depth) == (10, 2)


async def test_asking_oneself_fails_at_once(rig, autojump_clock):
    async with rig.tree(rig.child("a", Restart.TEMPORARY)):
        await rig.refs["a"].tell(rig.Scripted.ask_self)
        assert isinstance((await rig.refs["a"].monitor()).error, RuntimeError)
        assert trio.current_time() == 0


async def test_a_monitor_learns_the_cause_and_whether_the_actor_returns(rig, autojump_clock):
    async with rig.tree(rig.child("a", budget=Budget(limit=1))):
        ref, seen = rig.refs["a"], []
        for _ in range(2):
            await ref.tell(rig.Scripted.add, 0, 1)
            await ref.tell(rig.Scripted.crash)
            down = await ref.monitor()
            seen.append((type(down.error), down.restarting))
        assert seen == [(ZeroDivisionError, True), (ZeroDivisionError, False)]
        assert await ref.monitor() == down


async def test_wakeups_merge(autojump_clock):
    wakeup = Wakeup()
    wakeup.set()
    wakeup.set()
    await wakeup.wait()
    with pytest.raises(trio.TooSlowError), trio.fail_after(1):
        await wakeup.wait()
