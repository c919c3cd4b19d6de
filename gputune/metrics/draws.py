"""Every measure of one repeat, as a vector: its value, and then its value in each bootstrap replicate.

Measures of the order or the shape of the predictions are resampled over at most a few hundred cells of
neighbouring predictions. Their value uses every row, and their replicates are moved to centre on it.
"""

from collections.abc import Callable
from functools import cached_property
from typing import TypeAlias

import numpy as np

from gputune.arrays import Array, module_of, to_host
from gputune.metrics import loess, losses, ranking
from gputune.metrics.confusion import Confusion, classify, macro_measures
from gputune.metrics.division import mean_of_defined, ratio
from gputune.metrics.logistic import intercept_and_slope
from gputune.metrics.predictions import Part
from gputune.metrics.resample import Resampler, cells_of
from gputune.options import Task

Draws: TypeAlias = dict[str, np.ndarray]
AT_THRESHOLD = ("accuracy", "balanced_accuracy", "sensitivity", "specificity", "ppv", "npv", "f1")
NOISE = "noise in "  # before an index's name: the index of a replicate's curve against the sample's curve


def _on_host(measures: dict[str, Array]) -> Draws:
    return {key: to_host(values) for key, values in measures.items()}


def _centred(exact: Array, pooled: Array) -> Array:
    return exact + (pooled - pooled[:1])


