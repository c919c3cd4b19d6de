"""A time limit on the whole run: tuning stops early enough for the refits and the assessment."""

from collections.abc import Callable
from time import monotonic

from gputune.engine.fit import Read


class Clock:
    def __init__(self, end: float, slots: Callable[[], int]) -> None:
        """`end` is when, by `time.monotonic`, the last fit must be over."""
        self._end, self._slots = end, slots
        self.reserve = 0.0  # the seconds that the refits are expected to take
        self.refits = 0  # those that have not started

    def left_for_tuning(self) -> float:
        return self._end - self.reserve - monotonic()

    def allowance(self, reads: list[Read]) -> float:
        """The seconds that a task may take. A refit leaves the later ones their part of what is left."""
        refits = sum(not read.tunes for read in reads)
        if not refits:
            return self.left_for_tuning()
        waves = -(-max(self.refits, 1) // max(self._slots(), 1))
        self.refits -= refits
        return (self._end - monotonic()) * min(1, 1.5 / waves)
