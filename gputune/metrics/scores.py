"""One number for a vector of predictions, or an array of them for a batch with one vector in each row."""

from typing import Any

from gputune.arrays import Array, module_of
from gputune.metrics import checks, ranking
from gputune.metrics.objective import get_metric
from gputune.options import Task


def plain(values: Array) -> Any:
    """A Python number in place of an array with no axes."""
    return values if getattr(values, "ndim", 0) else float(values)


def score(metric: str, y: Any, p: Any, weight: Any = None, *, task: Task = "binary") -> Any:
    """Any metric that can drive a search. Multiclass predictions are rows × classes."""
    chosen = get_metric(metric, task)
    y, p, weight = checks.sample(y, p, weight, task)
    scorer = chosen.bind(y, weight)
    if p.ndim == 1 + (task == "multiclass"):
        return scorer(p)
    return module_of(p).asarray([scorer(vector) for vector in p])


def auc(y: Any, p: Any, weight: Any = None) -> Any:
    """The area under the ROC curve. A tie counts as half."""
    y, p, weight = checks.sample(y, p, weight)
    return plain(ranking.Auc(y, weight)(p))


def pr_auc(y: Any, p: Any, weight: Any = None) -> Any:
    """The average precision."""
    return score("pr-auc", y, p, weight)


def log_loss(y: Any, p: Any, weight: Any = None) -> Any:
    return score("logloss", y, p, weight)


def brier(y: Any, p: Any, weight: Any = None) -> Any:
    return score("brier", y, p, weight)
