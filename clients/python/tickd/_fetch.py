"""History and instruments, over plain HTTP."""

import asyncio
import json
import math
import re
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime
from http.client import HTTPException
from ssl import SSLContext
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from ._access import DEFAULT_URL, AsyncToken, Refused, Token, authorization, parse_nodes, resolve_token
from ._client import log_notice
from ._stream import Item, with_decimals
from ._table import Table

TIMEOUT = 30.0  # seconds
DEFAULT_LIMIT, LARGEST_PAGE = 1000, 10_000
NEXT_QUERY = re.compile(r'<[^?>]*\?([^>]*)>; rel="next"')  # the path is left out, since a proxy may have moved it

Time = datetime | date | str | None
Get = Callable[[str], tuple[list[Item], str | None]]
"""Takes a query, and returns a page and the query of the next."""


def history(
    stream: str, start: Time = None, end: Time = None, *, limit: int | None = None,
    url: str | Sequence[str] = DEFAULT_URL, token: Token = None, ssl: SSLContext | None = None,
) -> Table:
    """Returns a stream's objects and gaps from `start` until just before `end`, oldest first.

    With a start it gives all of them, or the first `limit`. Without one it gives the newest `limit`, which is
    then 1,000 by default. A time without a zone is in UTC. It raises Refused, or ConnectionError if no URL answers.
    """
    if limit is not None and limit < 1:
        raise ValueError(f"the limit is {limit}; give 1 or more")
    wanted = limit or (math.inf if start else DEFAULT_LIMIT)
    parameters = {"stream": stream, "from": _text(start), "to": _text(end), "limit": min(wanted, LARGEST_PAGE)}

    def read(get: Get) -> list[Item]:
        pages: list[list[Item]] = []
        gaps: set[str] = set()  # one that straddles two pages is in both
        count = 0
        query: str | None = urlencode({key: value for key, value in parameters.items() if value})
        while query and count < wanted:
            page, query = get(query)
            pages.append([item for item in page if item["type"] != "gap" or _gap_key(item) not in gaps])
            gaps.update(_gap_key(item) for item in page if item["type"] == "gap")
            count += len(pages[-1])
        items = [item for page in (pages if start else reversed(pages)) for item in page]
        kept = int(min(count, wanted))
        return items[:kept] if start else items[count - kept:]

    return _from_any_node("/v1/history", read, url, token, ssl)


def instruments(
    feed: str | None = None, *,
    url: str | Sequence[str] = DEFAULT_URL, token: Token = None, ssl: SSLContext | None = None,
) -> Table:
    """Returns what a feed's venue lists, or what all do. It raises Refused, or ConnectionError if no URL answers."""
    query = urlencode({"feed": feed} if feed else {})
    return _from_any_node("/v1/instruments", lambda get: get(query)[0], url, token, ssl)


async def history_async(
    stream: str, start: Time = None, end: Time = None, *, limit: int | None = None,
    url: str | Sequence[str] = DEFAULT_URL, token: AsyncToken = None, ssl: SSLContext | None = None,
) -> Table:
    """`history` for asyncio."""
    secret = await resolve_token(token)
    return await asyncio.to_thread(history, stream, start, end, limit=limit, url=url, token=secret, ssl=ssl)


async def instruments_async(
    feed: str | None = None, *,
    url: str | Sequence[str] = DEFAULT_URL, token: AsyncToken = None, ssl: SSLContext | None = None,
) -> Table:
    """`instruments` for asyncio."""
    return await asyncio.to_thread(instruments, feed, url=url, token=await resolve_token(token), ssl=ssl)


def _from_any_node(
    path: str, read: Callable[[Get], list[Item]], url: str | Sequence[str], token: Token, ssl: SSLContext | None
) -> Table:
    """Each node keeps a history of its own, so after a failure the next starts from the first page."""
    failures = []
    for node in parse_nodes(url):
        headers = authorization(token() if callable(token) else token or node.token)
        try:
            return Table(read(lambda query: _get(node.http_url(path, query), headers, ssl)))
        except (OSError, HTTPException, json.JSONDecodeError) as error:
            failures.append(f"{node.host}: {error}")
    raise ConnectionError("; ".join(failures))


def _get(url: str, headers: dict[str, str], ssl: SSLContext | None) -> tuple[list[Item], str | None]:
    request = Request(url)
    for name, value in headers.items():
        request.add_unredirected_header(name, value)  # a redirect must not take the token to another host
    try:
        with urlopen(request, timeout=TIMEOUT, context=ssl) as reply:
            items, link = json.load(reply), NEXT_QUERY.search(reply.headers.get("Link", ""))
    except HTTPError as error:
        with error:
            text = f"HTTP {error.code}: {_complaint(error)}"
        raise (Refused if error.code in (400, 401, 403, 404) else ConnectionError)(text) from None
    page = []
    for item in items:
        if item.get("type") in ("warning", "error"):
            log_notice(item)
        else:
            page.append(with_decimals(item))
    return page, link[1] if link else None


def _complaint(error: HTTPError) -> str:
    if error.headers.get_content_type() == "application/json":
        return "; ".join(item["message"] for item in json.load(error))
    return error.read(200).decode(errors="replace").strip()


def _gap_key(gap: Item) -> str:
    return f"{gap.get('from')} {gap.get('epoch')} {gap.get('seq')}"


def _text(time: Time) -> str | None:
    if isinstance(time, datetime) and time.tzinfo is None:
        time = time.replace(tzinfo=UTC)
    return time.isoformat() if isinstance(time, date) else time
