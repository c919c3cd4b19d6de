"""hyperopt's algorithms, each driven through its `suggest` function."""

import math
import random as global_random
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import hyperopt
import numpy as np
from hyperopt import atpe, hp

from gputune.search.dimensions import Choice, Dimension, Dimensions, Params
from gputune.search.samplers.adapter import Library


def expression(name: str, dimension: Dimension) -> Any:
    if isinstance(dimension, Choice):
        return hp.choice(name, dimension.values)
    margin = 0.5 if dimension.whole else 0  # so that the end values are drawn as often as the others
    low, high = dimension.low - margin, dimension.high + margin
    if dimension.log:
        low, high = math.log(low), math.log(high)
    if dimension.whole:
        return (hp.qloguniform if dimension.log else hp.quniform)(name, low, high, 1)
    return (hp.loguniform if dimension.log else hp.uniform)(name, low, high)


class Algorithm(Library):
    """A trial that is pending or has failed has no loss, which hyperopt ranks last."""

    def __init__(self, suggest: Callable[..., list[Any]], space: Dimensions, seed: int) -> None:
        self._suggest = suggest
        self._domain = hyperopt.Domain(None, {name: expression(name, d) for name, d in space.items()})
        self._trials = hyperopt.Trials()
        self._generator = np.random.default_rng(seed)

    def suggest(self) -> Params:
        seed = int(self._generator.integers(2**31 - 1))
        self._trials.insert_trial_docs(self._suggest([len(self._trials)], self._domain, self._trials, seed))
        self._trials.refresh()
        return {name: value for name, (value,) in self._trials.trials[-1]["misc"]["vals"].items()}

    def substitute(self, point: Params) -> None:
        self._trials.trials[-1]["misc"]["vals"] = {name: [value] for name, value in point.items()}

    def tell(self, number: int, loss: float | None) -> None:
        status = hyperopt.STATUS_FAIL if loss is None else hyperopt.STATUS_OK
        self._trials.trials[number].update(
            state=hyperopt.JOB_STATE_DONE, result={"status": status, "loss": loss}
        )


def random(space: Dimensions, seed: int) -> Algorithm:
    return Algorithm(hyperopt.rand.suggest, space, seed)


def anneal(space: Dimensions, seed: int) -> Algorithm:
    return Algorithm(hyperopt.anneal.suggest, space, seed)


def tpe(space: Dimensions, seed: int) -> Algorithm:
    return Algorithm(partial(hyperopt.tpe.suggest, verbose=False), space, seed)


def adaptive_tpe(space: Dimensions, seed: int) -> Algorithm:
    """For a thinking process only: it reseeds the global generators and alters hyperopt."""
    if isinstance(atpe.ATPEOptimizer, type):
        atpe.ATPEOptimizer = cache(atpe.ATPEOptimizer)  # or every ask reads its models from disk again
    atpe.ATPEOptimizer()  # now, since the first one draws from the global generators as it imports
    return Algorithm(_suggest_adaptively, space, seed)


def _suggest_adaptively(numbers: list[int], domain: Any, trials: Any, seed: int) -> list[Any]:
    """ATPE takes only scored and timed trials, and ignores its seed in favour of the global generators."""
    global_random.seed(seed)
    np.random.seed(seed)
    now = hyperopt.utils.coarse_utcnow()
    scored = [
        {**trial, "book_time": now, "refresh_time": now}
        for trial in trials.trials
        if trial["result"].get("loss") is not None
    ]
    return atpe.suggest(numbers, domain, hyperopt.trials_from_docs(scored, validate=False), seed)
