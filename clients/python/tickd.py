"""Follows tickd's streams across disconnects. Copy this file into your project."""

import asyncio
import json
import logging
import math
import random
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from websockets import connect  # type: ignore[attr-defined]  # 10.4 hides it from type checkers
from websockets.exceptions import InvalidURI, WebSocketException

Item = dict[str, Any]
"""One object of the protocol, with its prices, sizes and rates as Decimal."""

SILENCE_LIMIT = 15.0  # seconds; tickd sends a heartbeat after 5
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 10.0
ASK_AGAIN_AFTER = 2.0  # for a missing stream, with the next message after that, which heartbeats guarantee
DECIMAL_FIELDS = ("price", "size", "bid", "bid_size", "ask", "ask_size", "index", "rate")
REFUSALS = {401: "the token is missing, wrong or expired", 403: "access is denied", 404: "the path must be /v1/stream"}

# In websockets 14, connect became a new implementation with another name for this option.
HEADERS_OPTION = "extra_headers" if "legacy" in connect.__module__ else "additional_headers"

log = logging.getLogger("tickd")


class Refused(Exception):
    """Trying again would not help."""


@dataclass
class Stream:
    """What is known of one stream."""

    name: str
    state: str = "waiting"
    reason: str = ""
    epoch: str | None = None
    seq: int = 0
    last: Item | None = None
    """The newest object of any channel but book, unless it is a trade that has been cancelled or corrected."""
    bids: dict[Decimal, Decimal] = field(default_factory=dict)
    asks: dict[Decimal, Decimal] = field(default_factory=dict)

    @property
    def actionable(self) -> bool:
        """Whether the data may be acted on. A state that is new to this code says no."""
        return self.state in ("live", "quiet")

    def apply(self, item: Item) -> None:
        self.seq = item.get("seq", self.seq)
        match item["type"]:
            case "status":
                self.state, self.reason, self.epoch = item["state"], item.get("reason", ""), item["epoch"]
            case "reset":
                self.state, self.reason, self.epoch = "waiting", item.get("reason", ""), None
                self.seq, self.last, self.bids, self.asks = 0, None, {}, {}
            case "trade" | "quote" | "mark" | "funding" | "open_interest" | "liquidation":
                self.last = item
            case "candle":
                if not self.last or item["start"] >= self.last["start"]:  # whole seconds in UTC sort as text
                    self.last = item
            case "cancel" | "correction":
                if self.last and _amends(item, self.last):
                    self.last = None
            case "book":
                if item.get("snapshot"):
                    self.bids, self.asks = {}, {}
                _set_levels(self.bids, item["bids"])
                _set_levels(self.asks, item["asks"])


async def follow(url: str, names: Sequence[str], token: str | None = None) -> AsyncIterator[tuple[Stream, Item]]:
    """Yields each object of the named streams and patterns, with its stream after applying it.

    A lost connection yields a stale status for every stream, and is made again. So that nothing is left
    actionable, those statuses also come before Refused is raised.
    """
    streams: dict[str, Stream] = {}
    options: dict[str, Any] = {"max_size": None, "close_timeout": 0.5}  # a deep book's snapshot is large
    if token:
        options[HEADERS_OPTION] = {"Authorization": f"Bearer {token.strip()}"}
    pause = FIRST_PAUSE
    refusal: Refused | None = None
    while True:
        try:
            async with connect(url, **options) as socket:
                async for item in _items(socket, names, streams):
                    pause = FIRST_PAUSE
                    if name := item.get("stream"):
                        if name not in streams:
                            streams[name] = Stream(name)
                        streams[name].apply(item)
                        yield streams[name], item
        except Refused as error:
            refusal = error
        except (OSError, EOFError, WebSocketException) as error:
            if not (refusal := _as_refusal(error)):
                log.warning("no connection to tickd: %s", str(error) or "it is silent")
        for update in _disconnect(streams):
            yield update
        if refusal:
            raise refusal
        await asyncio.sleep(random.uniform(pause / 2, pause))
        pause = min(2 * pause, LONGEST_PAUSE)


async def _items(socket: Any, names: Sequence[str], streams: dict[str, Stream]) -> AsyncIterator[Item]:
    """Subscribes on one connection, and yields all that it brings but errors."""
    unasked, ask_at = names, 0.0
    while True:
        if time.monotonic() >= ask_at:
            await socket.send(_subscription(unasked, streams))
            ask_at = math.inf
        async with asyncio.timeout(SILENCE_LIMIT):
            message = await socket.recv()
        for item in json.loads(message, object_hook=_with_decimals):
            if item["type"] != "error":
                yield item
            elif item["code"] == "unknown_stream" and streams:  # an earlier connection took every name
                log.warning("will ask again: %s", item["message"])
                unasked, ask_at = item["streams"], time.monotonic() + ASK_AGAIN_AFTER
            else:
                raise Refused(item["message"])


def _subscription(names: Sequence[str], streams: dict[str, Stream]) -> str:
    positions = {s.name: {"epoch": s.epoch, "seq": s.seq} for s in streams.values() if s.epoch}
    return json.dumps({"op": "subscribe", "streams": list(names), "resume": positions})


def _disconnect(streams: dict[str, Stream]) -> list[tuple[Stream, Item]]:
    """Marks all streams before any is yielded, since a strategy may look at several."""
    reason = "disconnected from tickd"
    updates = []
    for stream in streams.values():
        if not stream.epoch:
            stream.last = None  # with no position to resume from, it could miss a cancel
        if stream.reason != reason:
            stream.state, stream.reason = "stale", reason
            updates.append((stream, {"type": "status", "stream": stream.name, "state": "stale", "reason": reason}))
    return updates


def _as_refusal(error: Exception) -> Refused | None:
    if isinstance(error, InvalidURI):
        return Refused("the URL must be like ws://127.0.0.1:8080/v1/stream")
    status = getattr(getattr(error, "response", error), "status_code", 0)  # it moved in websockets 14
    return Refused(f"HTTP {status}: {REFUSALS[status]}") if status in REFUSALS else None


def _with_decimals(item: Item) -> Item:
    for key in DECIMAL_FIELDS:
        if key in item:
            item[key] = Decimal(item[key])
    for side in ("bids", "asks"):
        if side in item:
            item[side] = [(Decimal(price), Decimal(size)) for price, size in item[side]]
    return item


def _amends(amendment: Item, trade: Item) -> bool:
    """Each exchange has its own ids."""
    exchanges = {item["exchange"] for item in (amendment, trade) if "exchange" in item}
    return len(exchanges) < 2 and trade.get("id") == amendment.get("replaces", amendment.get("id"))


def _set_levels(side: dict[Decimal, Decimal], levels: list[tuple[Decimal, Decimal]]) -> None:
    for price, size in levels:
        if size:
            side[price] = size
        else:
            side.pop(price, None)
