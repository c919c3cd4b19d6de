"""Paired comparisons of two models on the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import erfc, isfinite, nan, sqrt
from typing import Any

import numpy as np

from gputune.errors import InputError, did_you_mean
from gputune.metrics import influence, intervals
from gputune.metrics.assessment import keys_of, resampler_for
from gputune.metrics.draws import draws_of
from gputune.metrics.intervals import Estimate
from gputune.metrics.predictions import Design, Part, Predictions, check, split


@dataclass(frozen=True)
class Difference(Estimate):
    """The first model's measure minus the second's, with a two-sided p-value."""

    p_value: float | None = None


def difference(
    a: Predictions, b: Predictions, key: str, *, replicates: int | None = None, seed: int = 0
) -> Difference:
    """Analytic for the AUC, the losses and the proportions. Other measures take a bootstrap's variance."""
    keys = keys_of(a.task, None if b.threshold is None else a.threshold)
    if key not in keys:
        raise InputError(
            f"{key!r} is not among these predictions' measures: {', '.join(keys)}.{did_you_mean(key, keys)}"
        )
    (first, design), (second, _) = split(a), split(b)
    if a.task != b.task or len(first) != len(second) or not all(map(_same_rows, first, second)):
        raise InputError(
            "A paired comparison needs both models' predictions for the same rows, in one order."
        )
    if not first:
        return Difference(None)
    pairs = list(zip(first, second, strict=True))
    if key in influence.ANALYTIC:
        each = [(influence.linear(key, one), influence.linear(key, other)) for one, other in pairs]
        gaps = [influence.Linear(u.value - v.value, u.influence - v.influence) for u, v in each]
        return _tested(*influence.combine(gaps, first, design), design)
    resampler = resampler_for(first, replicates, seed)
    draws = np.array([[draws_of(a.task, part, resampler)[key] for part in pair] for pair in pairs])
    value, errors, widening = intervals.over_repeats(draws[:, 0] - draws[:, 1], design)
    return _tested(value, widening**2 * errors.var(ddof=1) if len(errors) > 1 else nan, design)


def _same_rows(one: Part, other: Part) -> bool:
    return all(
        np.array_equal(getattr(one, name), getattr(other, name)) for name in ("y", "unit", "fold", "mass")
    )


def _tested(value: float, variance: float, design: Design) -> Difference:
    if not isfinite(value):
        return Difference(None)
    if value == 0 and variance == 0:
        return Difference(0.0, 0.0, 0.0, 1.0)
    error = sqrt(variance)
    if not error > 1e-12 * abs(value):
        return Difference(value)
    half, z = intervals.critical(design) * error, abs(value) / error
    if not design.grouped:
        return Difference(value, value - half, value + half, erfc(z / sqrt(2)))
    from scipy.special import stdtr

    return Difference(value, value - half, value + half, float(2 * stdtr(design.units - 1, -z)))


def _frozen(y: Any, p: Any, weight: Any, group: Any) -> Predictions:
    return check(Predictions(task="binary", y=y, p=p, weight=weight, group=group))


def delong(y: Any, p: Any, weight: Any = None, group: Any = None) -> Estimate:
    """The AUC with DeLong's interval."""
    return intervals.analytic("auc", *split(_frozen(y, p, weight, group)))


def delong_test(y: Any, p: Any, other: Any, weight: Any = None, group: Any = None) -> Difference:
    """DeLong's paired test of the AUC of `p` minus that of `other`."""
    return difference(_frozen(y, p, weight, group), _frozen(y, other, weight, group), "auc")


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given."""
    given = np.asarray(p_values, dtype=np.float64)
    order = np.argsort(given)
    adjusted = np.empty(len(given))
    adjusted[order] = np.maximum.accumulate(given[order] * np.arange(len(given), 0, -1))
    return np.minimum(adjusted, 1).tolist()
