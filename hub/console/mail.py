"""What a session's queue comes to at a glance. It reads lengths and first elements, so a long queue costs no more."""

from itertools import islice
from typing import NamedTuple

from hub.console.wording import without_commands
from hub.outbox.post import Post

FOLLOWERS_ASKED = 10  # Of the messages that come after another session, the first few speak for the rest.


class Mail(NamedTuple):
    waiting: int = 0
    troubled: int = 0  # Unconfirmed, failed or expired.
    due: int = 0
    hold: str = ""  # Why the first of those that are due has not gone.
    set_aside: bool = False  # It is paused or parked, and so waits to be released.
    stuck: str = ""  # Why one that comes after another session needs a person.


def mail_of(post: Post, session: str) -> Mail:
    if not (queue := post.ledger.queues.get(session)):
        return Mail()
    standings = map(post.standing, islice(queue.following.values(), FOLLOWERS_ASKED))
    stuck = next((without_commands(why) for state, why in standings if state == "held"), "")
    mail = Mail(queue.waiting, len(queue.troubled), len(queue.due), stuck=stuck)
    if not queue.due:
        return mail
    first = queue.due[0]
    return mail._replace(hold=without_commands(post.standing(first)[1]), set_aside=bool(post.set_aside(first)))
