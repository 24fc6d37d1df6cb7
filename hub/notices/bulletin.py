"""How several notices become one title and one body."""

from collections.abc import Sequence
from typing import NamedTuple

from hub.notices.pacing import Told
from hub.text import plain, shortened

LINES = 6
LONGEST_DETAIL = 200


class Bulletin(NamedTuple):
    title: str
    body: str
    trouble: bool


def bulletin(news: Sequence[Told]) -> Bulletin:
    headlines = [notice.headline + f" ({times:,} times)" * (times > 1) for notice, times, _ in news[:LINES]]
    lead = news[0].notice
    lines = [brief(lead.detail), *headlines[1:], f"and {len(news) - LINES:,} more" * (len(news) > LINES)]
    title = headlines[0] + f" (+{len(news) - 1:,} more)" * (len(news) > 1)
    return Bulletin(title, "\n".join(filter(None, lines)), lead.trouble)


def brief(text: str) -> str:
    line = plain(" ".join(text[: 10 * LONGEST_DETAIL].split()))
    return shortened(line, LONGEST_DETAIL)
