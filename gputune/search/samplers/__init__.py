"""The search methods that need one loss for each trial. A new one is a module and a line in SAMPLERS."""

from contextlib import ExitStack
from typing import Any, Self

from gputune.search.dimensions import Dimensions
from gputune.search.samplers.adapter import Adapter, Timed, coded
from gputune.search.samplers.methods import SAMPLERS, Kind, method_of
from gputune.search.samplers.process import RemoteLibrary, ThinkingProcess

__all__ = ["SAMPLERS", "Kind", "Samplers", "Timed", "method_of"]


class Samplers(ExitStack):
    """Opens the samplers of a run, and on exit ends the processes in which the slow ones think."""

    def __init__(self) -> None:
        super().__init__()
        self._processes: dict[Kind, ThinkingProcess] = {}

    def __enter__(self) -> Self:
        return self

    def open(self, method: Any, dimensions: Dimensions, seed: int) -> Timed:
        """A sampler for a method's name or an Optuna sampler. Its library is loaded by the first ask."""
        found = method_of(method)
        seed %= 2**32  # the most that the libraries take
        if not isinstance(method, str):
            from gputune.search.samplers.from_optuna import UserSampler

            return UserSampler(method, dimensions, seed)
        space = coded(dimensions)
        if not found.slow:
            return Adapter(lambda: found.load()(space, seed), dimensions, seed)
        if found not in self._processes:
            self._processes[found] = self.enter_context(ThinkingProcess(method))
        process = self._processes[found]
        return Adapter(lambda: RemoteLibrary(process, space, seed), dimensions, seed)
