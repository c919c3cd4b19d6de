"""Figures of a regression. Rows appear only in bins of ten or more."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from gputune.data.profiles import SMALLEST_CELL
from gputune.metrics import Predictions
from gputune.report.figures import canvas
from gputune.report.figures.canvas import BLUE, GUIDE, TUNED

MOST_BINS = 20


class Bins(NamedTuple):
    """Equal numbers of rows, in the order of their predictions."""

    predicted: np.ndarray
    observed: np.ndarray
    errors: np.ndarray  # the 10th, 25th, 50th, 75th and 90th percentiles of observed less predicted


def binned(scored: Predictions) -> Bins | None:
    """None where there are too few rows for one bin."""
    s = scored if scored.weight is None else scored.select(scored.weight > 0)
    distinct = len(s.y) if s.row is None else int(np.count_nonzero(np.bincount(s.row)))
    count = min(MOST_BINS, distinct // SMALLEST_CELL)
    if not count:
        return None
    found = []
    for rows in np.array_split(np.argsort(s.p), count):
        y, p, weight = (
            s.y[rows].astype(float),
            s.p[rows].astype(float),
            None if s.weight is None else s.weight[rows],
        )
        errors = np.percentile(y - p, [10, 25, 50, 75, 90], weights=weight, method="inverted_cdf")
        found.append([np.average(p, weights=weight), np.average(y, weights=weight), *errors])
    columns = np.array(found).T
    return Bins(columns[0], columns[1], columns[2:])


def calibration(bins: Bins) -> Figure:
    figure, axes = canvas.single("Mean prediction", "Mean outcome")
    ends = [min(bins.predicted.min(), bins.observed.min()), max(bins.predicted.max(), bins.observed.max())]
    axes.plot(ends, ends, label="Perfect agreement", **GUIDE)
    axes.plot(bins.predicted, bins.observed, "o", markersize=3.5, color=BLUE, label="A bin of rows")
    canvas.key(axes, "upper left")
    return figure


def errors(bins: Bins) -> Figure:
    figure, axes = canvas.single("Mean prediction", "Outcome − prediction")
    axes.axhline(0, **GUIDE)
    axes.plot(bins.predicted, bins.errors[2], label="Median", **TUNED)
    for i, alpha, label in (1, 0.3, "Middle 50%"), (0, 0.13, "Middle 80%"):
        low, high = bins.errors[i], bins.errors[-1 - i]
        axes.fill_between(bins.predicted, low, high, color=BLUE, alpha=alpha, linewidth=0, label=label)
    canvas.key(axes, "upper left")
    return figure
