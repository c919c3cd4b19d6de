"""The table as a device holds it. Each layout gives the rows of a set in a form that XGBoost takes."""

from typing import Any, Protocol, TypeAlias

import numpy as np
import scipy.sparse

from gputune.arrays import Array, module_of
from gputune.data import Schema
from gputune.data.matrix import row_blocks
from gputune.search.dimensions import Params

SPARSE_BELOW = 0.3  # the share of cells left, under which faster training outweighs slower predicting

Recoding: TypeAlias = dict[int, np.ndarray]  # for a column: the new code of each level, or NaN


class Table(Protocol):
    def take(self, index: np.ndarray, recoding: Recoding) -> Any: ...


def seen_levels(x: np.ndarray, index: np.ndarray, schema: Schema) -> dict[int, np.ndarray]:
    """For each categorical column that has levels these rows lack: whether they hold each level."""
    seen = {}
    for i, column in enumerate(schema.columns):
        if column.kind == "category":
            codes = x[index, i]
            held = np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=len(column.levels)) > 0
            if not held.all():
                seen[i] = held
    return seen


def recoding_for(x: np.ndarray, index: np.ndarray, schema: Schema) -> Recoding:
    """Codes that count only the levels of a training set, so that other rows' levels cannot shape a tree."""
    seen = seen_levels(x, index, schema)
    return {i: np.where(held, np.cumsum(held) - 1, np.nan).astype(np.float32) for i, held in seen.items()}


def recode(codes: Array, mapping: np.ndarray) -> Array:
    xp = module_of(codes)
    with_missing = xp.asarray(np.append(mapping, np.float32("nan")))
    return with_missing[xp.where(xp.isnan(codes), len(mapping), codes).astype(xp.int32)]


def recode_columns(rows: Array, recoding: Recoding) -> Array:
    for column, mapping in recoding.items():
        rows[:, column] = recode(rows[:, column], mapping)
    return rows


class DenseTable:
    """A NumPy or CuPy matrix."""

    def __init__(self, x: Array) -> None:
        self.x = x

    def take(self, index: np.ndarray, recoding: Recoding) -> Array:
        if not recoding and len(index) == len(self.x) and np.all(np.diff(index) == 1):
            return self.x
        return recode_columns(self.x.take(module_of(self.x).asarray(index), axis=0), recoding)


class SparseTable:
    """Leaves out the commoner value of each two-valued column, so that histograms skip those cells.

    The trees part the rows exactly as dense ones do, but they read the left-out value as missing. They are
    right only on rows in this layout, and are never saved.
    """

    def __init__(self, x: np.ndarray, common: np.ndarray) -> None:
        values, columns, counts = [], [], [np.zeros(1, np.int64)]
        for rows in row_blocks(*x.shape):
            chunk = x[rows]
            kept = (chunk != common) & (chunk == chunk)
            cells = np.flatnonzero(kept)
            values.append(chunk.ravel()[cells])
            columns.append(cells.astype(np.int32) % np.int32(x.shape[1]))
            counts.append(np.count_nonzero(kept, axis=1))
        parts = np.concatenate(values), np.concatenate(columns), np.cumsum(np.concatenate(counts))
        self.x = scipy.sparse.csr_matrix(parts, shape=x.shape)

    @classmethod
    def if_faster(cls, x: np.ndarray, schema: Schema) -> "SparseTable | None":
        sample = x[:: max(1, len(x) // 2000)]
        low, high = sample.min(axis=0), sample.max(axis=0)  # NaN where a value is missing, which rules it out
        two_valued = np.all((sample == low) | (sample == high), axis=0)
        two_valued &= np.array([c.kind != "category" for c in schema.columns])
        common = np.where(two_valued, np.where((sample == low).mean(axis=0) >= 0.5, low, high), np.nan)
        if ((sample != common) & (sample == sample)).mean() > SPARSE_BELOW or not two_valued.any():
            return None
        # The sample only suggests columns. Every row must bear them out.
        low, high = x.min(axis=0), x.max(axis=0)
        for rows in row_blocks(*x.shape):
            chunk = x[rows]
            two_valued &= np.all((chunk == low) | (chunk == high), axis=0)
        return cls(x, np.where(two_valued, common, np.nan).astype(np.float32))

    @staticmethod
    def suits(params: Params) -> bool:
        """Children swap sides in this layout, which matters to settings that look at the order of nodes."""
        by_order = params.get("colsample_bynode", 1) < 1 or params.get("max_leaves")
        by_side = params.get("monotone_constraints") or params.get("grow_policy", "depthwise") != "depthwise"
        return not (by_order or by_side) and params.get("min_child_weight", 1) > 0

    def take(self, index: np.ndarray, recoding: Recoding) -> scipy.sparse.csr_matrix:
        rows = self.x[index]
        for column, mapping in recoding.items():
            cells = rows.indices == column
            rows.data[cells] = recode(rows.data[cells], mapping)
        return rows
