"""Checks one stream's objects, and makes those that the client adds to them."""

from collections.abc import Callable

from ._options import Position
from ._stream import ACTIONABLE_STATES, Item, Stream, with_decimals

NUMBERED_TYPES = frozenset({
    "trade", "quote", "book", "cancel", "correction", "mark", "funding", "open_interest", "liquidation", "candle", "gap"
})
VALUELESS_STATES = ("waiting", "stale", "rejected", "removed")


class Ledger:
    """The client's side of a Stream."""

    def __init__(self, name: str, *, numbered: bool, is_late: Callable[[], bool]) -> None:
        self.stream = Stream(name)
        self.stream._is_late = lambda: not self._status.get("paced") and is_late()
        self.interrupted = False
        """From a disconnect, or a position given at the start, until the daemon speaks of the stream."""
        self.faults = 0
        """Connections in a row that were given up over this stream."""
        self._numbered = numbered
        self._status: Item = {}  # the daemon's, while it stands
        self._book: Item | None = None  # the last object of a book that is held
        self._simulated = self._told_behind = False

    @property
    def position(self) -> Position | None:
        return Position(self.stream.epoch, self.stream.seq) if self._numbered and self.stream.epoch else None

    def check(self, item: Item) -> None:
        """Reads the decimals. It raises ValueError if the object is unreadable, or does not follow from the last."""
        kind, seq, position = item["type"], item.get("seq"), self.position
        if kind == "book" and not item.get("snapshot") and not self._book:
            follows = False
        elif not position or kind == "reset":
            follows = True
        elif kind == "status":
            follows = position == (item.get("epoch"), seq)
        else:  # an unknown type may repeat a seq, as a status does
            follows = seq == position.seq + 1 or kind not in NUMBERED_TYPES and seq in (None, position.seq)
        try:
            if kind in NUMBERED_TYPES:
                with_decimals(item)
        except (ArithmeticError, TypeError, ValueError):
            follows = False
        if not follows:
            self.faults += 1
            raise ValueError(f"the {kind} at seq {seq} of {self.stream.name} cannot follow seq {self.stream.seq}")

    def apply(self, item: Item) -> None:
        if item.get("seq", 0) > self.stream.seq:
            self.faults = 0
        self.interrupted, self._simulated = False, item.get("simulated", False)
        self.stream.apply(item)
        match item["type"]:
            case "book":
                self._book = item
            case "reset":
                self._status, self._book, self.faults = {}, None, 0
            case "status":
                self._status, self._told_behind = item, False
                if item["state"] in VALUELESS_STATES:
                    self._book = None

    def restate(self, item: Item) -> Item | None:
        """Returns the snapshot that must go before an object, if that resumes a book."""
        if not self.interrupted or not self._book or item["type"] == "reset" or item.get("snapshot"):
            return None
        self.interrupted = False
        return self._own_snapshot("disconnected")

    def tell_lag(self, *, behind: bool) -> list[Item]:
        """Makes the stream stale, or gives it back its status, and returns the objects that say so, if any."""
        if self._told_behind == behind or self._status.get("state") not in ACTIONABLE_STATES or "paced" in self._status:
            return []
        self._told_behind = behind
        if not behind:
            return [self._own_status("caught_up", self._status["state"], self._status.get("reason", ""))]
        stale = self._own_status("behind", "stale", "this program is behind: its data has waited too long to be read")
        return [stale, self._own_snapshot("behind")] if self._book else [stale]

    def interrupt(self, *, has_room: bool) -> list[Item]:
        """Makes the stream stale, resets it if it cannot be resumed, and returns the objects that say so."""
        told, void = [], ""
        if not self._numbered:
            self._book = self.stream.last = None  # it could miss a cancel
        elif not self.position:
            void = "the connection was lost before the stream's epoch was known" if self.stream.seq else ""
        elif self.faults > 1:
            void = "resuming did not mend the stream"
        elif not has_room:
            void = "there are too many streams to resume them all"
        if void:
            told.append(self._own("reset", "disconnected", {"reason": void}))
            self.apply(told[0])
        if not self.interrupted or self.stream.state != "stale":
            told.append(self._own_status("disconnected", "stale", "disconnected from tickd"))
        self.interrupted, self._status = True, {}
        return told

    def _own(self, kind: str, code: str, fields: Item) -> Item:
        fields = {"type": kind, "stream": self.stream.name, "simulated": self._simulated, "code": code} | fields
        return {key: value for key, value in fields.items() if value is not False and value not in (None, "")}

    def _own_status(self, code: str, state: str, reason: str) -> Item:
        stream = self.stream
        status = self._own("status", code, {"epoch": stream.epoch, "seq": stream.seq, "state": state, "reason": reason})
        stream.apply(status)
        return status

    def _own_snapshot(self, code: str) -> Item:
        stream, last = self.stream, self._book or {}
        return self._own("book", code, {
            "seq": stream.seq, "time": last.get("time"), "received": last.get("received"), "snapshot": True,
            "bids": sorted(stream.bids.items(), reverse=True), "asks": sorted(stream.asks.items()),
        })
