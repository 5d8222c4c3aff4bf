"""One attempt at a connection."""

import asyncio
import json
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import websockets
from websockets.exceptions import ConnectionClosed, InvalidURI

from ._access import Node, Refused, authorization
from ._gauge import PINGS_PER_LAG, Gauge, Moment
from ._options import Options
from ._stream import Item

READ_AHEAD = 8  # frames that are read while the caller is busy
PING_ID = "ping"
LONGEST_PING = 60.0  # seconds
HEARTBEAT_AFTER = 5.0  # the daemon's own heartbeats do not come while it has pings to answer
CLOSE_TOO_LARGE, CLOSE_TOKEN_ENDED = 1009, 4001
REFUSALS = {401: "the token is missing, wrong or expired", 403: "access is denied", 404: "the path must be /v1/stream"}

connect: Any = getattr(websockets, "connect")  # 10.4 hides it from type checkers
# In websockets 14, connect became a new implementation with another name for this option.
HEADERS_OPTION = "extra_headers" if "legacy" in connect.__module__ else "additional_headers"


class Link:
    """It has a thread of its own, so it reads and pings even while the caller blocks its event loop."""

    def __init__(self, options: Options, node: Node, due: float, request: str, wake: Callable[[], None]) -> None:
        """Connects at the due time, and makes the request. `wake` is called whenever there may be news."""
        self.host = node.host
        self.gauge = Gauge()
        self.failure: Exception | None = None
        """It is set after the last frame is queued."""
        self.lasted = self.retry_after = 0.0
        self._options, self._node, self._wake = options, node, wake
        self._frames: deque[list[Item]] = deque()
        self._room = asyncio.Event()
        self._requests = asyncio.Queue[str]()
        self._passed_at = 0.0
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self._attempt(due, request))
        threading.Thread(target=self._run, name="tickd", daemon=True).start()

    def take_frame(self) -> list[Item]:
        """Returns an empty one if none is waiting."""
        frame = self._frames.popleft() if self._frames else []
        if len(self._frames) == READ_AHEAD - 1:
            self._call(self._room.set)
        return frame

    def send(self, request: str) -> None:
        self._call(lambda: self._requests.put_nowait(request))

    def hang_up(self) -> None:
        self._call(self._task.cancel)

    def _call(self, function: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # the link has ended
            self._loop.call_soon_threadsafe(function)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(asyncio.wait([self._task]))

    async def _attempt(self, due: float, request: str) -> None:
        await asyncio.sleep(due - time.monotonic())
        try:
            socket = await self._dial()
        except Exception as error:  # the token's function may raise anything
            self._fail(self._explain_handshake(error))
            return
        began = Moment.now()
        self._requests.put_nowait(request)
        helpers = [asyncio.create_task(self._write(socket)), asyncio.create_task(self._keep_pinging())]
        try:
            await self._read(socket, began)
        except Exception as error:  # so may a peer that is not tickd
            self.lasted = began.age()
            self._fail(self._explain_loss(error))
        finally:
            for helper in helpers:
                helper.cancel()
            try:
                await socket.close()
            finally:
                socket.transport.abort()  # hang_up may have cut that short

    def _fail(self, failure: Exception) -> None:
        self.failure = failure
        self._wake()

    async def _dial(self) -> Any:
        # A deep book's snapshot is large. The library's own pings would time out while the caller is slow.
        settings: dict[str, Any] = {"max_size": None, "ping_interval": None, "open_timeout": None, "close_timeout": 0.5}
        if self._options.ssl and self._node.url.startswith("wss:"):
            settings["ssl"] = self._options.ssl
        token = self._options.token
        async with asyncio.timeout(self._options.timeout):
            settings[HEADERS_OPTION] = authorization(await token() if callable(token) else token or self._node.token)
            return await connect(self._node.url, **settings)

    async def _write(self, socket: Any) -> None:
        with suppress(ConnectionClosed, OSError):  # the read reports it
            while True:
                await socket.send(await self._requests.get())

    async def _keep_pinging(self) -> None:
        while True:
            await asyncio.sleep(min(self._options.max_lag / PINGS_PER_LAG, LONGEST_PING))
            if self.gauge.ask():
                self._requests.put_nowait(json.dumps({"op": "ping", "id": PING_ID}))
            self._wake()

    async def _read(self, socket: Any, subscribed_at: Moment) -> None:
        while True:
            async with asyncio.timeout(self._options.timeout):
                message = await socket.recv()
            if frame := self._sift(json.loads(message), subscribed_at):
                self._frames.append(frame)
            self._wake()
            while len(self._frames) >= READ_AHEAD:
                self._room.clear()
                await self._room.wait()

    def _sift(self, frame: list[Item], subscribed_at: Moment) -> list[Item]:
        """Gives the answers to pings to the gauge, and returns the objects that are for the caller."""
        kept, now = [], time.monotonic()
        for item in frame:
            if item["type"] == "subscribed" or item.get("code") == "unknown_stream":  # it may be asked for much later
                self.gauge.start(subscribed_at)
            elif item.get("id") == PING_ID and "stream" not in item:  # an older daemon's is an error, in the same place
                self.gauge.answer()
                if now - self._passed_at < HEARTBEAT_AFTER or self._frames:
                    continue
                item = {"type": "heartbeat", "time": item.get("time") or f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"}
            kept.append(item)
            self._passed_at = now
            self.gauge.passed += item["type"] != "heartbeat"  # to be late in reading one is not to be behind
        return kept

    def _explain_handshake(self, error: Exception) -> Exception:
        if isinstance(error, InvalidURI):  # it quotes the URL, which may hold a token
            return Refused("the URL must be like ws://127.0.0.1:8080/v1/stream")
        response: Any = getattr(error, "response", error)  # it moved in websockets 14
        if not type(error).__name__.startswith("InvalidStatus"):
            return ConnectionError(f"cannot connect to {self.host}: {str(error) or 'it is silent'}")
        status, wait = response.status_code, next(iter(response.headers.get_all("Retry-After")), "")
        self.retry_after = float(wait) if wait.isdecimal() else 0.0
        hopeless = {401: not callable(self._options.token), 403: True, 404: self._options.strict}.get(status)
        text = f"HTTP {status}: {REFUSALS.get(status, 'it cannot serve now')}"
        return Refused(text) if hopeless else ConnectionError(f"{self.host} answered {text}")

    def _explain_loss(self, error: Exception) -> Exception:
        if isinstance(error, TimeoutError):
            return ConnectionError(f"{self.host} has been silent for {self._options.timeout:g} s")
        if not isinstance(error, (ConnectionClosed, OSError)):
            return ConnectionError(f"{self.host} broke the protocol: {error!r}")
        code = error.rcvd.code if isinstance(error, ConnectionClosed) and error.rcvd else 0
        if code == CLOSE_TOO_LARGE:
            return Refused(f"the request is too large ({code}); use patterns")
        if code == CLOSE_TOKEN_ENDED and not callable(self._options.token):
            return Refused(f"the token has expired or was revoked ({code})")
        return ConnectionError(f"lost the connection to {self.host}: {error}")
