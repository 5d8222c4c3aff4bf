"""Addresses and tokens, as callers give them."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode, urlsplit, urlunsplit

DEFAULT_URL = "127.0.0.1:8080"
STREAM_PATH = "/v1/stream"

Token = str | Callable[[], str] | None
"""A secret, or a function that returns a fresh one."""
AsyncToken = str | Callable[[], str | Awaitable[str]] | None


class Refused(Exception):
    """Trying again would not help."""


@dataclass
class Node:
    """One address of the daemon."""

    host: str
    url: str = field(repr=False)
    """Of the WebSocket."""
    token: str = field(default="", repr=False)
    """The one that came in the URL."""

    def http_url(self, path: str, query: str) -> str:
        url = urlsplit(self.url)
        path = url.path.removesuffix(STREAM_PATH) + path
        query = "&".join(filter(None, [url.query, query]))
        return urlunsplit((url.scheme.replace("ws", "http"), url.netloc, path, query, ""))


def parse_nodes(urls: str | Sequence[str]) -> list[Node]:
    if nodes := [_parse_node(typed.strip()) for typed in ([urls] if isinstance(urls, str) else urls)]:
        return nodes
    raise ValueError("the list of URLs is empty")


def _parse_node(typed: str) -> Node:
    """Takes a path for a proxy's prefix. The address may hold a token, so no error repeats it."""
    try:
        url = urlsplit(typed if "://" in typed else f"ws://{typed}")
        is_address = url.hostname and url.port != 0 and url.username is None and " " not in url.netloc
    except ValueError:
        is_address = False
    if not is_address or url.scheme not in ("ws", "wss", "http", "https"):
        raise ValueError("the URL is not an address; write host:port or ws://host:port")
    query = dict(parse_qsl(url.query))
    if query.keys() & {"streams", "mode", "interval_ms", "depth"}:
        raise ValueError("the URL holds a subscription, which could not be resumed; name the streams apart from it")
    token = query.pop("token", "")
    path = url.path.rstrip("/").removesuffix(STREAM_PATH) + STREAM_PATH
    scheme = url.scheme.replace("http", "ws")
    return Node(url.netloc, urlunsplit((scheme, url.netloc, path, urlencode(query), "")), token)


async def resolve_token(token: AsyncToken) -> str | None:
    secret = token() if callable(token) else token
    return await secret if isinstance(secret, Awaitable) else secret


def authorization(token: str | None) -> dict[str, str]:
    """Returns the header. The libraries' own complaints about a bad one would quote it."""
    if not (token := (token or "").strip()):
        return {}
    if not token.isprintable():
        raise ValueError("the token holds a line break or another control character")
    return {"Authorization": f"Bearer {token}"}
