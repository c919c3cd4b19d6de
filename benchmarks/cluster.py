"""Dask workers against threads, the coordinator's own cost, memory, and many simulated workers."""

import argparse
import heapq
import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import count
from statistics import median
from time import thread_time
from typing import Any
from unittest.mock import patch

import dask
import psutil
from distributed import Client, LocalCluster
from joblib import cpu_count

from benchmarks.timing import print_table, timed
from gputune.datasets import make_cohort
from gputune.engine.backlog import Backlog, Home
from gputune.engine.cluster.connection import LOOPBACK, UNWATCHED
from gputune.engine.cluster.node import describe
from gputune.engine.devices import open_workers
from gputune.engine.fit import Done, Effort, Reading, Task
from gputune.engine.ledger import Ledger
from gputune.engine.scheduler import Post, Scheduler, Tally
from gputune.engine.setup import Setup, prepare
from gputune.engine.station import Station
from gputune.engine.study import Entry, Study
from gputune.engine.threads import ThreadWorkers
from gputune.engine.trainer import Trainer
from gputune.options import Options

TINY = {"max_depth": [1, 2, 3], "subsample": {"low": 0.5, "high": 1.0}, "n_estimators": 3}


def setup_for(rows: int, method: str, **options: Any) -> Setup:
    return prepare("tune", make_cohort(rows), Options(target="y", device="cpu", **options), [method])


def study(setup: Setup, scheduler: Scheduler, watch: Callable[[Tally], None] = lambda tally: None) -> Tally:
    entries = [Entry(method) for method in setup.methods]
    Study(setup.job, setup.plan, setup.options, scheduler).run(entries, lambda _: watch(scheduler.tally))
    return scheduler.tally


def fit_all(setup: Setup, watch: Callable[[Tally], None] = lambda tally: None, **where: Any) -> Tally:
    """Every fit of a run, from sending the table to the last refit."""
    with (
        closing(Ledger(None)) as ledger,
        open_workers(setup.job, setup.placement, replace(setup.options, **where)) as workers,
    ):
        return study(setup, Scheduler(workers, ledger), watch)


@contextmanager
def cluster(workers: int) -> Iterator[Client]:
    """One-core workers, set up as those that gputune starts, that have imported it."""
    with (
        dask.config.set(UNWATCHED),
        LocalCluster(n_workers=workers, threads_per_worker=1, silence_logs=logging.ERROR, **LOOPBACK) as made,
        Client(made) as client,
    ):
        client.run(describe)
        yield client


def scaling(two: Client, rows: int, rounds: int, turns: int) -> None:
    space = {"max_depth": [3, 6], "learning_rate": [0.1, 0.3], "n_estimators": rounds}
    setup = setup_for(rows, "grid", space=space)
    with cluster(1) as one:
        places = {"client": one}, {"client": two}, {"workers": 2}
        times = [[timed(fit_all, setup, **place)[0] for place in places] for _ in range(turns)]
    single, double, threads = map(median, zip(*times, strict=True))
    runs = {"1 Dask worker": single, "2 Dask workers": double, "2 threads, in process": threads}
    print(f"\nA nested grid on the simulated cohort of {rows:,} rows, as the median of {turns} turns")
    print_table(
        ["Workers", "Seconds", "Speed against 1 Dask worker", "Time against 2 threads"],
        [(name, f"{s:.1f}", f"{single / s:.2f}×", f"{s / threads:.2f}×") for name, s in runs.items()],
    )


