"""The cores that a fit may use. Their number can change from one round to the next."""

from collections.abc import Sequence
from functools import cache
from time import perf_counter
from typing import Any

from threadpoolctl import ThreadpoolController

OMP_PAUSE_SOFT = 1


class Cores:
    """One thread lends, and the fit's own thread reads."""

    def __init__(self) -> None:
        self._lent = 1, perf_counter(), 0.0  # how many, since when, and the core seconds before that

    @property
    def count(self) -> int:
        return self._lent[0]

    def lend(self, count: int) -> None:
        if count != self.count:
            self._lent = count, perf_counter(), self.seconds()

    def seconds(self) -> float:
        """A clock that runs twice as fast on two cores."""
        count, since, before = self._lent
        return before + count * (perf_counter() - since)


def shares(cores: int, wanted: Sequence[int]) -> list[int]:
    """Divides the cores evenly. Each fit gets at least one, and no more than it wants."""
    given = [1] * len(wanted)
    for done, i in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        given[i] = max(1, min(wanted[i], cores // (len(wanted) - done)))
        cores -= given[i]
    return given


@cache
def _pauses() -> list[Any]:
    found = ThreadpoolController().select(prefix="libgomp").lib_controllers
    return [pause for lib in found if (pause := getattr(lib.dynlib, "omp_pause_resource_all", None))]


def dismiss_team() -> None:
    """Ends the OpenMP threads that the calling thread has started. Once a process has more of them than
    cores, even idle ones, GNU's runtime sleeps at every barrier, and two cores train more slowly than one."""
    for pause in _pauses():
        pause(OMP_PAUSE_SOFT)
