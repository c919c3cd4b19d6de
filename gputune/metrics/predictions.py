"""Predictions together with how they were made, which is what an honest interval depends on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, get_args

import numpy as np

from gputune.arrays import Array, module_of, to_host
from gputune.errors import InputError
from gputune.metrics import checks
from gputune.metrics.losses import OUTCOME_TYPES
from gputune.options import Task

_LABELS = ("group", "row", "repeat", "fold")


@dataclass(frozen=True, kw_only=True, eq=False)
class Predictions:
    """Every array has one entry for each prediction.

    `row` numbers the original rows, and so finds a row's copies in other repeats. `threshold` may also be
    one number. `test_share` is test rows over training rows in the outer splits, and 0 for a frozen model.
    """

    task: Task
    y: Array
    p: Array
    weight: Array | None = None
    group: Array | None = None
    row: Array | None = None
    repeat: Array | None = None
    fold: Array | None = None
    threshold: Array | float | None = None
    test_share: float = 0

    def select(self, chosen: Array) -> "Predictions":
        """The predictions that a mask or an index picks, such as those of a subgroup."""
        return self.with_arrays(lambda array: array[chosen])

    def with_arrays(self, change: Callable[[Array], Array]) -> "Predictions":
        return replace(self, **{k: change(v) for k, v in vars(self).items() if np.ndim(v) > 0})


class Part(NamedTuple):
    """One repeat. A unit is what the bootstrap draws: a group, or without groups an original row."""

    y: Array
    p: Array
    weight: Array | None
    unit: Array
    fold: Array | None = None
    threshold: Array | None = None

    @property
    def mass(self) -> Array:
        return module_of(self.y).ones(len(self.y)) if self.weight is None else self.weight

    def select(self, chosen: Array) -> "Part":
        return Part(*(None if array is None else array[chosen] for array in self))

    def against_rest(self, label: int) -> "Part":
        p = module_of(self.p).ascontiguousarray(self.p[:, label])
        return self._replace(y=self.y == label, p=p, threshold=None)

    def on(self, device: str) -> "Part":
        if device == "cpu":
            return self
        import cupy

        return Part(*(None if array is None else cupy.asarray(array) for array in self))


class Design(NamedTuple):
    """`overlap` is the share of one repeat's variance that overlapping training sets add."""

    units: int
    grouped: bool
    overlap: float = 0


def codes(labels: Any, rows: int, name: str) -> np.ndarray:
    """Labels of any type, numbered from 0."""
    import pandas as pd

    labels = to_host(labels)
    checks.same_length(labels, rows, f"{name} labels")
    numbered = pd.factorize(labels)[0]
    if numbered.min() < 0:
        raise InputError(f"The {name} is missing at index {numbered.argmin()}. Give every row a {name}.")
    return numbered.astype(np.int64, copy=False)


def check(predictions: Predictions) -> Predictions:
    """The same predictions as NumPy arrays, or an InputError that says what is wrong with them."""
    given = predictions
    if given.task not in get_args(Task):
        raise InputError(f"The task must be one of {', '.join(get_args(Task))}, not {given.task!r}.")
    if not 0 <= given.test_share < np.inf:
        raise InputError(f"test_share must be zero or more, not {given.test_share!r}.")
    sample = checks.validated(given.y, given.p, given.weight, given.task, batch=False)
    arrays: dict[str, Any] = {k: to_host(v) for k, v in sample._asdict().items() if v is not None}
    for name in _LABELS:
        if (labels := getattr(given, name)) is not None:
            arrays[name] = codes(labels, len(sample.y), name)
    if given.threshold is not None:
        if given.task != "binary":
            raise InputError(f"A threshold applies to a binary outcome, not to a {given.task} one.")
        threshold = checks.thresholds(given.threshold)
        if threshold.ndim:
            checks.same_length(threshold, len(sample.y), "thresholds")
        arrays["threshold"] = threshold if threshold.ndim else float(threshold)
    return replace(given, **arrays)


def split(predictions: Predictions) -> tuple[list[Part], Design]:
    """The repeats, on the host, without the rows that have no weight. There may be none."""
    given = predictions.with_arrays(to_host)
    if given.weight is not None and not given.weight.all():
        given = given.select(given.weight > 0)
    rows = len(given.y)
    if rows == 0:
        return [], Design(0, False)
    repeats = [slice(None)] if given.repeat is None else _members(codes(given.repeat, rows, "repeat"))
    labels = given.row if given.group is None else given.group
    if labels is None and len(repeats) > 1:
        raise InputError("Predictions from several repeats need `row`, so that a row's copies count once.")
    whole = Part(
        given.y.astype(OUTCOME_TYPES[given.task], copy=False),
        np.ascontiguousarray(given.p, dtype=np.float32 if given.p.dtype == np.float32 else np.float64),
        None if given.weight is None else given.weight.astype(np.float64) / given.weight.max(),
        np.arange(rows) if labels is None else codes(labels, rows, "row" if given.group is None else "group"),
        None if given.fold is None else codes(given.fold, rows, "fold"),
        None if given.threshold is None else np.full(rows, given.threshold, dtype=np.float64),
    )
    parts = [whole.select(members) for members in repeats]
    folds = np.mean([1 if part.fold is None else distinct(part.fold) for part in parts])
    return parts, Design(int(whole.unit.max()) + 1, given.group is not None, given.test_share * float(folds))


def _members(repeat: np.ndarray) -> list[Any]:
    return [np.flatnonzero(repeat == r) for r in range(repeat.max() + 1)] if repeat.any() else [slice(None)]


def distinct(numbered: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(numbered)))
