"""Runs tasks on one device. Threads and Dask workers both call `Trainer.run`."""

import math
import re
import threading
from dataclasses import replace
from time import perf_counter

import xgboost as xgb

from gputune.engine.backends import backend_for
from gputune.engine.fit import Done, Effort, Job, Reading, Task
from gputune.engine.matrices import DEFAULT_BINS, MatrixCache, cache_bytes
from gputune.engine.readers import CurveReader, RefitReader
from gputune.engine.settings import booster_settings
from gputune.search.parameters import DEFAULT_RATE

OUT_OF_MEMORY = re.compile(r"bad_alloc|out of memory|cudaErrorMemoryAllocation|Memory allocation error", re.I)
DEVICE_FAULT = re.compile(r"cudaError|CUDA_ERROR|thrust::system")


class Stopped(Exception):
    """The run is ending, and nobody waits for this task."""


class Trainer:
    """Any number of threads may run tasks at once. Setting `stop` ends them within a round."""

    def __init__(self, job: Job, device: str = "cpu") -> None:
        self.job, self.backend = job, backend_for(job, device)
        self.cache = MatrixCache(self.backend, cache_bytes(job.x.nbytes))
        self.stop = threading.Event()

    def run(self, task: Task, threads: int = 1) -> Done:
        """A fit that XGBoost rejects gives failed readings. A fault of the machine raises."""
        readings: dict[int, Reading] = {}
        try:
            with self.backend.active():
                effort = self._train(task, threads, readings)
        except xgb.core.XGBoostError as error:
            if OUT_OF_MEMORY.search(str(error)):
                raise MemoryError(_reason(error)) from None
            if DEVICE_FAULT.search(str(error)):
                raise
            readings = dict.fromkeys(range(len(task.reads)), Reading(error=_reason(error))) | readings
            effort = Effort()
        return Done(task, tuple(readings[i] for i in range(len(task.reads))), effort)

    def _train(self, task: Task, threads: int, readings: dict[int, Reading]) -> Effort:
        job, backend, params = self.job, self.backend, task.fit.params
        start = perf_counter()
        deadline = math.inf if task.seconds is None else start + task.seconds
        max_bin = params.get("max_bin", DEFAULT_BINS)
        table = backend.table(params, saved=any(read.kind == "model" for read in task.reads))
        matrices = self.cache.get(task.fit, max_bin, table)
        matrix = matrices.train(task.fit, max_bin, threads)
        settings = backend.settings | booster_settings(params, job.schema, job.seed) | {"nthread": threads}
        booster = xgb.Booster(settings, [matrix])
        rate = max(params.get("learning_rate", DEFAULT_RATE), 1e-6)
        readers = {
            i: (CurveReader if read.tunes else RefitReader)(read, booster, matrices, backend, rate)
            for i, read in enumerate(task.reads)
        }
        ready, rounds, training = perf_counter(), 0, 0.0
        while readers:
            due, began, late = min(reader.due for reader in readers.values()), perf_counter(), False
            while rounds < due and not late:
                if self.stop.is_set():
                    raise Stopped
                booster.update(matrix, rounds)
                rounds, late = rounds + 1, perf_counter() > deadline
            training += perf_counter() - began
            for i, reader in list(readers.items()):
                if (late or reader.due == rounds) and (reading := reader.take(rounds, late)):
                    readings[i] = replace(reading, seconds=(perf_counter() - ready) * threads)
                    del readers[i]
        scoring = perf_counter() - ready - training
        times = (ready - start) * threads, training * threads, scoring * threads
        return Effort(rounds, rounds * matrix.num_row(), *times)


def _reason(error: Exception) -> str:
    """XGBoost's message without its time, source line and stack."""
    return re.sub(r"^\[[\d:]+\] \S+:\d+: ", "", str(error).strip()).splitlines()[0]
