"""Columns that give the outcome away. A few rows clear nearly all; only the rest are checked in full."""

import numpy as np

from gputune.data.schema import Column, Schema

_SAMPLE = 64  # rows, of each class


def perfect_predictors(x: np.ndarray, y: np.ndarray, schema: Schema) -> tuple[str, ...]:
    ordered = schema.task == "regression"
    if ordered:
        sample = np.arange(0, len(y), max(len(y) // _SAMPLE, 1))
    else:
        members = (np.flatnonzero(y == k) for k in range(len(schema.labels)))
        sample = np.concatenate([rows[:: max(len(rows) // _SAMPLE, 1)] for rows in members])
    few_x, few_y = x[sample].T, y[sample]
    return tuple(
        f"Column {column.name!r} alone predicts {schema.target!r} perfectly. If it is not known before the "
        "outcome, leave it out with --drop."
        for i, column in enumerate(schema.columns)
        if _decides(few_x[i], few_y, column, ordered) and _decides(x[:, i], y, column, ordered)
        if column.kind != "category" or 2 * len(column.levels) <= len(y)
    )


def _decides(values: np.ndarray, y: np.ndarray, column: Column, ordered: bool) -> bool:
    """Whether equal values have equal outcomes and, for a number, the outcome follows their order."""
    absent = np.isnan(values)
    if absent.any():
        if not ordered and y.max() == 1 and (absent == (y == y[absent][0])).all():
            return True  # it is filled in for one class only
        if absent.mean() > 0.5:
            return False
        values, y = values[~absent], y[~absent]
    order = values.argsort()
    values, steps = values[order], np.diff(y[order].astype(np.float64))
    if steps[values[1:] == values[:-1]].any() or not steps.any():
        return False
    if column.kind == "category":
        return True
    if ordered:
        return bool((steps >= 0).all() or (steps <= 0).all())
    return np.count_nonzero(steps) == len(np.unique(y)) - 1
