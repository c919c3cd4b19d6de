"""Turns what users pass into arrays that the measures can trust, or says what is wrong with it."""

from typing import Any, NamedTuple

import numpy as np

from gputune.arrays import Array, module_of, to_host
from gputune.errors import InputError
from gputune.metrics.losses import OUTCOME_TYPES
from gputune.options import Task


class Sample(NamedTuple):
    y: Array
    p: Array
    weight: Array | None


def numbers(values: Any, name: str, xp: Any = np) -> Array:
    """A numeric array of the module xp. Its type is kept where it has one."""
    try:
        array = values if module_of(values) is not np else np.asarray(values)
        return xp.asarray(array if array.dtype.kind in "biuf" else array.astype(np.float64))
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} must be numbers, with none missing ({error}).") from None


def refuse(wrong: Array, values: Array, rule: str) -> None:
    if wrong.any():
        first = int(wrong.argmax())
        place = ", ".join(str(int(i)) for i in np.unravel_index(first, wrong.shape or 1))
        raise InputError(
            f"{rule}, but {int(wrong.sum()):,} of {wrong.size:,} are not. "
            f"The first is {values.ravel()[first].item()!r}, at index {place}."
        )


def same_length(values: Array, rows: int, name: str) -> None:
    if values.shape != (rows,):
        raise InputError(f"There are {rows:,} outcomes, but the {name} have shape {values.shape}.")


def thresholds(values: Any) -> np.ndarray:
    cuts = to_host(numbers(values, "thresholds", module_of(values))).astype(np.float64)
    refuse(~((cuts >= 0) & (cuts <= 1)), cuts, "The thresholds must be probabilities from 0 to 1")
    return cuts


def replicate_count(replicates: int) -> int:
    if not isinstance(replicates, int | np.integer) or replicates < 0:
        raise InputError(f"replicates must be a whole number, zero or more, not {replicates!r}.")
    return int(replicates)


def _predictions(p: Array, rows: int, task: Task, batch: bool) -> Array:
    xp, axes = module_of(p), 2 if task == "multiclass" else 1
    if not axes <= p.ndim <= axes + batch or p.shape[-axes] != rows or p.size == 0:
        each = "one row of class probabilities" if task == "multiclass" else "one prediction"
        raise InputError(
            f"There are {rows:,} outcomes, but the predictions have shape {p.shape}. "
            f"Their lengths must agree: give {each} for each outcome."
        )
    p = xp.ascontiguousarray(p, dtype=np.float32 if p.dtype == np.float32 else np.float64)
    if task == "regression":
        refuse(~xp.isfinite(p), p, "The predictions must be finite numbers")
    elif not (p.min() >= 0 and p.max() <= 1):
        refuse(~((p >= 0) & (p <= 1)), p, "The predictions must be probabilities from 0 to 1")
    if task == "multiclass":
        sums = p.sum(axis=-1)
        refuse(xp.abs(sums - 1) > 0.02, sums, "The sums of each row's class probabilities must be 1")
    return p


def _outcomes(y: Array, task: Task, classes: int) -> Array:
    if task == "regression":
        refuse(~module_of(y).isfinite(y), y, "The outcomes must be finite numbers")
    elif task == "multiclass":
        whole = (y >= 0) & (y < classes) & (y == module_of(y).floor(y))
        refuse(~whole, y, f"The outcomes must be class numbers from 0 to {classes - 1}")
    elif y.dtype != bool:
        refuse((y != 0) & (y != 1), y, "The outcomes must be 0 or 1")
    return y.astype(OUTCOME_TYPES[task], copy=False)


def _weights(weight: Array, rows: int) -> Array:
    same_length(weight, rows, "weights")
    refuse(~((weight >= 0) & (weight < np.inf)), weight, "The weights must be finite and zero or more")
    if not weight.any():
        raise InputError("Every weight is zero. Give some rows a positive weight.")
    return weight.astype(np.float64) / weight.max()


def validated(y: Any, p: Any, weight: Any, task: Task, *, batch: bool) -> Sample:
    """Every row, on the GPU if any of the arrays is."""
    xp = module_of(y, p, weight)
    y, p = numbers(y, "outcomes", xp), numbers(p, "predictions", xp)
    if y.ndim != 1 or len(y) == 0:
        raise InputError(f"The outcomes must be one vector with some rows, not an array of shape {y.shape}.")
    p = _predictions(p, len(y), task, batch)
    y = _outcomes(y, task, p.shape[-1])
    weight = None if weight is None else _weights(numbers(weight, "weights", xp), len(y))
    counted = y if weight is None else y[weight > 0]
    if task != "regression" and counted.min() == counted.max():
        raise InputError(
            f"The outcomes hold one class only ({int(counted[0])}). "
            "Predictions can be scored only on rows of at least two classes."
        )
    return Sample(y, p, weight)


def sample(y: Any, p: Any, weight: Any, task: Task = "binary", *, batch: bool = True) -> Sample:
    """The rows that have any weight."""
    y, p, weight = validated(y, p, weight, task, batch=batch)
    if weight is None or weight.all():
        return Sample(y, p, weight)
    xp = module_of(y)
    kept = xp.flatnonzero(weight)
    return Sample(y[kept], xp.take(p, kept, axis=-2 if task == "multiclass" else -1), weight[kept])
