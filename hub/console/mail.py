"""What a session's queue comes to at a glance. It reads lengths and first elements, so a long queue costs no more."""

from typing import NamedTuple

from hub.console.wording import without_commands
from hub.outbox.post import Post


class Mail(NamedTuple):
    waiting: int = 0
    troubled: int = 0  # Unconfirmed, failed or expired.
    due: int = 0
    hold: str = ""  # Why the first of those that are due has not gone.
    set_aside: bool = False  # It is paused or parked, and so waits to be released.


def mail_of(post: Post, session: str) -> Mail:
    if not (queue := post.ledger.queues.get(session)):
        return Mail()
    mail = Mail(queue.waiting, len(queue.troubled), len(queue.due))
    if not queue.due:
        return mail
    first = queue.due[0]
    return mail._replace(hold=without_commands(post.standing(first)[1]), set_aside=bool(post.set_aside(first)))