def memory(client: Client, fits: int) -> None:
    workers = [psutil.Process(pid) for pid in client.run(lambda: psutil.Process().pid).values()]
    marks, rows = [fits // 4, fits // 2, fits], []

    def watch(tally: Tally) -> None:
        if marks and tally.trained >= marks[0]:
            sizes = [process.memory_info().rss / 2**20 for process in (psutil.Process(), *workers)]
            rows.append([f"{marks.pop(0):,}", *(f"{size:.0f}" for size in sizes)])

    fit_all(setup_for(2000, "random", space=TINY, trials=fits // 15 + 1), watch, client=client)
    print("\nResident memory in MiB")
    print_table(["Fits", "Coordinator, with Dask's scheduler", "Worker 1", "Worker 2"], rows)


def empty_fits(client: Client, trials: int) -> None:
    """The workers answer every read of a search at once. They are of no further use afterwards."""

    def stop_training() -> None:
        def run(trainer: Trainer, task: Task, cores: object = None) -> Done:
            return Done(task, tuple(Reading((read.rounds or 1,), (0.5,)) for read in task.reads))

        Trainer.run = run  # type: ignore[method-assign, assignment]

    client.run(stop_training)
    seconds, tally = timed(fit_all, setup_for(500, "random", space=TINY, trials=trials), client=client)
    print("\nEmpty fits through the searches, the scheduler, Dask and the ledger")
    print_table(["Fits", "A second"], [(f"{tally.trained:,}", f"{tally.trained / seconds:,.0f}")])


class Simulated:
    """Workers that take a fit's recorded time, on a virtual clock. Searching and sending take none."""

    def __init__(self, slots: int, record: Ledger, quantising: float) -> None:
        self.slots, self.now, self.busy = slots, 0.0, 0.0
        self._record, self._quantising, self._order = record, quantising, count()
        self._homes: list[list[Home]] = [[] for _ in range(slots)]
        self._idle = list(range(slots))
        self._running: list[tuple[float, int, int, Done]] = []

    def fill(self, backlog: Backlog, post: Post) -> None:
        while backlog and self._idle:
            held = self._homes[worker := self._idle.pop()]
            task = backlog.take(held, shun=(home for homes in self._homes for home in homes))
            readings = tuple(self._recorded(task))
            seconds = max(reading.seconds for reading in readings)
            if task.fit.home not in held:
                held.insert(0, task.fit.home)
                seconds += self._quantising
            self.busy += seconds
            done = Done(task, readings, Effort(training=seconds))
            heapq.heappush(self._running, (self.now + seconds, next(self._order), worker, done))
        self.now, _, worker, done = heapq.heappop(self._running)
        self._idle.append(worker)
        post(done)

    def _recorded(self, task: Task) -> Iterator[Reading]:
        for read in task.reads:
            known = self._record.get(task.fit, read)
            assert known is not None, "the replay asked for a fit that the recorded run did not"
            yield known[0]

    def close(self) -> None:
        self._running.clear()


def replay(setup: Setup) -> list[str]:
    with closing(Ledger(None)) as record:
        with (
            patch("gputune.engine.cores.perf_counter", thread_time),  # other load must not stretch a fit
            closing(ThreadWorkers(Station(setup.job, "cpu", cpu_count()), spread=False)) as workers,
        ):
            tally = study(setup, Scheduler(workers, record))
        cells = [setup.methods[0].name, f"{tally.trained:,}"]
        matrices = len({split.train for outer in setup.plan.outer for split in (outer.split, *outer.inner)})
        for slots in (8, 64):
            simulated = Simulated(slots, record, tally.effort.quantising / matrices)
            with closing(Ledger(None)) as ledger:
                study(setup, Scheduler(simulated, ledger))
            cells.append(f"{simulated.busy / (slots * simulated.now):.0%}")
    return cells


def simulation(rows: int, trials: int, quick: bool) -> None:
    rates = {"low": 0.1, "high": 0.3, "log": True}
    ranges = {
        "max_depth": {"low": 2, "high": 8},
        "learning_rate": rates,
        "subsample": {"low": 0.5, "high": 1.0},
    }
    grid = {"max_depth": [2, 4, 6, 8], "learning_rate": [0.1, 0.3], "subsample": [0.6, 1.0]}
    setups = [
        setup_for(rows, "auto", **({"space": TINY, "trials": trials} if quick else {})),
        setup_for(rows, "tpe", space=TINY if quick else ranges, trials=trials),
        setup_for(rows, "grid", space=grid, trials=trials),
    ]
    print(f"\nSimulated workers: the share of their time that is busy, from fits on {rows:,} rows")
    print_table(["Method", "Fits", "8 workers", "64 workers"], map(replay, setups))


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a smoke run of a few seconds")
    quick = parser.parse_args(argv).quick
    with cluster(2) as client:
        memory(client, 100 if quick else 2000)
        scaling(client, *((1000, 3, 1) if quick else (100_000, 70, 3)))
        empty_fits(client, 30 if quick else 500)
    simulation(*((300, 2) if quick else (2000, 40)), quick)


if __name__ == "__main__":
    main()
