"""What runs inside a Dask worker."""

import pickle
import threading
import weakref
from dataclasses import dataclass
from time import monotonic

import xgboost as xgb

import gputune
from gputune.engine.backlog import Home
from gputune.engine.fit import Done, Task
from gputune.engine.gpus import gpu_bytes, visible_gpus
from gputune.engine.station import Station
from gputune.engine.trainer import Stopped

BATCH_SECONDS = 0.25  # a batch starts no further fit after this long, so a dying worker loses little

STATIONS: dict[str, Station] = {}  # by run


@dataclass(frozen=True)
class Node:
    versions: str
    gpu_bytes: int  # 0 without a GPU
    why_no_gpu: str


def versions() -> str:
    return f"gputune {gputune.__version__} and XGBoost {xgb.__version__}"


def describe() -> Node:
    count, why = visible_gpus()
    return Node(versions(), gpu_bytes(0) if count else 0, why)


class Lease:
    """Keeps a run's station open. It is the result of a task, so Dask drops it when the coordinator lets go
    or dies, and that stops the run's fits here and frees its table."""

    def __init__(self, run: str, job: bytes, kind: str, most: int) -> None:
        # Dask-CUDA shows each worker its own GPU first.
        STATIONS[run] = station = Station(pickle.loads(job), "cpu" if kind == "cpu" else "cuda:0", most)
        weakref.finalize(self, _close, run, station).atexit = False

    def __reduce__(self) -> str:
        raise TypeError("A lease stays in the memory of its worker.")


def _close(run: str, station: Station) -> None:
    if STATIONS.get(run) is station:
        del STATIONS[run]
    threading.Thread(target=station.close, daemon=True).start()  # the worker's event loop must not wait


@dataclass(frozen=True)
class Receipt:
    """The first tasks of a batch, done. The coordinator sends the others out again."""

    done: tuple[Done, ...] = ()
    worker: str = ""
    homes: tuple[Home, ...] = ()  # the matrices that it holds
    width: int = 0
    lost: bool = False  # its worker died, and Dask had no other


def run_batch(run: str, batch: bytes) -> Receipt:
    """`batch` is pickled tasks, which Dask then need not look into."""
    from distributed import get_worker

    station, began = STATIONS.get(run), monotonic()
    if station is None:  # Dask moved the batch to a worker that has no table yet
        return Receipt()
    tasks: list[Task] = pickle.loads(batch)
    done: list[Done] = []
    try:
        for task in tasks:
            done.append(station.run(task))
            if monotonic() - began > BATCH_SECONDS:
                break
    except Stopped:
        return Receipt()
    return Receipt(tuple(done), get_worker().address, tuple(station.trainer.cache.homes()), station.width)
