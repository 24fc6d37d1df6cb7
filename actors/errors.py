"""The few errors that cross an actor's boundary. Any other exception is a bug, and crashes the actor it is in."""


class Refused(Exception):
    """The request was wrong, and the caller must change it. The text names the cause and the remedy."""


class ActorStopped(Exception):
    """The actor stopped or crashed before it answered."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} stopped before it answered")


class NoReply(Exception):
    """The ask timed out. A request still in the mailbox is withdrawn; one that was begun is not undone."""

    def __init__(self, name: str, timeout: float) -> None:
        super().__init__(f"{name} did not answer within {timeout:g} s")


class Killed(Exception):
    """The error of a life that `Supervisor.kill` ended."""


class GaveUp(Exception):
    """A supervisor used up its restart budget, and stopped its children."""
