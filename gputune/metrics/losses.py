"""Measures that are the mean of a loss for each row. Binary y is boolean, and multiclass y an integer."""

from collections.abc import Callable

import numpy as np

from gputune.arrays import Array, module_of


def _of_true_class(y: Array, p: Array) -> Array:
    return p[..., module_of(p).arange(len(y)), y].astype(np.float64)


def log_loss(y: Array, p: Array) -> Array:
    """Probabilities stay one machine epsilon from 0 and 1, as in scikit-learn."""
    xp, tiny = module_of(p), float(np.finfo(p.dtype).eps)
    chance = xp.abs(xp.subtract(p, ~y, dtype=np.float64)) if y.dtype == bool else _of_true_class(y, p)
    return -xp.log(xp.minimum(xp.maximum(chance, tiny), 1 - tiny))


def squared_error(y: Array, p: Array) -> Array:
    xp = module_of(p)
    if y.dtype.kind == "i":
        return xp.square(p, dtype=np.float64).sum(axis=-1) - 2 * _of_true_class(y, p) + 1
    return xp.square(xp.subtract(p, y, dtype=np.float64))


def absolute_error(y: Array, p: Array) -> Array:
    xp = module_of(p)
    return xp.abs(xp.subtract(p, y, dtype=np.float64))


LOSSES: dict[str, Callable[[Array, Array], Array]] = {
    "logloss": log_loss,
    "brier": squared_error,
    "mse": squared_error,
    "mae": absolute_error,
}
OUTCOME_TYPES = {"binary": bool, "multiclass": np.int64, "regression": np.float64}


def mean(values: Array, weight: Array | None) -> Array:
    if weight is None:
        return values.sum(axis=-1) / values.shape[-1]
    return (values * weight).sum(axis=-1) / weight.sum(axis=-1)


def variance(y: Array, weight: Array | None) -> float:
    """NaN for a constant outcome, which leaves R² undefined."""
    return float(mean((y - mean(y, weight)) ** 2, weight)) if y.min() < y.max() else np.nan
