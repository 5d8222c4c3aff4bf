"""Measures how far behind a caller is, by this machine's clock alone."""

import threading
import time
from collections import deque
from dataclasses import dataclass

PINGS_PER_LAG = 4
"""Also the most that may be unanswered, so that a caller who has stopped reading falls silent and can be dropped."""


@dataclass(frozen=True)
class Moment:
    """A time by two clocks: the monotonic one stops while the machine sleeps, and the other may be set back."""

    monotonic: float
    wall: float

    @classmethod
    def now(cls) -> "Moment":
        return cls(time.monotonic(), time.time())

    def age(self) -> float:
        return max(time.monotonic() - self.monotonic, time.time() - self.wall)


class Gauge:
    """The daemon answers a ping behind all that it owes, so whoever has got that far has the market as of that ping."""

    def __init__(self) -> None:
        self.passed = 0
        """How many objects have been queued for the caller."""
        self.taken = 0
        """How many of them it has taken."""
        self._lock = threading.Lock()
        self._as_of: Moment | None = None  # until the subscription is answered
        self._unanswered: deque[Moment] = deque()  # when each ping was sent
        self._ahead: deque[tuple[int, Moment]] = deque()  # answers to reach: after how many objects, as of when

    def start(self, subscribed_at: Moment) -> None:
        if self._as_of is None:
            self._as_of = subscribed_at

    def ask(self) -> bool:
        """Returns whether a ping is to be sent now."""
        if self._as_of is None or len(self._unanswered) == PINGS_PER_LAG:
            return False
        self._unanswered.append(Moment.now())
        return True

    def answer(self) -> None:
        with self._lock:
            if self._unanswered:
                if self._ahead and self._ahead[-1][0] == self.passed:
                    self._ahead.pop()
                self._ahead.append((self.passed, self._unanswered.popleft()))

    def lag(self) -> float:
        """Returns the most that the caller can be behind, in seconds."""
        with self._lock:
            while self._ahead and self._ahead[0][0] <= self.taken:
                _, self._as_of = self._ahead.popleft()
            return 0.0 if self._as_of is None else self._as_of.age()
