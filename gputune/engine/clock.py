"""A time limit on the whole run: tuning stops early enough for the refits and the assessment."""

from collections.abc import Callable, Sequence
from time import monotonic

from gputune.engine.fit import Read

CHECK_SECONDS = 0.02


class Clock:
    def __init__(self, end: float, slots: Callable[[], int]) -> None:
        """`end` is when, by `time.monotonic`, the last fit must be over."""
        self._end, self._slots = end, slots
        self._span, self._checked = self.left(), monotonic()
        self._reserve = 0.4 * self._span  # the seconds that the refits are expected to take
        self.refits = 0  # those that have not started

    def left(self) -> float:
        return max(self._end - monotonic(), 0)

    def left_for_tuning(self) -> float:
        return self._end - self._reserve - monotonic()

    def is_due(self) -> bool:
        """Whether it is time to look at the clock again."""
        if due := monotonic() > self._checked + CHECK_SECONDS:
            self._checked = monotonic()
        return due

    def reserve_for(self, coming: Sequence[float], running: Sequence[float]) -> None:
        """Keeps time for refits that are expected to take so many seconds each."""
        together = (sum(coming) + sum(running)) / max(self._slots(), 1)
        self._reserve = min(0.1 + 1.4 * max(together, *coming), 0.7 * self._span)

    def allowance(self, reads: list[Read]) -> float:
        """The seconds that a task may take. A refit leaves the later ones their part of what is left."""
        refits = sum(not read.tunes for read in reads)
        if not refits:
            return self.left_for_tuning()
        waves = -(-max(self.refits, 1) // max(self._slots(), 1))
        self.refits -= refits
        return (self._end - monotonic()) * min(1, 1.5 / waves)
