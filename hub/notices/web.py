"""Webhooks and ntfy. Their addresses are secrets, so no error and no log line holds one."""

import html
import logging
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import trio

from actors import Ref, Refused
from hub.masking import masked, secrets_in
from hub.notices.bulletin import brief, bulletin
from hub.notices.news import Notice
from hub.notices.pacing import Told
from hub.sessions.keeper_link import KeeperLink

if TYPE_CHECKING:
    import httpx

MOST_LISTED = 100


async def sessions_secrets(keeper: Ref[KeeperLink]) -> set[str]:
    """Jobs' are not needed, since a run's words are rid of them as it writes them."""
    envs = [program.env for program in (await keeper.ask(KeeperLink.programs)).values()]
    return await trio.to_thread.run_sync(lambda: {value for env in envs for value in secrets_in(env)})


def fit_to_leave(news: Sequence[Told], known: Collection[str], details: bool) -> list[Told]:
    """Masking is slow, so call this on a thread."""

    def fit(notice: Notice) -> Notice:
        detail = masked(notice.detail, known) if details else ""
        return notice._replace(headline=masked(notice.headline, known), detail=detail)

    # Those past the list are only counted.
    return [
        told._replace(notice=fit(told.notice) if number < MOST_LISTED else Notice(""))
        for number, told in enumerate(news)
    ]


async def post_webhook(address: str, news: Sequence[Told]) -> None:
    title, body, trouble = bulletin(news)
    listed = [
        {"headline": notice.headline, "detail": brief(notice.detail), "times": times, "trouble": notice.trouble}
        for notice, times, _ in news[:MOST_LISTED]
    ]
    text = html.escape(f"{title}\n{body}".strip(), quote=False)  # For Slack, to which <...> is a link or a mention.
    await _post(address, {}, json={"title": title, "body": body, "text": text, "trouble": trouble, "notices": listed})


async def post_ntfy(address: str, news: Sequence[Told]) -> None:
    title, body, trouble = bulletin(news)
    # The title goes in the query because a header cannot hold every name. ntfy has a word of its own for no body.
    query = {"title": title if body else "Roost", "priority": "high" if trouble else "default"}
    await _post(address, query, content=body or title)


async def _post(address: str, query: dict[str, str], **payload: Any) -> None:
    async with await trio.to_thread.run_sync(_client) as client:
        request = client.build_request("POST", address, **payload)
        if query:
            request.url = request.url.copy_merge_params(query)
        response = await client.send(request, stream=True)  # The body is never read, so it may be of any size.
        await response.aclose()
    if not response.is_success:
        raise Refused(f"the server answered {response.status_code}")


def _client() -> "httpx.AsyncClient":
    """Importing httpx and loading certificates are both too slow for the loop."""
    import httpx

    logging.getLogger("httpx").setLevel(logging.WARNING)  # It logs every address in full.
    return httpx.AsyncClient(timeout=None)  # The caller has one deadline for the whole exchange.