class Binary:
    """One sort of a repeat's rows, and the measures that share it."""

    def __init__(self, part: Part, resampler: Resampler) -> None:
        self.xp = module_of(part.p)
        self.part = part = part._replace(fold=None).select(ranking.order_of(part.p))
        self.rows = ranking.Rows(part.p.astype(np.float64), part.y, part.weight)
        columns = self._columns()
        starts = cells_of(self.rows.x)
        self.resampled = resampler.replicates > 0
        sums = resampler.sums(columns, part.unit, starts) if self.resampled else columns[:, None]
        self.totals = sums.sum(axis=-1)
        x = self.rows.x[(starts[:-1] + starts[1:]) // 2]
        self.cells = ranking.Tally(x, sums[0], sums[1])

    def _columns(self) -> Array:
        part, x = self.part, self.rows.x
        columns = [~part.y, part.y, x, losses.log_loss(part.y, part.p), losses.squared_error(part.y, part.p)]
        if part.threshold is not None:
            called = classify(x, part.threshold)
            columns += [~part.y & ~called, ~part.y & called, part.y & ~called, part.y & called]
        stacked = self.xp.stack([column.astype(np.float64, copy=False) for column in columns])
        if part.weight is not None:
            stacked *= part.weight
        return stacked

    def from_totals(self) -> Draws:
        negatives, events, expected, log_loss, brier, *table = self.totals
        return _on_host(
            {
                "logloss": ratio(log_loss, negatives + events),
                "brier": ratio(brier, negatives + events),
                "observed_expected": ratio(events, expected),
                **{key: getattr(Confusion(*table), key) for key in AT_THRESHOLD if table},
            }
        )

    def from_tally(self, measures: Callable[[ranking.Tally], dict[str, Array]]) -> Draws:
        x, negative, positive = ranking.tally(self.rows)
        exact = measures(ranking.Tally(x, negative[None], positive[None]))
        if not self.resampled:
            return _on_host(exact)
        return _on_host({key: _centred(exact[key], pooled) for key, pooled in measures(self.cells).items()})

    @cached_property
    def _curves(self) -> loess.Curve:
        """Replicates keep the sample's vertices and radii."""
        x, negative, positive = self.cells
        return loess.fit(x[None], negative + positive, positive, loess.windows_of(self.rows.x[None]))

    def from_curve(self) -> Draws:
        rows = len(self.rows.x)
        exact = loess.indices(loess.smooth(self.rows)[1], self.rows.weight, rows)
        if not self.resampled:
            return _on_host(dict(zip(loess.INDICES, exact, strict=True)))
        x, mass = self.cells.x, self.cells.negative + self.cells.positive
        fitted = self._curves.at(x[None])
        pooled = loess.indices(self.xp.abs(fitted - x), mass, rows)
        noise = loess.indices(self.xp.abs(fitted - fitted[0]), mass[0], rows)
        found = {key: _centred(exact[i], pooled[i]) for i, key in enumerate(loess.INDICES)}
        return _on_host(found | {NOISE + key: noise[i] for i, key in enumerate(loess.INDICES)})

    def curve(self, grid: np.ndarray) -> np.ndarray:
        """The curve at each point of the grid, for the sample and then for each replicate."""
        points = self.xp.asarray(grid)[None]
        exact = loess.smooth(self.rows)[0].at(points)
        return to_host(_centred(exact, self._curves.at(points)) if self.resampled else exact)


def _discrimination(counts: ranking.Tally) -> dict[str, Array]:
    xp, auc = module_of(counts.x), ranking.tally_auc(counts)
    return {"auc": auc, "pr_auc": xp.where(xp.isnan(auc), np.nan, ranking.average_precision(counts))}


def _recalibration(counts: ranking.Tally) -> dict[str, Array]:
    intercept, slope = intercept_and_slope(counts)
    return {"calibration_intercept": intercept, "calibration_slope": slope}


def _binary(part: Part, resampler: Resampler) -> Draws:
    sample = Binary(part, resampler)
    found = sample.from_totals() | sample.from_curve()
    return found | sample.from_tally(_discrimination) | sample.from_tally(_recalibration)


def _multiclass(part: Part, resampler: Resampler) -> Draws:
    xp, classes = module_of(part.p), part.p.shape[1]
    cell = part.y * classes + classify(part.p, None)
    order = xp.argsort(cell)
    row_losses = losses.log_loss(part.y, part.p), losses.squared_error(part.y, part.p)
    columns = xp.take(xp.stack([xp.ones(len(cell)), *row_losses]) * part.mass, order, axis=1)
    starts = xp.searchsorted(cell[order], xp.arange(classes**2 + 1))
    sums = resampler.sums(columns, part.unit[order], starts)
    mass, log_loss, brier = sums.sum(axis=-1)
    found = {"logloss": ratio(log_loss, mass), "brier": ratio(brier, mass)} | macro_measures(sums[0], classes)
    each = []
    for label in xp.unique(part.y).tolist():
        sample = Binary(part.against_rest(label), resampler)
        each.append(sample.from_curve() | sample.from_tally(_discrimination))
    return _on_host(found) | {
        key: mean_of_defined(np.array([one[key] for one in each]), axis=0)
        for key in ("auc", "ici", NOISE + "ici")
        if key in each[0]
    }


def _regression(part: Part, resampler: Resampler) -> Draws:
    xp = module_of(part.p)
    # Centred on a row's own value, a constant is exactly zero and large offsets cost no precision.
    y, p = part.y - part.y[0], part.p.astype(np.float64) - part.p[0]
    errors = losses.squared_error(part.y, part.p), losses.absolute_error(part.y, part.p)
    columns = xp.stack([xp.ones(len(y)), *errors, y, p, y * y, p * p, y * p]) * part.mass
    totals = resampler.sums(columns, part.unit, xp.asarray([0, len(y)]))[..., 0]
    _, mse, mae, y, p, yy, pp, yp = to_host(ratio(totals, totals[0]))
    return {
        "mse": mse,
        "rmse": np.sqrt(mse),
        "mae": mae,
        "r2": 1 - ratio(mse, yy - y * y),
        "calibration_slope": ratio(yp - y * p, pp - p * p),
    }


def draws_of(task: Task, part: Part, resampler: Resampler) -> Draws:
    return {"binary": _binary, "multiclass": _multiclass, "regression": _regression}[task](part, resampler)
