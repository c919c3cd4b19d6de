"""Optuna's samplers, each over a study in memory."""

import copy
import math
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import optuna
from optuna import distributions, samplers
from optuna.samplers._lazy_random_state import LazyRandomState
from optuna.trial import TrialState

from gputune.errors import InputError
from gputune.search.dimensions import Choice, Dimension, Dimensions, Params, Range
from gputune.search.samplers.adapter import Library, Timed

_verbosity_lock = threading.Lock()
_verbosities: list[int] = []  # one for each quiet call in progress; the first is the user's


@contextmanager
def quiet() -> Iterator[None]:
    with _verbosity_lock:
        _verbosities.append(optuna.logging.get_verbosity())
        optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        with _verbosity_lock:
            optuna.logging.set_verbosity(_verbosities.pop())


def distribution(dimension: Dimension) -> distributions.BaseDistribution:
    if isinstance(dimension, Choice):
        return distributions.CategoricalDistribution(dimension.values)
    if dimension.whole:
        return distributions.IntDistribution(int(dimension.low), int(dimension.high), log=dimension.log)
    return distributions.FloatDistribution(dimension.low, dimension.high, log=dimension.log)


class Study(Library):
    def __init__(self, sampler: samplers.BaseSampler, space: Dimensions) -> None:
        with quiet(), warnings.catch_warnings(action="ignore"):
            self._distributions = {name: distribution(dimension) for name, dimension in space.items()}
            self._study = optuna.create_study(sampler=sampler)
        # A grid calls this after its last point, and outside `optimize` it raises.
        self._study.stop = lambda: None  # type: ignore[method-assign]
        self._trials: list[optuna.Trial] = []

    def suggest(self) -> Params:
        with quiet():
            self._trials.append(self._study.ask(self._distributions))
        return self._trials[-1].params

    def substitute(self, point: Params) -> None:
        self.tell(len(self._trials) - 1, None)
        self._trials.pop()
        self._study.enqueue_trial(point)
        self.suggest()

    def tell(self, number: int, loss: float | None) -> None:
        with quiet():
            self._study.tell(self._trials[number], loss, TrialState.FAIL if loss is None else None)


def tpe(space: Dimensions, seed: int) -> Study:
    with warnings.catch_warnings(action="ignore"):  # experimental before Optuna 5, and its defaults since
        return Study(samplers.TPESampler(seed=seed, multivariate=True, constant_liar=True), space)


def qmc(space: Dimensions, seed: int) -> Study:
    with warnings.catch_warnings(action="ignore"):  # experimental
        return Study(samplers.QMCSampler(seed=seed, scramble=True), space)


def cmaes(space: Dimensions, seed: int) -> Study:
    """CMA-ES moves numbers only. Categories are left to TPE, where Optuna would draw them at random."""
    return Study(samplers.CmaEsSampler(seed=seed, independent_sampler=samplers.TPESampler(seed=seed)), space)


def gp(space: Dimensions, seed: int) -> Study:
    import torch  # noqa: F401  (or the eleventh ask would count the import as thinking)

    sampler = samplers.GPSampler(seed=seed)
    # Optuna has no options for how hard it searches the acquisition function, which is most of an ask.
    sampler._n_preliminary_samples = 512
    sampler._n_local_search = 2
    return Study(sampler, space)


class UserSampler(Timed):
    """A copy of the user's own sampler, left to behave as it does in Optuna.

    It sees candidates by value and its points are never replaced, since it may hold a grid or fixed values.
    """

    def __init__(self, sampler: samplers.BaseSampler, dimensions: Dimensions, seed: int) -> None:
        copies: dict[int, Any] = {}
        sampler = copy.deepcopy(sampler, copies)
        for part in copies.values():
            if isinstance(part, LazyRandomState) and part._rng is None:  # it was given no seed
                part.rng.seed(seed)
        self._dimensions = dimensions
        self._study = Study(sampler, dimensions)

    def ask(self) -> Params:
        with self._thinking():
            point = self._study.suggest()
        return {name: _checked(name, point[name], d) for name, d in self._dimensions.items()}

    def tell(self, number: int, loss: float | None) -> None:
        with self._thinking():
            self._study.tell(number, loss if loss is not None and math.isfinite(loss) else None)


def _checked(name: str, value: Any, dimension: Dimension) -> Any:
    if isinstance(dimension, Range):
        value = int(value) if dimension.whole else float(value)
    if value not in dimension:
        raise InputError(f"The sampler proposed {name} = {value!r}, which is outside the search space.")
    return value
