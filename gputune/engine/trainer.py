"""Runs tasks on one device. Threads and Dask workers both call `Trainer.run`."""

import math
import re
import threading
from dataclasses import replace
from time import perf_counter

import xgboost as xgb

from gputune.engine.backends import backend_for
from gputune.engine.cores import Cores
from gputune.engine.fit import Done, Effort, Job, Reading, Task
from gputune.engine.matrices import DEFAULT_BINS, MatrixCache, cache_bytes
from gputune.engine.readers import CurveReader, RefitReader
from gputune.engine.settings import booster_settings
from gputune.search.parameters import DEFAULT_RATE

OUT_OF_MEMORY = re.compile(r"bad_alloc|out of memory|cudaErrorMemoryAllocation|Memory allocation error", re.I)
DEVICE_FAULT = re.compile(r"cudaError|CUDA_ERROR|thrust::system")


class Stopped(Exception):
    """The run is ending, and nobody waits for this task."""


class _Booster(xgb.Booster):
    """`update` matches the matrix's column names before every round, in several calls that each hand over
    the interpreter lock. A fit has one matrix, so once is enough."""

    _matched = False

    def _assign_dmatrix_features(self, data: xgb.DMatrix) -> None:
        if not self._matched:
            super()._assign_dmatrix_features(data)
            self._matched = True


class Trainer:
    """Any number of threads may run tasks at once. Setting `stop` ends them within a round."""

    def __init__(self, job: Job, device: str = "cpu") -> None:
        self.job, self.backend = job, backend_for(job, device)
        self.cache = MatrixCache(self.backend, cache_bytes(job.x.nbytes))
        self.stop = threading.Event()

    def run(self, task: Task, cores: Cores | None = None) -> Done:
        """A fit that XGBoost rejects gives failed readings. A fault of the machine raises."""
        readings: dict[int, Reading] = {}
        try:
            with self.backend.active():
                effort = self._train(task, cores or Cores(), readings)
        except xgb.core.XGBoostError as error:
            if OUT_OF_MEMORY.search(str(error)):
                raise MemoryError(_reason(error)) from None
            if DEVICE_FAULT.search(str(error)):
                raise
            readings = dict.fromkeys(range(len(task.reads)), Reading(error=_reason(error))) | readings
            effort = Effort()
        return Done(task, tuple(readings[i] for i in range(len(task.reads))), effort)

    def _train(self, task: Task, cores: Cores, readings: dict[int, Reading]) -> Effort:
        job, backend, params = self.job, self.backend, task.fit.params
        start, threads = cores.seconds(), cores.count
        deadline = math.inf if task.seconds is None else perf_counter() + task.seconds
        max_bin = params.get("max_bin", DEFAULT_BINS)
        table = backend.table(params, saved=any(read.kind == "model" for read in task.reads))
        matrices = self.cache.get(task.fit, max_bin, table)
        matrix = matrices.train(task.fit, max_bin, threads)
        settings = backend.settings | booster_settings(params, job.schema, job.seed) | {"nthread": threads}
        booster = _Booster(settings, [matrix])
        rate = max(params.get("learning_rate", DEFAULT_RATE), 1e-6)
        readers = {
            i: (CurveReader if read.tunes else RefitReader)(read, booster, matrices, backend, rate)
            for i, read in enumerate(task.reads)
        }
        ready, rounds, training = cores.seconds(), 0, 0.0
        while readers:
            due, began, late = min(reader.due for reader in readers.values()), cores.seconds(), False
            while rounds < due and not late:
                if self.stop.is_set():
                    raise Stopped
                if threads != cores.count:
                    threads = cores.count
                    booster.set_param({"nthread": threads})
                booster.update(matrix, rounds)
                rounds, late = rounds + 1, perf_counter() > deadline
            training += cores.seconds() - began
            for i, reader in list(readers.items()):
                if (late or reader.due == rounds) and (reading := reader.take(rounds, late)):
                    readings[i] = replace(reading, seconds=cores.seconds() - ready)
                    del readers[i]
        scoring = cores.seconds() - ready - training
        return Effort(rounds, rounds * matrix.num_row(), ready - start, training, scoring)


def _reason(error: Exception) -> str:
    """XGBoost's message without its time, source line and stack."""
    return re.sub(r"^\[[\d:]+\] \S+:\d+: ", "", str(error).strip()).splitlines()[0]
