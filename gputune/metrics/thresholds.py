"""Binary predictions turned into decisions. A row is called positive when p >= threshold."""

from typing import Any, Literal, NamedTuple

import numpy as np

from gputune.arrays import Array, module_of
from gputune.errors import InputError
from gputune.metrics import checks, ranking
from gputune.metrics.confusion import Confusion, at_every_threshold


class Roc(NamedTuple):
    """From (0, 0) to (1, 1), as the threshold falls."""

    false_positive_rate: Array
    sensitivity: Array
    threshold: Array


class NetBenefit(NamedTuple):
    """Treating nobody has a net benefit of zero."""

    threshold: Array
    model: Array
    treat_all: Array


def _tables(y: Array, p: Array, weight: Array | None) -> tuple[Array, Confusion]:
    counts = ranking.tally(ranking.sort_rows(y, p, weight))
    return counts.x, at_every_threshold(counts)


def best_threshold(
    y: Any, p: Any, weight: Any = None, criterion: Literal["youden", "f1"] = "youden"
) -> float:
    """The prediction that, as a threshold, gives the highest Youden's index or F1."""
    if criterion not in ("youden", "f1"):
        raise InputError(f"The criterion must be 'youden' or 'f1', not {criterion!r}.")
    x, tables = _tables(*checks.sample(y, p, weight, batch=False))
    return float(x[(tables.f1 if criterion == "f1" else tables.balanced_accuracy)[:-1].argmax()])


def roc_curve(y: Any, p: Any, weight: Any = None, *, points: int | None = None) -> Roc:
    """One point for each distinct prediction, or for drawing at most `points`, spaced evenly along it."""
    x, tables = _tables(*checks.sample(y, p, weight, batch=False))
    xp = module_of(x)
    thresholds = xp.concatenate([x, xp.full(1, np.inf)])
    curve = Roc((tables.fp / tables.fp[0])[::-1], tables.sensitivity[::-1], thresholds[::-1])
    if points is None or points > len(x):
        return curve
    length = curve.false_positive_rate + curve.sensitivity
    kept = xp.unique(xp.searchsorted(length, xp.linspace(0, float(length[-1]), points)))
    return Roc(*(values[kept] for values in curve))


def at_threshold(y: Any, p: Any, threshold: Any, weight: Any = None) -> Confusion:
    """The table at one threshold or several, whose properties are sensitivity, PPV, F1 and the rest.

    Its cells count rows. With weights they are scaled so that an average row counts one.
    """
    y, p, weight = checks.sample(y, p, weight)
    xp = module_of(p)
    cuts = xp.asarray(checks.thresholds(threshold))
    each = []
    for vector in xp.atleast_2d(p):
        x, tables = _tables(y, vector, None if weight is None else weight / weight.mean())
        places = xp.searchsorted(x, cuts.ravel())
        each.append(xp.stack([cell[places] for cell in tables]))
    return Confusion(*xp.stack(each, axis=1).reshape(4, *p.shape[:-1], *cuts.shape))


def net_benefit(y: Any, p: Any, thresholds: Any = None, weight: Any = None) -> NetBenefit:
    """The decision curve: true positives less false ones weighted by the threshold's odds, for each row."""
    cuts = checks.thresholds(np.arange(1, 100) / 100 if thresholds is None else thresholds)
    checks.refuse(cuts == 1, cuts, "The thresholds of a net benefit must be below 1")
    table = at_threshold(y, p, cuts, weight)
    cuts = module_of(table.tp).asarray(cuts)
    odds = cuts / (1 - cuts)
    everyone = table.tp + table.fn - odds * (table.fp + table.tn)
    return NetBenefit(cuts, (table.tp - odds * table.fp) / table.total, everyone / table.total)
