"""One subscription, over as many connections as it takes. Nothing here waits."""

import json
import time
from collections import deque
from collections.abc import Callable

from ._access import Refused
from ._ledger import Ledger
from ._link import Link
from ._options import Options, Position, fold
from ._route import Route
from ._stream import Item, Stream

MAX_REQUEST, MAX_POSITIONS = 4 * 2**20 - 1024, 50_000  # the daemon's limits, less some room


class Session:
    def __init__(self, options: Options, wake: Callable[[], None]) -> None:
        """`wake` is called from another thread when it is worth polling again."""
        self.closed = False
        self._options, self._wake, self._route = options, wake, Route(options)
        self._ledgers: dict[str, Ledger] = {}
        self._aliases: dict[str, str] = {}  # the names of streams, by the spellings that were subscribed to
        self._link: Link | None = None
        self._own: deque[Item] = deque()  # objects that have been applied already, and go first
        self._received: deque[Item] = deque()  # what is left of the link's last frame
        self._refusal: Refused | None = None  # raised once _own is empty
        self._hoped = 0  # how many names this connection serves, or may yet
        self._missing: list[str] = []  # names that an earlier connection served, and this one does not know
        self._ask_at = 0.0
        self._behind = False
        self._untold: list[Ledger] = []  # those that may not have been told of the last change of _behind, last first
        for name, (epoch, seq) in options.resume.items():
            if fold(name).split(":")[1] == "BOOK":  # with no snapshot, it would be live and empty
                continue
            ledger = self._ledger(name)
            ledger.stream.epoch, ledger.stream.seq, ledger.interrupted = epoch, seq, True

    def find(self, name: str) -> Stream | None:
        ledger = self._ledgers.get(name) or self._ledgers.get(self._aliases.get(name, ""))
        return ledger.stream if ledger else None

    def close(self) -> None:
        self.closed = True
        if link := self._link:
            link.hang_up()
        for ledger in list(self._ledgers.values()):
            ledger.stream.state, ledger.stream.reason = "stale", "the client is closed"
        self._wake()

    def poll(self) -> Item | None:
        """Applies the next object and returns it, or None if there is none yet."""
        while not self.closed:
            if self._own:
                return self._own.popleft()
            if self._refusal:
                raise self._refusal
            if not (link := self._link):
                self._connect()
            elif self._review_lag(link):
                pass
            elif self._received:
                self._take(link, self._received.popleft())
            elif not self._receive(link):
                break
        return None

    def _ledger(self, name: str) -> Ledger:
        if name not in self._ledgers:
            self._ledgers[name] = Ledger(name, numbered=self._options.mode == "all", is_late=self._is_late)
        return self._ledgers[name]

    def _request(self, names: list[str]) -> str:
        positions = {name: ledger.position for name, ledger in self._ledgers.items() if ledger.interrupted}
        return self._options.request(names, {name: position for name, position in positions.items() if position})

    def _connect(self) -> None:
        names, route = self._options.streams, self._route
        self._link = Link(self._options, route.node, route.due, self._request(names), self._wake)
        self._hoped = len(names)
        if self.closed:  # by another thread, meanwhile
            self._link.hang_up()

    def _receive(self, link: Link) -> bool:
        """Returns whether anything has happened."""
        if self._missing and time.monotonic() >= self._ask_at:
            link.send(self._request(self._missing))
            self._missing = []
        failure = link.failure  # read first, so that no frame is left behind it
        self._received.extend(link.take_frame())
        if failure and not self._received:
            self._disconnect(link, failure)
        return bool(failure or self._received)

    def _is_late(self) -> bool:
        link = self._link
        return self.closed or self._behind or link is not None and link.gauge.lag() > self._options.max_lag

    def _review_lag(self, link: Link) -> bool:
        """Notes that the caller has fallen behind or has caught up, and returns whether it has news of one stream.

        One at a time, so that a caller who is slow to read the good news is not given it late. Beyond half
        of max_lag that news waits for the data, or working on it could put the caller behind again, for ever.
        """
        lag = link.gauge.lag()
        # Catching up takes more, or a caller at the limit would be told at every object.
        behind = lag > self._options.max_lag / (2 if self._behind else 1)
        if behind != self._behind:
            self._behind, self._untold = behind, list(reversed(self._ledgers.values()))
        if not behind and lag > self._options.max_lag / 2:
            return False
        while self._untold and not self._own:
            self._own.extend(self._untold.pop().tell_lag(behind=behind))
        return bool(self._own)

    def _take(self, link: Link, item: Item) -> None:
        if name := item.get("stream"):
            ledger = self._ledger(name)
            try:
                ledger.check(item)
            except ValueError as error:
                self._disconnect(link, ConnectionError(f"{link.host} broke the protocol: {error}"))
                return
            if snapshot := ledger.restate(item):
                self._own.append(snapshot)
                self._received.appendleft(item)
                return
            ledger.apply(item)
            in_its_place = ledger.tell_lag(behind=self._behind) if item["type"] == "status" else []
            self._own.extend(in_its_place or [item])
        else:
            self._own.append(item)
            if item["type"] == "subscribed":
                self._learn_aliases(item)
            elif item["type"] == "error":
                self._heed(link, item)
        link.gauge.taken += item["type"] != "heartbeat"

    def _learn_aliases(self, reply: Item) -> None:
        stated = {name: name for name in reply.get("streams", [])}
        alike: dict[str, str | None] = {}  # for an older daemon, which states none; None where it is ambiguous
        for name in stated:
            alike[fold(name)] = None if fold(name) in alike else name
        stated.update(zip(reply.get("aliases", []), reply.get("canonical", [])))
        for typed in (*self._options.streams, *self._options.resume):
            if (name := stated.get(typed) or alike.get(fold(typed))) and name != typed:
                self._aliases[typed] = name
                if ledger := self._ledgers.pop(typed, None):  # its position was given in that spelling
                    self._ledgers[name], ledger.stream.name = ledger, name

    def _heed(self, link: Link, error: Item) -> None:
        """Ends the client if an error from the daemon means that no data will follow."""
        names = error.get("streams", [])
        match error.get("code"):
            case "bad_request" | "limit":
                self._hoped = 0
            case "forbidden":
                self._hoped -= len(names)
            case "unknown_stream":
                known = {fold(name) for name in self._ledgers}
                self._missing = [name for name in names if fold(name) in known or self.find(name)]
                self._ask_at = time.monotonic() + self._options.ask_again_after
                self._hoped -= len(names) - len(self._missing)
        if self._hoped < (len(self._options.streams) if self._options.strict else 1):
            self._disconnect(link, Refused(error.get("message", "")))

    def _disconnect(self, link: Link, cause: Exception) -> None:
        """Marks all streams before any is told, since a strategy may look at several."""
        link.hang_up()
        self._route.move_on(link.lasted, link.retry_after)
        if isinstance(cause, Refused):
            self._refusal = cause
        else:
            self._own.append({"type": "error", "code": "disconnected", "message": str(cause)})
        room, positions = MAX_REQUEST - len(self._options.request(self._options.streams, {})), 0
        for name, ledger in self._ledgers.items():
            if position := ledger.position:
                room, positions = room - _size(name, position), positions + 1
            self._own.extend(ledger.interrupt(has_room=room >= 0 and positions <= MAX_POSITIONS))
        self._link, self._missing, self._behind, self._untold = None, [], False, []
        self._received.clear()


def _size(name: str, position: Position) -> int:
    return len(json.dumps({name: position._asdict()}))
