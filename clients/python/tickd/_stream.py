"""The protocol's objects, and what they add up to for one stream."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, cast

Item = dict[str, Any]
"""One object of the protocol, with its prices, sizes and rates as Decimal."""

ACTIONABLE_STATES = ("live", "quiet")
DECIMAL_FIELDS = (
    "price", "size", "bid", "bid_size", "ask", "ask_size", "index", "rate", "open", "high", "low", "close", "volume",
    "tick_size", "lot_size", "contract_size",
)


@dataclass
class Stream:
    """What is known of one stream. It is updated in place."""

    name: str
    state: str = "waiting"
    reason: str = ""
    epoch: str | None = None
    seq: int = 0
    last: Item | None = None
    """The newest object of any channel but book, unless it is a trade that has been cancelled or corrected."""
    bids: dict[Decimal, Decimal] = field(default_factory=dict)
    asks: dict[Decimal, Decimal] = field(default_factory=dict)

    _is_late = cast(Any, None)  # a client sets it to a function; with an annotation it would be a field

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_is_late": None}

    @property
    def actionable(self) -> bool:
        """Whether the data may be acted on at this moment. A state that is new to this code says no."""
        return self.state in ACTIONABLE_STATES and not (self._is_late and self._is_late())

    def apply(self, item: Item) -> None:
        self.seq = item.get("seq", self.seq)
        match item["type"]:
            case "status":
                self.state, self.reason, self.epoch = item["state"], item.get("reason", ""), item.get("epoch")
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


Update = tuple[Stream, Item]
"""An object, with its stream after applying it."""


def with_decimals(item: Item) -> Item:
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
