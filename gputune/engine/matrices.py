"""Each training set is quantised once, and kept with its held-out parts in a cache bounded by bytes."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import xgboost as xgb

from gputune.arrays import Array
from gputune.engine.backends import Cpu
from gputune.engine.fit import Fit
from gputune.engine.tables import Recoding, Table, recoding_for
from gputune.metrics import get_metric

DEFAULT_BINS = 256
LEAST_CACHE = 400 << 20


def cache_bytes(table_bytes: int) -> int:
    return max(LEAST_CACHE, table_bytes)


@dataclass(frozen=True)
class Part:
    """Held-out rows, ready to be scored."""

    rows: Any
    y: Array
    weight: Array
    metric: Callable[[Array], float]
    smooth: Callable[[Array], float] | None  # log loss or RMSE, where the metric is another
    has_both_classes: bool


class Matrices:
    """One training set in one layout, and the parts that its models are scored on."""

    def __init__(self, backend: Cpu, table: Table) -> None:
        self._backend, self._table, self._job = backend, table, backend.job
        self._lock = threading.Lock()
        self._parts: dict[str, Part] = {}
        self._recoding: Recoding = {}
        self._train: xgb.QuantileDMatrix | None = None
        kinds = ["c" if c.kind == "category" else "q" for c in self._job.schema.columns]
        self._types = kinds if "c" in kinds else None
        self.bytes = 0

    def train(self, fit: Fit, max_bin: int, threads: int) -> xgb.QuantileDMatrix:
        with self._lock:
            if self._train is None:
                job = self._job
                index = job.sets.sample(fit.rows, fit.most_rows, job.seed)
                self._recoding = recoding_for(job.x, index, job.schema)
                rows, (y, weight) = self._table.take(index, self._recoding), self._outcomes(index)
                matrix = xgb.QuantileDMatrix(
                    rows, y, weight=weight, max_bin=max_bin, feature_types=self._types,
                    enable_categorical=True, nthread=threads,
                )  # fmt: skip
                self._backend.ready(matrix, max_bin)
                self._train = matrix
                self.bytes += _bytes(rows, dense=2, sparse=13)
            return self._train

    def part(self, key: str) -> Part:
        with self._lock:
            if key not in self._parts:
                job = self._job
                index = job.sets[key]
                rows, (y, weight) = self._table.take(index, self._recoding), self._outcomes(index)
                smooth = get_metric("rmse" if job.schema.task == "regression" else "logloss", job.schema.task)
                distinct = job.metric.name not in (smooth.name, "mse", "r2")
                part = Part(
                    rows=self._backend.held_out(rows, self._types),
                    y=y,
                    weight=weight,
                    metric=job.metric.bind(y, weight, job.threshold),
                    smooth=smooth.bind(y, weight) if distinct else None,
                    has_both_classes=_varies(y if weight is None else y[weight > 0]),
                )
                self._backend.settle()
                self._parts[key] = part
                self.bytes += _bytes(rows, dense=8, sparse=8)
            return self._parts[key]

    def _outcomes(self, index: np.ndarray) -> tuple[Array, Array]:
        """Labels, and weights with a mean of 1, so that their scale does not act as a penalty."""
        job, xp = self._job, self._backend.xp
        weight = None if job.weight is None else job.weight[index]
        return xp.asarray(job.y[index]), None if weight is None else xp.asarray(weight / (weight.mean() or 1))


def _varies(y: Array) -> bool:
    return len(y) > 0 and bool(y.min() < y.max())


def _bytes(rows: Any, dense: int, sparse: int) -> int:
    """An estimate from the bytes that XGBoost takes for a cell, and for a row's label and offset."""
    return rows.size * (sparse if hasattr(rows, "nnz") else dense) + 24 * rows.shape[0]


class MatrixCache:
    def __init__(self, backend: Cpu, limit: int) -> None:
        self._backend, self.limit = backend, limit
        self._lock = threading.Lock()
        self._held: OrderedDict[tuple[Any, ...], Matrices] = OrderedDict()

    def get(self, fit: Fit, max_bin: int, table: Table) -> Matrices:
        key = (fit.home, max_bin, type(table))
        with self._lock:
            if key not in self._held:
                largest = max((m.bytes for m in self._held.values()), default=0)
                while (
                    self._held and sum(m.bytes or largest for m in self._held.values()) + largest > self.limit
                ):
                    self._held.popitem(last=False)
                self._held[key] = Matrices(self._backend, table)
            self._held.move_to_end(key)
            return self._held[key]

    def homes(self) -> list[tuple[str, int | None]]:
        """The training sets that are ready, the last used first."""
        with self._lock:
            return [key[0] for key, matrices in reversed(self._held.items()) if matrices.bytes]

    def clear(self) -> None:
        with self._lock:
            self._held.clear()
