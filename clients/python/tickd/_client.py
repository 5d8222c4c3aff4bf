"""The two ways to wait for a session: by blocking, and in asyncio."""

import asyncio
import logging
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from ssl import SSLContext
from typing import Self

from ._access import AsyncToken, Token, parse_nodes, resolve_token
from ._options import LONGEST_PAUSE, MAX_LAG, SILENCE_LIMIT, Mode, Options
from ._session import Session
from ._stream import Item, Stream, Update

LONGEST_TURN = 0.01  # seconds for which a backlog may keep other tasks from running

log = logging.getLogger("tickd")


def log_notice(notice: Item) -> None:
    if "message" in notice:
        log.warning("%r", notice["message"])


def _listed(streams: str | Sequence[str]) -> list[str]:
    return [streams] if isinstance(streams, str) else list(streams)


class _Reader:
    def __init__(self, options: Options, on_notice: Callable[[Item], None], wake: Callable[[], None]) -> None:
        self._session, self._on_notice = Session(options, wake), on_notice
        weakref.finalize(self, self._session.close)  # or a loop that is left would leave its thread reading

    def stream(self, name: str) -> Stream:
        """Returns a stream by its own name, or as it was subscribed to.

        Until the daemon has spoken of it, that is a stand-in which stays waiting. So look it up each time.
        """
        return self._session.find(name) or Stream(name)

    def close(self) -> None:
        """Hangs up for good, makes every stream stale, and ends the loop. Any thread may call it."""
        self._session.close()

    def _poll(self) -> Update | None:
        while item := self._session.poll():
            if name := item.get("stream"):
                return self.stream(name), item
            self._on_notice(item)
        return None


class Client(_Reader):
    """Iterate over it for each object of the streams, with its Stream after applying it.

    It connects when it is first read, reconnects and resumes, and raises Refused when trying again cannot help.
    Act on a stream only while it is `actionable`. Times are in seconds.

    Args:
        url: host:port or a URL. Several are nodes that serve the same streams, and are tried in turn.
        streams: Names such as binance:trades:BTC-USDT, and patterns such as *:book:*.
        token: A secret, or a function that another thread asks for one before each connection.
        mode: "all" for every object, or "latest" for each stream's newest value once per `interval`,
            with books of `depth` levels.
        resume: The epoch and seq after which streams start. A book starts with a snapshot all the same.
        max_lag: How far behind the caller may be before its streams are stale.
        timeout: How long the daemon may be silent before it is taken for dead.
        max_backoff: The longest wait before a new attempt, unless the daemon asks for more.
        ssl: For wss and https, in place of the system's authorities.
        on_notice: Gets the objects that are of no stream, such as errors. The default logs their messages.
    """

    def __init__(
        self, url: str | Sequence[str], streams: str | Sequence[str], *, token: Token = None,
        mode: Mode = "all", interval: float | None = None, depth: int | None = None,
        resume: Mapping[str, tuple[str, int]] | None = None, max_lag: float = MAX_LAG, timeout: float = SILENCE_LIMIT,
        max_backoff: float = LONGEST_PAUSE, ssl: SSLContext | None = None,
        on_notice: Callable[[Item], None] = log_notice,
    ) -> None:
        async def fresh_token() -> str | None:
            return await asyncio.to_thread(token) if callable(token) else token

        self._news = threading.Event()
        options = Options(
            parse_nodes(url), _listed(streams), fresh_token if callable(token) else token, mode, interval, depth,
            resume or {}, max_lag, timeout, max_backoff=max_backoff, ssl=ssl,
        )
        super().__init__(options, on_notice, self._news.set)

    def get(self, timeout: float | None = None) -> Update | None:
        """Returns the next update, or None if the time is up or the client is closed. Nothing is lost."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while not (update := self._poll()) and not self._session.closed:
            left = None if deadline is None else deadline - time.monotonic()
            if left is not None and left <= 0:
                break
            self._news.wait(left)
            self._news.clear()
        return update

    def __next__(self) -> Update:
        if update := self.get():
            return update
        raise StopIteration

    def __iter__(self) -> Self:
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Alarm:
    """Lets another thread reach the event loop that is reading."""

    def __init__(self) -> None:
        self.loop: asyncio.AbstractEventLoop | None = None
        self.rung = asyncio.Event()

    def ring(self) -> None:
        if self.loop:
            with suppress(RuntimeError):  # the loop has ended
                self.loop.call_soon_threadsafe(self.rung.set)


class AsyncReader(_Reader):
    def __init__(self, options: Options, on_notice: Callable[[Item], None], alarm: _Alarm | None = None) -> None:
        self._alarm, self._turn_began = alarm or _Alarm(), 0.0
        super().__init__(options, on_notice, self._alarm.ring)

    async def __anext__(self) -> Update:
        """To cancel it loses nothing."""
        self._alarm.loop = asyncio.get_running_loop()
        if time.monotonic() - self._turn_began > LONGEST_TURN:
            await asyncio.sleep(0)
            self._turn_began = time.monotonic()
        while not (update := self._poll()):
            if self._session.closed:
                raise StopAsyncIteration
            await self._alarm.rung.wait()
            self._alarm.rung.clear()
        return update

    def __aiter__(self) -> Self:
        return self

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


class AsyncClient(AsyncReader):
    """Client for `async for`, with the same arguments. A token's function runs in your loop, and may be async."""

    def __init__(
        self, url: str | Sequence[str], streams: str | Sequence[str], *, token: AsyncToken = None,
        mode: Mode = "all", interval: float | None = None, depth: int | None = None,
        resume: Mapping[str, tuple[str, int]] | None = None, max_lag: float = MAX_LAG, timeout: float = SILENCE_LIMIT,
        max_backoff: float = LONGEST_PAUSE, ssl: SSLContext | None = None,
        on_notice: Callable[[Item], None] = log_notice,
    ) -> None:
        alarm = _Alarm()

        async def fresh_token() -> str | None:
            assert alarm.loop, "nothing connects before the first read"
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(resolve_token(token), alarm.loop))

        options = Options(
            parse_nodes(url), _listed(streams), fresh_token if callable(token) else token, mode, interval, depth,
            resume or {}, max_lag, timeout, max_backoff=max_backoff, ssl=ssl,
        )
        super().__init__(options, on_notice, alarm)
