"""Supervised actors on trio. Knows nothing of terminals or agents."""

from actors.actor import Actor, Down, Ref, Serve
from actors.errors import ActorStopped, GaveUp, Killed, NoReply, Refused
from actors.policy import Budget, Restart, Strategy
from actors.supervisor import Child, Supervisor, run_tree
from actors.wakeup import Wakeup

__all__ = [
    "Actor",
    "ActorStopped",
    "Budget",
    "Child",
    "Down",
    "GaveUp",
    "Killed",
    "NoReply",
    "Ref",
    "Refused",
    "Restart",
    "Serve",
    "Strategy",
    "Supervisor",
    "Wakeup",
    "run_tree",
]
