"""The little that differs between training on the CPU and on a GPU."""

import json
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import xgboost as xgb

from gputune.arrays import Array
from gputune.engine.fit import Job
from gputune.engine.frames import upload
from gputune.engine.tables import DenseTable, SparseTable, Table
from gputune.errors import RunError
from gputune.search.dimensions import Params

Predictor: TypeAlias = Callable[
    [int], Array
]  # predictions of the first so many rounds, asked in rising order
GPU_HISTOGRAM_NODES = 1024  # keeps a booster's histogram cache small, so that several fit on one GPU


class Cpu:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.xp: Any = np
        self.settings: Params = {"device": "cpu"}
        self._lock = threading.Lock()

    def active(self) -> AbstractContextManager[Any]:
        """Surrounds all of a task's work, in the thread that does it."""
        return nullcontext()

    @cached_property
    def _dense(self) -> Table:
        return DenseTable(self.job.x)

    @cached_property
    def _sparse(self) -> Table | None:
        return SparseTable.if_faster(self.job.x, self.job.schema)

    def table(self, params: Params, saved: bool) -> Table:
        with self._lock:
            return (not saved and SparseTable.suits(params) and self._sparse) or self._dense

    def held_out(self, rows: Any, types: list[str] | None) -> Any:
        """A held-out part in the form that `predictor` takes."""
        return xgb.DMatrix(rows, feature_types=types, enable_categorical=True, nthread=1)

    def predictor(self, booster: xgb.Booster, part: Any) -> Predictor:
        """XGBoost keeps the margins of a matrix, and adds only the new trees."""
        return lambda rounds: booster.predict(part, iteration_range=(0, rounds), validate_features=False)

    def ready(self, matrix: xgb.DMatrix, max_bin: int) -> None:
        """Called on a new matrix before other threads may use it."""

    def settle(self) -> None:
        """Waits for the work that this thread has queued on the device."""


class Gpu(Cpu):
    """Matrices, predictions and scores are made on the device. Each thread has its own stream."""

    def __init__(self, job: Job, ordinal: int = 0) -> None:
        import cupy

        super().__init__(job)
        self.xp, self.ordinal = cupy, ordinal
        self.settings = {"device": f"cuda:{ordinal}", "max_cached_hist_node": GPU_HISTOGRAM_NODES}

    def active(self) -> AbstractContextManager[Any]:
        stack = ExitStack()
        stack.enter_context(self.xp.cuda.Device(self.ordinal))
        stack.enter_context(self.xp.cuda.Stream.ptds)  # the stream that XGBoost uses in this thread
        if self.xp.cuda.Device().attributes.get("MemoryPoolsSupported"):
            stack.enter_context(xgb.config_context(use_cuda_async_pool=True))
        return stack

    @cached_property
    def _dense(self) -> Table:
        return upload(self.job.x)

    @cached_property
    def _sparse(self) -> None:
        """XGBoost pads sparse rows on a GPU."""

    def held_out(self, rows: Any, types: list[str] | None) -> Any:
        return rows

    def predictor(self, booster: xgb.Booster, part: Any) -> Predictor:
        return InPlace(booster, part)

    def ready(self, matrix: xgb.DMatrix, max_bin: int) -> None:
        """XGBoost copies labels and cuts to the device lazily and without a lock: one round makes the copies."""
        probe = xgb.train(self.settings | {"max_bin": max_bin, "max_depth": 1}, matrix, 1)
        used = json.loads(probe.save_config())["learner"]["generic_param"]["device"]
        if not used.startswith("cuda"):
            raise RunError("XGBoost trained on the CPU, not the GPU. `gputune doctor` says how to fix that.")
        self.settle()

    def settle(self) -> None:
        self.xp.cuda.get_current_stream().synchronize()


class InPlace:
    """Predicts where the rows are, from the last margin and the new trees. `Booster.predict` would copy to the host."""

    def __init__(self, booster: xgb.Booster, rows: Array) -> None:
        self._booster, self._rows = booster, rows
        self._done, self._last = 0, 0
        self._margin: Array = None

    def __call__(self, rounds: int) -> Array:
        if self._last > self._done:  # margins are brought up only when another checkpoint follows
            self._margin, self._done = self._predict(self._last, "margin"), self._last
        self._last = rounds
        return self._predict(rounds, "value")

    def _predict(self, rounds: int, kind: str) -> Array:
        return self._booster.inplace_predict(
            self._rows, (self._done, rounds), kind, validate_features=False, base_margin=self._margin
        )


def backend_for(job: Job, device: str) -> Cpu:
    """`device` is "cpu" or "cuda:N"."""
    return Cpu(job) if device == "cpu" else Gpu(job, int(device.partition(":")[2] or 0))
