"""scikit-optimize's Gaussian process, fitted once for each trial."""

import numpy as np
import skopt
from skopt.space import Categorical, Integer, Real
from skopt.utils import cook_estimator

from gputune.search.dimensions import Choice, Dimension, Dimensions, Params
from gputune.search.samplers.adapter import Library

STARTUP_TRIALS = 10


def axis(dimension: Dimension) -> skopt.space.Dimension:
    if isinstance(dimension, Choice):
        return Categorical(dimension.values)
    prior = "log-uniform" if dimension.log else "uniform"
    if dimension.whole:
        return Integer(int(dimension.low), int(dimension.high), prior)
    return Real(dimension.low, dimension.high, prior)


class SkoptGp(Library):
    """A pending trial is given the loss that the last model expects, which steers the next one elsewhere.

    It is never below the best real loss: a made-up record makes the search worse.
    The library's own way, `ask(n_points)`, fits the model again for each pending trial.
    """

    def __init__(self, space: Dimensions, seed: int) -> None:
        self._names = list(space)
        axes = [axis(dimension) for dimension in space.values()]
        self._optimizer = skopt.Optimizer(
            axes,
            cook_estimator("GP", space=axes, random_state=seed, n_restarts_optimizer=0),
            n_initial_points=STARTUP_TRIALS,
            acq_optimizer_kwargs={"n_points": 1000, "n_restarts_optimizer": 1},
            model_queue_size=1,
            random_state=seed,
        )
        self._points: list[list[float]] = []
        self._losses: list[float | None] = []

    def suggest(self) -> Params:
        optimizer = self._optimizer
        scored = {number: loss for number, loss in enumerate(self._losses) if loss is not None}
        if len(scored) >= STARTUP_TRIALS:
            points = [self._points[number] for number in scored]
            losses = list(scored.values())
            if optimizer.models and (pending := self._points[len(self._losses) :]):
                points += pending
                expected = optimizer.models[-1].predict(optimizer.space.transform(pending))
                losses += expected.clip(min=min(losses)).tolist()
            optimizer.Xi, optimizer.yi = [], []
            optimizer.tell(points, losses)
        self._points.append([np.asarray(value).item() for value in optimizer.ask()])
        return dict(zip(self._names, self._points[-1], strict=True))

    def substitute(self, point: Params) -> None:
        self._points[-1] = list(point.values())

    def tell(self, number: int, loss: float | None) -> None:
        self._losses.append(loss)
