"""The fits that wait for a worker. Equal fits merge here, which is how outer folds share them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

from gputune.engine.fit import Fit, Read, Task

Home: TypeAlias = tuple[str, int | None]


@dataclass
class _Entry:
    priority: float
    reads: list[Read] = field(default_factory=list)


class Backlog:
    """Lower priorities leave first. Among equals, a worker gets a fit whose matrix it holds."""

    def __init__(self) -> None:
        self._entries: dict[Fit, _Entry] = {}
        self._levels: dict[float, dict[Home, dict[Fit, None]]] = {}  # dicts as ordered sets
        # The seconds that a task may take, under a time limit.
        self.allowance: Callable[[list[Read]], float | None] = lambda reads: None

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, fit: Fit, read: Read, priority: float) -> None:
        entry = self._remove(fit) if fit in self._entries and priority < self._entries[fit].priority else None
        if fit not in self._entries:
            self._entries[fit] = _Entry(priority, entry.reads if entry else [])
            self._levels.setdefault(priority, {}).setdefault(fit.home, {})[fit] = None
        self._entries[fit].reads.append(read)

    def take(self, held: Iterable[Home] = (), shun: Iterable[Home] = ()) -> Task:
        """The next task for a worker that holds some matrices, the likeliest first. Short of those, it
        avoids the homes in `shun`, whose matrices others hold or are making."""
        homes = self._levels[min(self._levels)]
        home = next((h for h in held if h in homes), None)
        if home is None:
            taken = set(shun)
            home = next((h for h in homes if h not in taken), next(iter(homes)))
        fit = next(iter(homes[home]))
        reads = self._remove(fit).reads
        return Task(fit, tuple(reads), self.allowance(reads))

    def withdraw(self, unwanted: Callable[[Read], bool]) -> list[tuple[Fit, Read]]:
        withdrawn = []
        for fit, entry in list(self._entries.items()):
            withdrawn += [(fit, read) for read in entry.reads if unwanted(read)]
            entry.reads = [read for read in entry.reads if not unwanted(read)]
            if not entry.reads:
                self._remove(fit)
        return withdrawn

    def _remove(self, fit: Fit) -> _Entry:
        entry = self._entries.pop(fit)
        homes = self._levels[entry.priority]
        del homes[fit.home][fit]
        if not homes[fit.home]:
            del homes[fit.home]
        if not homes:
            del self._levels[entry.priority]
        return entry
