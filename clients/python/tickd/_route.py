"""Where and when to connect next."""

import random
import time

from ._access import Node
from ._options import Options

PROBATION = 10.0  # a connection that lasts this long starts the back-off afresh


class Route:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._not_before = [0.0] * len(options.nodes)
        self._current = self._failures = 0
        self.due = 0.0

    @property
    def node(self) -> Node:
        return self._options.nodes[self._current]

    def move_on(self, lasted: float, retry_after: float) -> None:
        """Picks the next node in turn, unless it has asked for a longer wait than another."""
        if lasted >= PROBATION:
            self._failures = 0
        count, now = len(self._not_before), time.monotonic()
        ceiling = min(self._options.max_backoff, self._options.min_backoff * 2 ** min(self._failures // count, 20))
        self._failures += 1
        self._not_before[self._current] = now + retry_after
        in_turn = [(self._current + 1 + step) % count for step in range(count)]
        self._current = min(in_turn, key=lambda index: max(now, self._not_before[index]))
        # The jitter comes on top, so that clients who were all told the same do not return as one.
        self.due = max(now, self._not_before[self._current]) + random.uniform(ceiling / 2, ceiling)
