"""Columns into the float32 matrix, within the cache and on several threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import pyarrow as pa

from gputune.data.cells import Cells
from gputune.data.dates import to_days

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREADED_CELLS = 8_000_000  # below this, threads cost more than they save
_BLOCK_CELLS = 1 << 19  # the fingerprints in saved runs depend on it


def each(work: Callable[[Item], Result], items: Sequence[Item], n_cells: int) -> list[Result]:
    """Map in order. The error raised is always that of the first item that fails."""
    if n_cells < _THREADED_CELLS:
        return [work(item) for item in items]
    with ThreadPoolExecutor(min(pa.cpu_count(), 8)) as pool:
        return list(pool.map(work, items))


def row_blocks(n_rows: int, n_columns: int, scale: int = 1) -> list[slice]:
    step = max(scale * _BLOCK_CELLS // max(n_columns, 1), 512) | 1  # an odd stride spreads over the cache
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def narrowed(cells: Cells, values: np.ndarray) -> np.ndarray:
    """Numbers or dates in at most four bytes each, all of which float32 holds."""
    if values.dtype.kind == "M":
        values = to_days(values)
    if values.dtype.kind != "f":
        return values if values.itemsize <= 4 else values.astype(np.float32)
    with np.errstate(over="ignore"):
        values = values.astype(np.float32, copy=False)
    if np.isfinite(values).all():
        return values
    if np.isinf(values).any():
        cells.refuse(
            np.isinf(values),
            ", and XGBoost takes only finite numbers up to 3.4e38. Correct it, or leave the cell empty.",
        )
    return np.where(np.isnan(values), np.float32("nan"), values)  # one NaN, so that equal tables hash alike


def as_floats(codes: np.ndarray) -> np.ndarray:
    return np.where(codes < 0, np.float32("nan"), codes.astype(np.float32))


def stack(columns: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
    x = np.empty((n_rows, len(columns)), np.float32)

    def fill(rows: slice) -> None:
        block = np.concatenate([column[rows] for column in columns], dtype=np.float32)
        x[rows] = block.reshape(len(columns), -1).T

    each(fill, row_blocks(*x.shape, scale=2), x.size)  # each column of a block takes the interpreter lock
    return x
