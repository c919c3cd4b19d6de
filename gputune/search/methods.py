"""Turns the name of a method into searches."""

from dataclasses import dataclass
from typing import Any

from gputune.errors import InputError, did_you_mean
from gputune.search.auto import Race
from gputune.search.grid import Grid, grid_size
from gputune.search.samplers import SAMPLERS, Samplers, Timed, method_of
from gputune.search.seam import Problem, Score, Search, Staged, Trial
from gputune.search.space import Space

METHODS = ("auto", "grid", *SAMPLERS)
DEFAULT_TRIALS = 100
GRID_IN_FLIGHT = 256
TRIALS_A_STAGE = 32  # within a stage, fits are ordered to reuse matrices


@dataclass(frozen=True)
class Method:
    """A search method with its space and budget: all that is needed to start any number of equal searches."""

    method: Any  # a name, or an Optuna sampler
    space: Space
    trials: int | None
    seed: int
    label: str = ""

    def __post_init__(self) -> None:
        if isinstance(self.method, str) and self.method not in METHODS:
            hint = did_you_mean(self.method, METHODS) or f" The methods are {', '.join(METHODS)}."
            raise InputError(f"There is no method {self.method!r}.{hint}")
        self.budget, self.in_flight  # noqa: B018  an unfit grid or a missing extra is reported now

    @property
    def name(self) -> str:
        return self.label or (self.method if isinstance(self.method, str) else type(self.method).__name__)

    @property
    def races(self) -> bool:
        return self.method == "auto"

    @property
    def budget(self) -> int | None:
        """The trials of one search. `auto` sets its own unless told."""
        if self.races:
            return self.trials
        if self.method == "grid" or not self.space.dimensions:
            size = grid_size(self.space.dimensions)
            return min(size, self.trials or size)
        return self.trials or DEFAULT_TRIALS

    @property
    def in_flight(self) -> int:
        if self.races or self.method == "grid":
            return GRID_IN_FLIGHT
        return method_of(self.method).in_flight

    def start(self, problem: Problem, samplers: Samplers, one_se: bool) -> Search:
        dimensions = self.space.dimensions
        if self.races:
            return Staged(Race(self.space, problem, self.trials, self.seed, one_se).stages())
        if self.method == "grid" or not dimensions:
            return Sampled(self, Grid(dimensions, self.seed, shuffle=self.trials is not None), problem, False)
        sampler = samplers.open(self.method, dimensions, self.seed)
        return Sampled(self, sampler, problem, method_of(self.method).slow)


class Sampled:
    """A sampler as a search: every trial is scored on every fold, until the budget is spent."""

    def __init__(self, method: Method, sampler: Timed | Grid, problem: Problem, slow: bool) -> None:
        self._sampler, self.slow, self.in_flight = sampler, slow, method.in_flight
        self._fixed, self._budget = method.space.fixed, method.budget or 0
        self._numbers = iter(range(self._budget))
        in_order = problem.clock is not None or self.in_flight < TRIALS_A_STAGE
        self._stage_size = 1 if in_order else TRIALS_A_STAGE

    @property
    def seconds(self) -> float:
        return self._sampler.seconds

    def ask(self) -> Trial | None:
        number = next(self._numbers, None)
        if number is None:
            return None
        params = self._fixed | self._sampler.ask()
        return Trial(number, params, stage=number // self._stage_size, share=1 / self._budget)

    def tell(self, score: Score) -> None:
        self._sampler.tell(score.trial.number, score.loss)
