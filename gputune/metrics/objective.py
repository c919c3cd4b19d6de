"""The metrics that can drive a search. A metric is bound to a held-out part once, and then called often."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import isnan, nan, sqrt
from typing import TypeAlias

import numpy as np

from gputune.arrays import Array, module_of, to_host
from gputune.errors import InputError, did_you_mean
from gputune.metrics import confusion, device, loess, losses, ranking
from gputune.options import Task

Scorer: TypeAlias = Callable[[Array], float]
Binder: TypeAlias = Callable[[Array, Array | None, float | None], Scorer]


@dataclass(frozen=True)
class Metric:
    name: str
    maximise: bool
    binder: Binder

    def bind(self, y: Array, weight: Array | None = None, threshold: float | None = None) -> Scorer:
        """A thread-safe function from predictions to the score, or to NaN where there is none."""
        scorer = self.binder(y, weight, threshold)
        device.finish(y)
        return scorer


def _undefined(p: Array) -> float:
    return nan


def _unless_nan(scorer: Scorer) -> Scorer:
    return lambda p: nan if isnan(p.max()) else float(scorer(p))


def _loss(name: str, y: Array, weight: Array | None, threshold: float | None) -> Scorer:
    loss = losses.LOSSES[name]
    if weight is None:
        return lambda p: float(loss(y, p).sum()) / len(y)
    share = weight / weight.sum()
    return lambda p: float((loss(y, p) * share).sum())


def _rmse(y: Array, weight: Array | None, threshold: float | None) -> Scorer:
    mse = _loss("mse", y, weight, threshold)
    return lambda p: sqrt(mse(p))


def _r2(y: Array, weight: Array | None, threshold: float | None) -> Scorer:
    mse, spread = _loss("mse", y, weight, threshold), losses.variance(y, weight)
    return lambda p: 1 - mse(p) / spread


def _auc(y: Array, weight: Array | None, threshold: float | None) -> Scorer:
    auc = ranking.Auc(y, weight) if y.any() and not y.all() else _undefined
    return lambda p: float(auc(p))


def _pr_auc(y: Array, weight: Array | None, threshold: float | None) -> Scorer:
    if y.all() or not y.any():
        return _undefined
    return _unless_nan(lambda p: ranking.average_precision(ranking.tally(ranking.sort_rows(y, p, weight))))


def _ici(y: Array, weight: Array | None, threshold: float | None) -> Scorer:
    def ici(p: Array) -> float:
        rows = ranking.sort_rows(y, p, weight)
        return losses.mean(loess.smooth(rows)[1][0], rows.weight)

    return _unless_nan(ici)


def _classification(name: str, y: Array, weight: Array | None, threshold: float | None) -> Scorer:
    def macro(p: Array) -> float:
        table = confusion.table_of(y, confusion.classify(p, None), weight, p.shape[1])
        return confusion.macro_measures(table, p.shape[1])[name]

    def fixed(p: Array) -> float:
        table = confusion.table_of(y, confusion.classify(p, threshold), weight, 2)
        return getattr(confusion.Confusion(*table), name)

    def best(p: Array) -> float:
        tables = confusion.at_every_threshold(ranking.tally(ranking.sort_rows(y, p, weight)))
        return getattr(tables, name).max()

    return _unless_nan(macro if y.dtype != bool else best if threshold is None else fixed)


def _per_class(binder: Binder, y: Array, weight: Array | None, threshold: float | None) -> Scorer:
    """The mean over the classes present of a binary metric, each class against the rest."""
    if y.dtype == bool:
        return binder(y, weight, threshold)
    xp = module_of(y)
    scorers = {k: binder(y == k, weight, None) for k in xp.unique(y).tolist()}
    return lambda p: sum(score(xp.ascontiguousarray(p[:, k])) for k, score in scorers.items()) / len(scorers)


@dataclass(frozen=True)
class _BuiltIn:
    """Gives the outcome its task's type, and leaves out the rows that have no weight."""

    binder: Binder
    task: Task

    def __call__(self, y: Array, weight: Array | None, threshold: float | None) -> Scorer:
        y = y.astype(losses.OUTCOME_TYPES[self.task])
        weight = None if weight is None else weight.astype(np.float64)
        if weight is None or weight.all():
            return self.binder(y, weight, threshold) if len(y) else _undefined
        kept = module_of(y).flatnonzero(weight)
        scorer = self(y[kept], weight[kept], threshold)
        return lambda p: scorer(p[kept])


_CLASSES = ("binary", "multiclass")
_METRICS: dict[str, tuple[bool, tuple[str, ...], Binder]] = {
    "logloss": (False, _CLASSES, partial(_loss, "logloss")),
    "auc": (True, _CLASSES, partial(_per_class, _auc)),
    "brier": (False, _CLASSES, partial(_loss, "brier")),
    "ici": (False, _CLASSES, partial(_per_class, _ici)),
    "pr-auc": (True, _CLASSES, partial(_per_class, _pr_auc)),
    "balanced-accuracy": (True, _CLASSES, partial(_classification, "balanced_accuracy")),
    "f1": (True, _CLASSES, partial(_classification, "f1")),
    "rmse": (False, ("regression",), _rmse),
    "mse": (False, ("regression",), partial(_loss, "mse")),
    "mae": (False, ("regression",), partial(_loss, "mae")),
    "r2": (True, ("regression",), _r2),
}


def _users(function: Callable[..., float], y: Array, weight: Array | None, threshold: float | None) -> Scorer:
    outcome = to_host(y)
    keywords = {} if weight is None else {"sample_weight": to_host(weight)}
    return lambda p: float(function(outcome, to_host(p), **keywords))


def custom(function: Callable[..., float], maximise: bool = False, name: str | None = None) -> Metric:
    """A metric from `function(y, p)`. It is given NumPy arrays, and `sample_weight=` if rows have weights."""
    return Metric(name or str(getattr(function, "__name__", "custom")), maximise, partial(_users, function))


def get_metric(metric: str | Callable[..., float] | Metric, task: Task) -> Metric:
    """The metric of that name for the task. A plain function is a loss."""
    if isinstance(metric, Metric):
        return metric
    if callable(metric):
        return custom(metric)
    suitable = [name for name, (_, tasks, _) in _METRICS.items() if task in tasks]
    choose = f"Choose one of {', '.join(suitable)}."
    if metric not in _METRICS:
        raise InputError(f"There is no metric {metric!r}.{did_you_mean(str(metric), suitable)} {choose}")
    if metric not in suitable:
        raise InputError(f"The metric {metric!r} does not suit a {task} outcome. {choose}")
    maximise, _, binder = _METRICS[metric]
    return Metric(metric, maximise, _BuiltIn(binder, task))
