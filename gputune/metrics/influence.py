"""Standard errors without a bootstrap, from how much each row moves an estimate."""

from math import isnan, nan, sqrt
from typing import NamedTuple

import numpy as np

from gputune.metrics import losses, ranking
from gputune.metrics.confusion import classify
from gputune.metrics.predictions import Design, Part, distinct

PROPORTIONS = ("accuracy", "sensitivity", "specificity", "ppv", "npv")
MEANS = (*losses.LOSSES, "rmse")
ANALYTIC = ("auc", *MEANS, *PROPORTIONS)


class Linear(NamedTuple):
    """An estimate, and each row's share of its error. NaN shares mean too few rows for a variance."""

    value: float
    influence: np.ndarray


def linear(key: str, part: Part) -> Linear:
    if key == "auc":
        if part.p.ndim == 1:
            return _auc(part)
        return _mean_of([_auc(part.against_rest(label)) for label in np.unique(part.y)])
    if key in PROPORTIONS:
        return _weighted_mean(*successes(key, part))
    value, influence = _weighted_mean(
        losses.LOSSES["mse" if key == "rmse" else key](part.y, part.p), part.mass
    )
    influence *= _unbiased(distinct(part.unit))
    return (
        Linear(sqrt(value), influence / (2 * sqrt(value) or 1)) if key == "rmse" else Linear(value, influence)
    )


def successes(key: str, part: Part) -> tuple[np.ndarray, np.ndarray]:
    """Which rows are classified rightly, and each row's weight in the proportion's denominator."""
    called = classify(part.p, part.threshold)
    if key == "accuracy":
        return called == part.y, part.mass
    among = {"sensitivity": part.y, "specificity": ~part.y, "ppv": called, "npv": ~called}[key]
    return called == part.y, part.mass * among


def _weighted_mean(values: np.ndarray, mass: np.ndarray) -> Linear:
    total = float(mass.sum()) or nan
    value = float((values * mass).sum()) / total
    return Linear(value, (values - value) * mass / total)


def _unbiased(units: int) -> float:
    return sqrt(units / (units - 1)) if units > 1 else nan


def _mean_of(estimates: list[Linear]) -> Linear:
    defined = [one for one in estimates if not isnan(one.value)] or estimates
    values, influences = zip(*defined, strict=True)
    return Linear(sum(values) / len(defined), np.mean(influences, axis=0))


def _placements(y: np.ndarray, p: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """For each row, the share of the other class that it is ordered rightly against."""
    order = ranking.order_of(p)
    rows = ranking.Rows(p[order], y[order], mass[order])
    _, negative, positive = ranking.tally(rows)
    level = np.cumsum(np.r_[False, rows.x[1:] != rows.x[:-1]])
    below = (np.cumsum(negative) - negative / 2) / negative.sum()
    above = (ranking.at_or_above(positive) - positive / 2) / positive.sum()
    placed = np.empty(len(y))
    placed[order] = np.where(rows.event, below[level], above[level])
    return placed


def _auc(part: Part) -> Linear:
    """The mean over the folds that hold both classes, with DeLong's components."""
    fold, mass = np.zeros(len(part.y), np.int64) if part.fold is None else part.fold, part.mass
    scored = []
    for k in np.flatnonzero(np.bincount(fold)):
        rows = np.flatnonzero(fold == k)
        y = part.y[rows]
        if y.any() and not y.all():
            placed = _placements(y, part.p[rows], mass[rows])
            scored.append((rows, y, placed, float(np.average(placed[y], weights=mass[rows[y]]))))
    influence = np.zeros(len(fold))
    if not scored:
        return Linear(nan, influence)
    value = float(np.mean([own for *_, own in scored]))
    for rows, y, placed, own in scored:
        for side in (y, ~y):
            members = rows[side]
            units = distinct(part.unit[members])
            # A lone unit sits exactly at its own fold's AUC, so it is measured against all the folds.
            centre, scale = (own, _unbiased(units)) if units > 1 else (value, _unbiased(len(scored)))
            influence[members] = (placed[side] - centre) * mass[members] * (scale / mass[members].sum())
    return Linear(value, influence / len(scored))


def combine(estimates: list[Linear], parts: list[Part], design: Design) -> tuple[float, float]:
    """The mean over repeats, and its variance.

    A unit's influence is summed over its rows and repeats before it is squared. Nadeau and Bengio's term
    for overlapping training sets is added to that.
    """
    defined = [(one, part) for one, part in zip(estimates, parts, strict=True) if not isnan(one.value)]
    if not defined:
        return nan, nan
    joint, apart = np.zeros(design.units), 0.0
    for one, part in defined:
        by_unit = np.bincount(part.unit, one.influence, design.units)
        joint += by_unit / len(defined)
        apart += float(np.square(by_unit).sum()) / len(defined)
    value = float(np.mean([one.value for one, _ in defined]))
    return value, float(np.square(joint).sum()) + design.overlap * apart
