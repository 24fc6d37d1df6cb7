"""OTP's supervisor matrix, on the mock clock."""

import pytest
import trio

from actors import Budget, Child, GaveUp, Killed, Ref, Refused, Restart, Strategy, Supervisor

ORDERED = [Strategy.ONE_FOR_ONE, Strategy.REST_FOR_ONE, Strategy.ONE_FOR_ALL]


@pytest.mark.parametrize(
    ("restart", "action", "diary"),
    [
        (Restart.PERMANENT, "finish", "-a +a"),
        (Restart.PERMANENT, "crash", "-a +a"),
        (Restart.TRANSIENT, "finish", "-a"),
        (Restart.TRANSIENT, "crash", "-a +a"),
        (Restart.TEMPORARY, "finish", "-a"),
        (Restart.TEMPORARY, "crash", "-a"),
    ],
)
async def test_restart_type_by_exit_reason(rig, autojump_clock, restart, action, diary):
    async with rig.tree(rig.child("a", restart)):
        assert await rig.do("a", action) == diary
        assert rig.refs["a"].state == ("running" if "+" in diary else "stopped")


@pytest.mark.parametrize("restart", Restart)
async def test_a_child_that_is_shut_down_stays_down(rig, autojump_clock, restart):
    async with rig.tree(rig.child("a", restart)):
        await rig.root.ask(Supervisor.remove, rig.refs["a"])
        await trio.sleep(10)
        assert (rig.diary, list(rig.root.children)) == (["+a", "-a"], [])


@pytest.mark.parametrize(
    ("strategy", "diary"),
    [
        (Strategy.ONE_FOR_ONE, "-b +b"),
        (Strategy.POOL, "-b +b"),
        (Strategy.REST_FOR_ONE, "-b -d -c +b +c +d"),
        (Strategy.ONE_FOR_ALL, "-b -d -c -a +a +b +c +d"),
    ],
)
async def test_each_strategy_restarts_its_group_in_order(rig, autojump_clock, strategy, diary):
    async with rig.tree(*map(rig.child, "abcd"), strategy=strategy):
        await trio.sleep(1)
        assert await rig.do("b", "crash") == diary


@pytest.mark.parametrize("strategy", ORDERED)
async def test_each_strategy_escalates_past_its_budget(rig, autojump_clock, strategy):
    with pytest.RaisesGroup(GaveUp, flatten_subgroups=True):
        async with rig.tree(*map(rig.child, "abc"), strategy=strategy, budget=Budget(limit=2)):
            for _ in range(3):
                await rig.do("b", "crash", then=1)
    assert rig.diary[-3:] == ["-b", "-c", "-a"]
    assert rig.refs["b"].restarts == 2


async def test_old_restarts_leave_the_budget(rig, autojump_clock):
    async with rig.tree(rig.child("a"), budget=Budget(limit=1, period=5)):
        for _ in range(5):
            assert await rig.do("a", "crash", then=6) == "-a +a"


async def test_children_start_in_order_and_stop_in_reverse(rig, autojump_clock):
    rig.start_takes, rig.stop_takes = {"a": 3, "b": 2}, {"c": 3, "b": 2}
    async with rig.tree(*map(rig.child, "abc")):
        pass
    assert rig.diary == ["+a", "+b", "+c", "-c", "-b", "-a"]


async def test_a_failed_first_start_stops_those_already_started(rig, autojump_clock):
    rig.failed_starts = {"c": 1}
    with pytest.RaisesGroup(OSError, flatten_subgroups=True):
        async with rig.tree(*map(rig.child, "abcd")):
            pass
    assert rig.diary == ["+a", "+b", "-b", "-a"]


async def test_restarts_back_off_up_to_a_ceiling(rig, autojump_clock):
    async with rig.tree(rig.child("a"), budget=Budget(limit=9, period=100, backoff=1, longest_wait=4)):
        rig.failed_starts = {"a": 4}
        assert await rig.do("a", "crash", then=50) == "-a +a"
        assert rig.times[-1] == 0 + 1 + 2 + 4 + 4


@pytest.mark.parametrize(
    ("strategy", "diary"),
    [(Strategy.REST_FOR_ONE, "-a -c -b +a +b +c"), (Strategy.ONE_FOR_ALL, "-a -c -b +a -a +a +b +c")],
)
async def test_a_sibling_that_fails_to_start_holds_back_those_after_it(rig, autojump_clock, strategy, diary):
    async with rig.tree(*map(rig.child, "abc"), strategy=strategy):
        rig.failed_starts = {"b": 1}
        assert await rig.do("a", "crash") == diary


async def test_a_sibling_that_crashes_while_stopping_costs_no_second_restart(rig, autojump_clock):
    async with rig.tree(*map(rig.child, "ab"), strategy=Strategy.ONE_FOR_ALL, budget=Budget(limit=1)):
        rig.crash_on_stop = {"b"}
        assert await rig.do("a", "crash") == "-a -b +a +b"


async def test_a_temporary_bystander_is_forgotten_and_a_transient_one_returns(rig, autojump_clock):
    children = rig.child("a"), rig.child("b", Restart.TEMPORARY), rig.child("c", Restart.TRANSIENT)
    async with rig.tree(*children, strategy=Strategy.ONE_FOR_ALL):
        assert await rig.do("a", "crash") == "-a -c -b +a +c"
        assert [ref.name for ref in rig.root.children] == ["a", "c"]


async def test_a_supervisor_answers_and_stops_during_a_restart_loop(rig, autojump_clock):
    async with rig.tree(rig.child("a"), budget=Budget(backoff=100, longest_wait=100)):
        rig.failed_starts = {"a": 99}
        await rig.do("a", "crash", then=1)
        await rig.root.ask(Supervisor.add, rig.child("b"))
        assert rig.refs["a"].state == "restarting"
    assert (trio.current_time(), rig.refs["a"].state) == (1, "stopped")


