"""The little that differs between training on the CPU and on a GPU."""

import json
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import xgboost as xgb

from gputune.arrays import Array
from gputune.engine.fit import Job
from gputune.engine.frames import table_maker
from gputune.engine.tables import DenseTable, SparseTable, Table
from gputune.errors import RunError
from gputune.search.dimensions import Params

Predictor: TypeAlias = Callable[[int], Array]  # from the first so many rounds, asked in rising order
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

    def free_bytes(self) -> int | None:
        """The device's free memory, where it has memory of its own."""
        return None

    def trim(self) -> None:
        """Hands the memory that pools hold unused back to the device."""

    def forget(self) -> None:
        """Drops the device's copies of the table."""
        for layout in ("_dense", "_sparse"):
            vars(self).pop(layout, None)


class Gpu(Cpu):
    """Matrices, predictions and scores are made on the device. Each thread has its own stream."""

    def __init__(self, job: Job, ordinal: int = 0) -> None:
        import cupy

        super().__init__(job)
        self.xp, self.ordinal = cupy, ordinal
        self.settings = {"device": f"cuda:{ordinal}", "max_cached_hist_node": GPU_HISTOGRAM_NODES}
        self._upload = table_maker()  # cuDF cannot be imported inside `active`, since it sets an allocator
        self._pool: int | None = None
        # XGBoost refuses CUDA's own pool on Windows and in builds with RMM, such as conda's.
        allowed = sys.platform != "win32" and not xgb.build_info().get("USE_RMM")
        if allowed and cupy.cuda.Device(ordinal).attributes.get("MemoryPoolsSupported"):
            runtime = cupy.cuda.runtime
            with cupy.cuda.Device(ordinal):
                self._pool = runtime.deviceGetMemPool(ordinal)
                # Left at 0, the pool would return its memory whenever a stream is waited for.
                runtime.memPoolSetAttribute(self._pool, runtime.cudaMemPoolAttrReleaseThreshold, sys.maxsize)

    def active(self) -> AbstractContextManager[Any]:
        cuda = self.xp.cuda
        with ExitStack() as stack:
            stack.enter_context(cuda.Device(self.ordinal))
            stack.enter_context(cuda.Stream.ptds)  # the stream that XGBoost uses in this thread
            # Importing cuDF takes CuPy's pool away, and then freeing any array waits for every stream.
            stack.enter_context(cuda.using_allocator(self.xp.get_default_memory_pool().malloc))
            if self._pool is not None:
                stack.enter_context(xgb.config_context(use_cuda_async_pool=True))
            stack.callback(self.settle)  # another thread may free the matrix that this one used
            return stack.pop_all()

    @cached_property
    def _dense(self) -> Table:
        return self._upload(self.job.x)

    @cached_property
    def _sparse(self) -> None:
        """XGBoost pads sparse rows on a GPU."""

    def held_out(self, rows: Any, types: list[str] | None) -> Any:
        return rows

    def predictor(self, booster: xgb.Booster, part: Any) -> Predictor:
        return InPlace(booster, part)

    def ready(self, matrix: xgb.DMatrix, max_bin: int) -> None:
        """XGBoost copies labels and cuts to the device lazily and without a lock: one round does it."""
        probe = xgb.train(self.settings | {"max_bin": max_bin, "max_depth": 1}, matrix, 1)
        used = json.loads(probe.save_config())["learner"]["generic_param"]["device"]
        if not used.startswith("cuda"):
            raise RunError("XGBoost trained on the CPU, not the GPU. `gputune doctor` says how to fix that.")
        matrix.get_label(), matrix.get_weight()  # the copies on the host are as lazy
        self.settle()

    def settle(self) -> None:
        self.xp.cuda.get_current_stream().synchronize()

    def free_bytes(self) -> int:
        with self.active():
            self.trim()
            return int(self.xp.cuda.Device(self.ordinal).mem_info[0])

    def trim(self) -> None:
        self.settle()
        self.xp.get_default_memory_pool().free_all_blocks()
        if self._pool is not None:
            self.xp.cuda.runtime.memPoolTrimTo(self._pool, 0)


class InPlace:
    """Predicts on the device, from the last margin and the new trees. `predict` would copy to the host."""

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
            self._rows,
            iteration_range=(self._done, rounds),
            predict_type=kind,
            validate_features=False,
            base_margin=self._margin,
        )


def backend_for(job: Job, device: str) -> Cpu:
    """`device` is "cpu" or "cuda:N"."""
    return Cpu(job) if device == "cpu" else Gpu(job, int(device.partition(":")[2] or 0))
