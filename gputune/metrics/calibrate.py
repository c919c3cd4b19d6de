"""The calibration curve, its indices and its band."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gputune.arrays import Array, module_of
from gputune.errors import InputError
from gputune.metrics import checks, intervals, loess, ranking
from gputune.metrics.assessment import resampler_for
from gputune.metrics.draws import Binary
from gputune.metrics.predictions import Predictions, split
from gputune.metrics.scores import plain

_POINTS = 101


@dataclass(frozen=True, eq=False)
class Calibration:
    """The indices, and the curve on a grid over the predictions' range. A batch adds a leading axis."""

    ici: Any
    e50: Any
    e90: Any
    emax: Any
    grid: Array
    curve: Array


@dataclass(frozen=True, eq=False)
class Band:
    """The calibration curve with pointwise 95% limits, which are NaN where there are none."""

    grid: np.ndarray
    curve: np.ndarray
    low: np.ndarray
    high: np.ndarray


def calibration(y: Any, p: Any, weight: Any = None) -> Calibration:
    """R's `loess(y ~ p)`, not clipped, and the mean, median, 90th percentile and maximum of |curve − p|."""
    y, p, weight = checks.sample(y, p, weight)
    xp = module_of(p)
    rows = ranking.sort_rows(y, xp.atleast_2d(p), weight)
    curve, gaps = loess.smooth(rows)
    grid = rows.x[:, :1] + xp.linspace(0, 1, _POINTS) * (rows.x[:, -1:] - rows.x[:, :1])
    fields = *loess.indices(gaps, rows.weight, len(y)), grid, curve.at(grid)
    return Calibration(*(plain(field[0]) if p.ndim == 1 else field for field in fields))


def calibration_band(
    predictions: Predictions, *, label: int | None = None, replicates: int | None = None, seed: int = 0
) -> Band:
    """The mean of the repeats' curves. For a multiclass outcome, `label` is the class against the rest."""
    if predictions.task != ("binary" if label is None else "multiclass"):
        raise InputError("A calibration band needs binary predictions, or multiclass ones and a label.")
    parts, design = split(predictions)
    if not parts:
        return Band(*np.empty((4, 0)))
    resampler = resampler_for(parts, replicates, seed)
    if label is not None:
        parts = [part.against_rest(label) for part in parts]
    ends = float(min(part.p.min() for part in parts)), float(max(part.p.max() for part in parts))
    grid = np.linspace(*ends, _POINTS)
    curves = np.array([Binary(part, resampler).curve(grid) for part in parts])
    points = [intervals.percentile("curve", curves[..., i], design) for i in range(_POINTS)]
    return Band(grid, *np.array([(one.value, one.low, one.high) for one in points], dtype=np.float64).T)
