"""Real Dask workers and coordinators on loopback, forked from a server that has imported the libraries."""

import asyncio
import logging
import multiprocessing
import os
import sqlite3
import sys
import time
from contextlib import closing, contextmanager, suppress

import numpy as np
import psutil

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        "pytest",
        "distributed",
        "gputune.api",
        "gputune.cli.tuning",
        "pandas",
        "scipy.stats",
        "duckdb",
        "optuna",
    ]
)


@contextmanager
def forked(function, *arguments):
    process = FORKS.Process(target=function, args=arguments)
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def serve(address, version=None):
    """Be a worker with one thread."""
    import xgboost
    from distributed import Worker

    async def work():
        async with Worker(address, host="127.0.0.1", nthreads=1, dashboard=False, memory_limit=0) as worker:
            await worker.finished()

    logging.disable(logging.ERROR)
    xgboost.__version__ = version or xgboost.__version__
    asyncio.run(work())


@contextmanager
def scheduler():
    """A client of a new scheduler, which has no workers yet."""
    import dask
    from distributed import Client, LocalCluster

    from gputune.engine.cluster.connection import LOOPBACK, UNWATCHED

    with (
        dask.config.set(UNWATCHED),
        LocalCluster(n_workers=0, silence_logs=logging.CRITICAL, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def command(words, log, environment=None):
    """Be `gputune ...` or `dask ...`, with standard error in the file `log`."""
    import dask.cli

    from gputune.cli import main

    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    os.environ.update(environment or {})
    dask.config.update(dask.config.config, dask.config.collect_env())
    sys.argv = words
    sys.exit(main(words[1:]) if words[0] == "gputune" else dask.cli.run_cli())


def wait_until(condition, seconds=90):
    end = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.02)
    return found


def readings_in(folder):
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"file:{folder}/ledger.sqlite?mode=ro", uri=True)) as db,
    ):
        return db.execute("SELECT count(*) FROM readings").fetchone()[0]
    return 0


def patient_brier(y, p):
    """In a worker it takes a while, so that a run lasts long enough to be disturbed and uses little CPU."""
    from gputune.engine.cluster import node

    time.sleep(0.025 * bool(node.STATIONS))
    return float(np.mean((y - p) ** 2))


def family(pid):
    return [parent := psutil.Process(pid), *parent.children(recursive=True)]


def listening_hosts(processes):
    return {c.laddr.ip for p in processes for c in p.net_connections() if c.status == psutil.CONN_LISTEN}


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
