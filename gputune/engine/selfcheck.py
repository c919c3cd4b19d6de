"""Checks of one GPU against the CPU, on a small simulated table. Each says what it found, or raises."""

from collections.abc import Callable
from contextlib import closing

import numpy as np

from gputune import metrics
from gputune.arrays import to_host
from gputune.data import load_dataset
from gputune.datasets import make_cohort
from gputune.engine.backends import Gpu
from gputune.engine.fit import Fit, Job, Read, Task
from gputune.engine.station import Station
from gputune.errors import RunError
from gputune.options import TableOptions
from gputune.resampling import RowSets

ROWS = 4000


def sample() -> tuple[Job, Task]:
    data, sets = load_dataset(make_cohort(ROWS), TableOptions(target="y")), RowSets(ROWS)
    train, test = sets.add(np.arange(ROWS // 2)), sets.add(np.arange(ROWS // 2, ROWS))
    task = Task(Fit.of(train, {"max_depth": 3, "learning_rate": 0.2}), (Read("curve", test, 20),))
    return Job.of(data, sets, metrics.get_metric("logloss", "binary"), None, 0), task


def _agreement(gpu: object, cpu: object, tolerance: float) -> str:
    gap = float(np.max(np.abs(np.subtract(np.asarray(gpu), np.asarray(cpu)))))
    if not gap <= tolerance:
        raise RunError(f"it differs from the CPU by {gap:.1e}, and {tolerance:.0e} is allowed")
    return f"agrees with the CPU to {gap:.1e}"


def kernels(ordinal: int) -> str:
    """The AUC, the calibration curve and the bootstrap."""
    import cupy

    rng = np.random.default_rng(0)
    p = rng.beta(2, 5, ROWS)
    y = rng.random(ROWS) < p

    def measures(device: str, put: Callable[[np.ndarray], object]) -> list[float]:
        assessed = metrics.assess(metrics.Predictions(task="binary", y=y, p=p), replicates=50, device=device)
        scores = [metrics.get_metric(name, "binary").bind(put(y))(put(p)) for name in ("auc", "ici")]
        return [*scores, float(assessed["ici"].low or 0), float(assessed["ici"].high or 0)]

    with cupy.cuda.Device(ordinal):
        return _agreement(measures("cuda", cupy.asarray), measures("cpu", np.asarray), 1e-6)


def table(ordinal: int) -> str:
    """Rows come back from the device as they went there, missing values included."""
    job, _ = sample()
    job.x[::7, 1] = np.nan
    backend, index = Gpu(job, ordinal), np.arange(0, ROWS, 3)
    with backend.active():
        rows = to_host(backend.table({}, saved=True).take(index, {}))
    return _agreement(np.nan_to_num(rows, nan=-1), np.nan_to_num(job.x[index], nan=-1), 0)


def fit(ordinal: int) -> str:
    """The log loss along a curve. The devices place bins and break ties differently, so it is only close."""
    job, task = sample()

    def losses(device: str) -> tuple[float, ...]:
        with closing(Station(job, device, 1)) as station:
            (reading,) = station.run(task).readings
        if reading.error:
            raise RunError(reading.error)
        return reading.losses

    return _agreement(losses(f"cuda:{ordinal}"), losses("cpu"), 1e-2)


CHECKS = {"kernels": kernels, "table": table, "fit": fit}
