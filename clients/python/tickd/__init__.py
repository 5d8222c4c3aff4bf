"""A client for tickd. It reconnects, resumes and keeps order books.

Its caller has the right data, or has been told that it does not: act on a stream only while it is `actionable`.
"""

from collections.abc import AsyncIterator, Sequence
from urllib.parse import urlsplit

from ._access import Node, Refused, parse_nodes
from ._client import AsyncClient, AsyncReader, Client, log, log_notice
from ._fetch import history, history_async, instruments, instruments_async
from ._link import HEADERS_OPTION, REFUSALS
from ._options import ASK_AGAIN_AFTER, FIRST_PAUSE, LONGEST_PAUSE, MAX_LAG, SILENCE_LIMIT, Options
from ._stream import DECIMAL_FIELDS, Item, Stream, Update
from ._table import Table

__all__ = [
    "AsyncClient", "Client", "Item", "Refused", "Stream", "Table", "Update",
    "follow", "history", "history_async", "instruments", "instruments_async", "log",
    # Programs may read these, and set the times, which follow heeds.
    "ASK_AGAIN_AFTER", "FIRST_PAUSE", "LONGEST_PAUSE", "SILENCE_LIMIT", "DECIMAL_FIELDS", "HEADERS_OPTION", "REFUSALS",
]


async def follow(
    url: str, names: Sequence[str], token: str | None = None, *, max_lag: float = MAX_LAG
) -> AsyncIterator[Update]:
    """Yields each object of the named streams and patterns, with its stream after applying it.

    It is AsyncClient in mode all, except that one unknown or forbidden name is enough to raise Refused. So that
    nothing is left actionable, a stale status for every stream comes first.
    """
    try:
        options = Options(
            _as_written(url) or parse_nodes(url), list(names), token, max_lag=max_lag, timeout=SILENCE_LIMIT,
            min_backoff=FIRST_PAUSE, max_backoff=LONGEST_PAUSE, ask_again_after=ASK_AGAIN_AFTER, strict=True,
        )
    except ValueError as error:
        raise Refused(str(error)) from None
    async with AsyncReader(options, log_notice) as reader:
        async for stream, item in reader:
            if item["type"] != "book" or "code" not in item:  # a snapshot of the client's own would repeat a seq
                yield stream, item


def _as_written(url: str) -> list[Node]:
    """A WebSocket's whole URL is used as it is, since a proxy may serve the stream at any path."""
    parts = urlsplit(url)
    is_whole = parts.scheme in ("ws", "wss") and parts.path.strip("/")
    return [Node(parts.netloc.rpartition("@")[2], url)] if is_whole else []
