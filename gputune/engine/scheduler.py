"""One queue for all searches. It answers a read from the ledger, from a fit on its way, or by a new fit."""

import sqlite3
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Protocol, TypeAlias, TypeVar

from gputune.engine.backlog import Backlog
from gputune.engine.fit import Done, Effort, Fit, Read, Reading
from gputune.engine.ledger import Ledger

T = TypeVar("T")
Event: TypeAlias = Done | BaseException | Callable[[], None]  # a callable is run on the scheduler's thread
Post: TypeAlias = Callable[[Event], None]
TICK = 0.05
THINKERS = 16


class Workers(Protocol):
    """Where tasks run. The scheduler makes every call from its one thread."""

    @property
    def slots(self) -> int:
        """How many fits can run at once."""

    def fill(self, backlog: Backlog, post: Post) -> None:
        """Start tasks from the backlog while there is room. Each ends in a post, from any thread, of its
        `Done` or of an error that ends the run. It is called after every event."""

    def close(self) -> None:
        """Stop within seconds, and leave nothing running."""


@dataclass
class Tally:
    trained: int = 0
    failed: int = 0
    restored: set[Fit] = field(default_factory=set)
    effort: Effort = field(default_factory=Effort)


class Scheduler:
    def __init__(self, workers: Workers, ledger: Ledger) -> None:
        self.workers, self.backlog, self.tally = workers, Backlog(), Tally()
        self._ledger = ledger
        self._events: SimpleQueue[Event] = SimpleQueue()
        self._drained: list[Event] = []  # kept until handled, so that an interruption loses none
        self._ready: deque[Callable[[], None]] = deque()
        self._waiting: dict[tuple[Fit, Read], list[Callable[[Reading], None]]] = {}
        self._thinkers = ThreadPoolExecutor(THINKERS, "gputune-search")
        self._thinking = 0

    def request(
        self,
        wanted: Sequence[tuple[Fit, Read]],
        priority: float,
        then: Callable[[list[Reading]], None],
        each: Callable[[], None] = lambda: None,
    ) -> None:
        """Call `then` with the readings, in order, once all are there, and `each` as one arrives."""
        readings: dict[int, Reading] = {}

        def arrive(i: int, reading: Reading) -> None:
            readings[i] = reading
            each()
            if len(readings) == len(wanted):
                self._ready.append(partial(then, [readings[k] for k in range(len(wanted))]))

        for i, (fit, read) in enumerate(wanted):
            if (fit, read) in self._waiting:
                self._waiting[fit, read].append(partial(arrive, i))
            elif known := self._ledger.get(fit, read):
                if known[1]:
                    self.tally.restored.add(fit)
                arrive(i, known[0])
            else:
                self._waiting[fit, read] = [partial(arrive, i)]
                self.backlog.add(fit, read, priority)

    def think(self, work: Callable[[], T], then: Callable[[T], None]) -> None:
        """Do slow work on a side thread, while fits go on."""

        def finish(future: "Future[Any]") -> None:
            self._thinking -= 1
            then(future.result())

        self._thinking += 1
        self._thinkers.submit(work).add_done_callback(lambda f: self._events.put(partial(finish, f)))

    def abandon_tuning(self) -> None:
        """Answer every read of a search that has not started with an empty, cut reading."""
        for key in self.backlog.withdraw(lambda read: read.tunes):
            self._deliver(key, Reading(cut=True))

    def run(self, tick: Callable[[], None] = lambda: None) -> None:
        """Work until no search waits. `tick` is called after each event, and many times a second."""
        try:
            while True:
                tick()
                while self._ready:  # every search has its say before a fit leaves, so that equal fits meet
                    self._ready.popleft()()
                if not self._waiting and not self._thinking:
                    return
                self.workers.fill(self.backlog, self._events.put)
                self._collect(TICK)
                self._handle()
        except BaseException:
            with suppress(sqlite3.OperationalError):  # a full disk may be the very cause
                self._collect(0)
            raise
        finally:
            self._thinkers.shutdown(wait=False, cancel_futures=True)

    def _collect(self, timeout: float) -> None:
        with suppress(Empty):
            self._drained.append(self._events.get(timeout=timeout))
            while True:
                self._drained.append(self._events.get_nowait())
        self._ledger.put(event for event in self._drained if isinstance(event, Done))

    def _handle(self) -> None:
        events, self._drained = self._drained, []
        for event in events:
            if isinstance(event, BaseException):
                raise event
            if isinstance(event, Done):
                self.tally.trained += 1
                self.tally.failed += any(reading.error for reading in event.readings)
                self.tally.effort += event.effort
                for read, reading in zip(event.task.reads, event.readings, strict=True):
                    self._deliver((event.task.fit, read), reading)
            else:
                event()

    def _deliver(self, key: tuple[Fit, Read], reading: Reading) -> None:
        for arrive in self._waiting.pop(key):
            arrive(reading)
