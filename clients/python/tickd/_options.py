"""A client's settings, and the requests that they make."""

import json
import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from ssl import SSLContext
from typing import Literal, NamedTuple

from ._access import Node, authorization

SILENCE_LIMIT = 15.0  # seconds; tickd sends a heartbeat after 5
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 10.0
ASK_AGAIN_AFTER = 2.0  # for a missing stream
MAX_LAG = 2.0
LEAST_MAX_LAG = 0.1  # keeps pings well within the daemon's limit on requests

Mode = Literal["all", "latest"]


class Position(NamedTuple):
    """Where a stream can be resumed."""

    epoch: str
    seq: int


@dataclass
class Options:
    nodes: list[Node]
    streams: list[str]
    token: str | Callable[[], Awaitable[str | None]] | None = field(default=None, repr=False)
    mode: Mode = "all"
    interval: float | None = None
    depth: int | None = None
    resume: Mapping[str, tuple[str, int]] = field(default_factory=dict)
    max_lag: float = MAX_LAG
    timeout: float = SILENCE_LIMIT
    min_backoff: float = FIRST_PAUSE
    max_backoff: float = LONGEST_PAUSE
    ask_again_after: float = ASK_AGAIN_AFTER
    ssl: SSLContext | None = None
    strict: bool = False
    """Whether one name that is not served, or a wrong path, ends the client."""

    def __post_init__(self) -> None:
        self.streams = list(dict.fromkeys(self.streams))
        for name in (*self.streams, *self.resume):
            fold(name)
        if not self.streams:
            raise ValueError("no stream is named; write one such as binance:trades:BTC-USDT, or *:*:* for all")
        if self.mode not in ("all", "latest"):
            raise ValueError(f'the mode is {self.mode!r}; use "all" or "latest"')
        if self.mode == "all" and (self.interval or self.depth):
            raise ValueError('an interval or a depth needs mode "latest"')
        if self.mode != "all" and self.resume:
            raise ValueError('resume needs mode "all"')
        if not self.max_lag >= LEAST_MAX_LAG:
            raise ValueError(f"max_lag is {self.max_lag}; give {LEAST_MAX_LAG} seconds or more")
        if isinstance(self.token, str):
            authorization(self.token)

    def request(self, names: Sequence[str], positions: Mapping[str, Position]) -> str:
        fields = {
            "op": "subscribe", "streams": names, "mode": self.mode, "depth": self.depth,
            "interval_ms": self.interval and math.ceil(round(self.interval * 1000, 3)),
            "resume": {name: position._asdict() for name, position in positions.items()},
        }
        return json.dumps({key: value for key, value in fields.items() if value})


def fold(name: str) -> str:
    """Returns the same text for all of people's spellings of a name."""
    parts = "".join(name.upper().split()).split(":", 2)
    if len(parts) < 3 or not all(parts):
        raise ValueError(f"{name!r} is not a stream; write feed:channel:symbol, as in binance:trades:BTC-USDT")
    return ":".join([*parts[:2], parts[2].replace("/", "-").replace("_", "-")])