async def test_a_child_that_overstays_its_grace_does_not_hold_up_the_next(rig, autojump_clock):
    rig.stop_takes = {"b": 60}
    async with rig.tree(rig.child("a"), rig.child("b", grace=2)):
        pass
    assert list(zip(rig.diary, rig.times, strict=True))[2:] == [("-a", 2), ("-b", 60)]


async def test_a_child_with_its_own_budget_is_given_up_alone(rig, autojump_clock):
    bad, good = rig.child("bad", budget=Budget(limit=2)), rig.child("good")
    async with rig.tree(bad, good, strategy=Strategy.POOL, budget=Budget(limit=0)):
        for _ in range(3):
            await rig.do("bad", "crash", then=1)
        assert (bad.ref.state, good.ref.state, good.ref.restarts) == ("stopped", "running", 0)


async def test_a_supervisor_that_gave_up_is_restarted_by_its_own(rig, autojump_clock):
    inner, leaf = Ref("inner"), rig.child("leaf")
    async with rig.tree(Child(inner, lambda: Supervisor(inner, leaf, budget=Budget(limit=0)))):
        assert await rig.do("leaf", "crash") == "-leaf +leaf"
        assert (inner.restarts, await leaf.ref.ask(rig.Scripted.add, 1)) == (1, 1)


async def test_a_pool_takes_many_temporary_children_and_stops_them_together(rig, autojump_clock):
    names = [str(number) for number in range(500)]
    async with rig.tree(strategy=Strategy.POOL):
        for name in names:
            await rig.root.ask(Supervisor.add, rig.child(name, Restart.TEMPORARY))
        for name in names[:400]:
            await rig.refs[name].tell(rig.Scripted.finish)
        await trio.sleep(1)
        assert [ref.name for ref in rig.root.children] == names[400:]
        rig.stop_takes = dict.fromkeys(names, 2)
    assert trio.current_time() == 3


async def test_invalid_specifications_are_refused(rig, autojump_clock):
    with pytest.raises(ValueError, match="share a name"):
        Supervisor(rig.root, rig.child("a"), rig.child("a"))
    with pytest.raises(ValueError, match="positive period"):
        Budget(period=0)
    async with rig.tree(rig.child("a")):
        with pytest.raises(Refused):
            await rig.root.ask(Supervisor.add, rig.child("a"))


@pytest.mark.parametrize(
    ("restart", "diary"),
    [(Restart.PERMANENT, "+a -a +a"), (Restart.TRANSIENT, "+a -a +a"), (Restart.TEMPORARY, "+a -a")],
)
async def test_a_kill_counts_as_a_crash(rig, autojump_clock, restart, diary):
    async with rig.tree(rig.child("a", restart)):
        await rig.root.ask(Supervisor.kill, rig.refs["a"])
        await trio.sleep(10)
        assert " ".join(rig.diary) == diary
        assert isinstance(rig.refs["a"].last_down.error, Killed)


async def test_a_killed_child_goes_down_before_those_that_restart_with_it(rig, autojump_clock):
    async with rig.tree(*map(rig.child, "abc"), strategy=Strategy.REST_FOR_ONE):
        await rig.root.ask(Supervisor.kill, rig.refs["b"])
        await trio.sleep(10)
        assert rig.diary[3:] == ["-b", "-c", "+b", "+c"]


async def test_kills_use_up_the_budget_and_a_child_that_is_down_cannot_be_killed(rig, autojump_clock):
    child = rig.child("a", Restart.TRANSIENT, budget=Budget(limit=1))
    async with rig.tree(child, strategy=Strategy.POOL):
        for _ in range(2):
            await rig.root.ask(Supervisor.kill, child.ref)
            await trio.sleep(1)
        assert (child.ref.state, child.ref.restarts) == ("stopped", 1)
        with pytest.raises(Refused, match="no running child"):
            await rig.root.ask(Supervisor.kill, child.ref)


async def test_a_kill_waits_out_the_grace_only_once(rig, autojump_clock):
    rig.stop_takes = {"a": 60}
    async with rig.tree(rig.child("a", grace=2)):
        await rig.root.ask(Supervisor.kill, rig.refs["a"])
        assert trio.current_time() == 2


async def test_a_child_removed_while_it_waits_to_restart_stays_down_and_frees_its_name(rig, autojump_clock):
    async with rig.tree(rig.child("a"), strategy=Strategy.POOL, budget=Budget(backoff=5)):
        await rig.do("a", "crash", then=1)
        await rig.do("a", "crash", then=1)
        await rig.root.ask(Supervisor.remove, removed := rig.refs["a"])
        await rig.root.ask(Supervisor.add, rig.child("a"))
        await trio.sleep(10)
        assert (removed.state, list(rig.root.children)) == ("stopped", [rig.refs["a"]])


async def test_more_children_than_the_mailbox_holds_crash_at_once_and_all_return(rig, autojump_clock, caplog):
    names = [str(number) for number in range(3 * rig.root.capacity)]
    children = [rig.child(name, Restart.TRANSIENT, budget=Budget()) for name in names]
    async with rig.tree(*children, strategy=Strategy.POOL):
        await trio.sleep(1)
        async with trio.open_nursery() as crashes:
            for child in children:
                crashes.start_soon(child.ref.tell, rig.Scripted.crash)
        await trio.sleep(1)
        assert [(ref.name, ref.state, ref.restarts) for ref in rig.root.children] == [
            (name, "running", 1) for name in names
        ]
    assert len(caplog.records) == len(names)
