"""A real Dask scheduler with worker processes. Every result must equal that of the run in one process."""

import gc
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

from gputune import InputError, RunError
from gputune.engine.cluster import node, roster
from gputune.engine.trainer import Trainer
from tests.engine.processes import forked, patient_brier, readings_in, scheduler, serve, wait_until
from tests.support import assert_same_results, make_table, tune

SPACE = {"max_depth": [1, 2, 3], "subsample": {"low": 0.5, "high": 1.0}, "n_estimators": 3}
SLOW = {"method": "random", "space": SPACE, "trials": 10, "metric": patient_brier}


@pytest.fixture(scope="module")
def client():
    with (
        scheduler() as client,
        forked(serve, client.scheduler.address),
        forked(serve, client.scheduler.address),
    ):
        client.wait_for_workers(2)
        yield client


def held(client):
    """The stations and the task results on all workers."""

    def count(dask_worker):
        return len(node.STATIONS) + len(dask_worker.data)

    return sum(client.run(count).values())


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("binary", {"method": "tpe", "trials": 6, "space": {"learning_rate": {"low": 0.4, "high": 0.9}}}),
        ("multiclass", {}),
        ("regression", {"metric": lambda y, p: float(np.abs(y - p).max())}),
    ],
)
def test_a_cluster_gives_the_results_of_one_process(client, task, options):
    table = make_table(task=task)
    run = tune(table, client=client, device="auto", **options)
    assert_same_results(run, tune(table, **options))
    assert (run.summary["device"], run.summary["runtime"]["workers"]) == ("cpu", 2)
    assert client.status == "running"


def test_the_table_goes_out_once_short_fits_go_together_and_nothing_stays(client, monkeypatch):
    sent, submit = [], client.submit
    monkeypatch.setattr(client, "submit", lambda f, *a, **k: sent.append((f, a)) or submit(f, *a, **k))
    run = tune(make_table(), client=client, method="random", space=SPACE, trials=30)
    batches = [arguments[1] for function, arguments in sent if function is node.run_batch]
    assert len(sent) - len(batches) == 2  # one lease for each worker
    assert len(batches) < run.summary["fits"]["trained"] / 2
    assert sum(map(len, batches)) < 500 * run.summary["fits"]["trained"]
    sent.clear()
    wait_until(lambda: not held(client))

    def trainers():
        gc.collect()
        return sum(isinstance(thing, Trainer) for thing in gc.get_objects())

    wait_until(lambda: not any(client.run(trainers).values()))


def test_a_time_limit_holds_on_a_cluster(client):
    run = tune(make_table(), client=client, **SLOW | {"trials": 5000, "time_limit": 2})
    assert run.trials["trial"].max() < 4999 and len(run.predictions) == 180


def test_what_a_cluster_cannot_do_is_refused(client, monkeypatch):
    table, lock = make_table(), threading.Lock()
    with pytest.raises(InputError, match="names GPUs of this machine"):
        tune(table, client=client, device="cuda:0")
    with pytest.raises(InputError, match="not both"):
        tune(table, client=client, scheduler=client.scheduler.address)
    with pytest.raises(InputError, match="must be a running"):
        tune(table, client="tcp://127.0.0.1:1")
    with pytest.raises(InputError, match="is empty"):
        tune(table, scheduler="")
    with pytest.raises(InputError, match="metric cannot be sent"):
        tune(table, client=client, metric=lambda y, p: float(lock.locked()))
    monkeypatch.setattr(node, "describe", lambda: node.Node(node.versions(), 0, "CUDA finds no GPU"))
    with pytest.raises(InputError, match=r"needs GPUs, and on the worker at tcp://127.0.0.1:\d+ CUDA finds"):
        tune(table, client=client, device="cuda")
    monkeypatch.setattr(node, "describe", lambda: __import__("no_such_gputune"))
    with pytest.raises(InputError, match="cannot run gputune"):
        tune(table, client=client)


def test_an_error_in_the_users_metric_reaches_the_user(client):
    def broken(y, p):
        return 1 / (not node.STATIONS)

    with pytest.raises(ZeroDivisionError):
        tune(make_table(), client=client, metric=broken)
    wait_until(lambda: not held(client))


def coordinate(address, folder):
    tune(make_table(), scheduler=address, out=folder, **SLOW | {"trials": 40})


def test_the_coordinator_is_killed_at_20_random_moments(client, tmp_path):
    expected = tune(make_table(), out=tmp_path / "whole", **SLOW | {"trials": 40})
    rng, folder, kept = np.random.default_rng(0), tmp_path / "killed", 0
    for moment in np.sort(rng.uniform(0, 0.6, 20)) * readings_in(tmp_path / "whole"):
        with forked(coordinate, client.scheduler.address, folder) as coordinator:
            wait_until(lambda: held(client) and readings_in(folder) >= int(moment))  # noqa: B023
            coordinator.join(rng.uniform(0, 0.1))
        assert coordinator.exitcode == -9
        assert kept <= (kept := readings_in(folder))
        wait_until(lambda: not held(client))
    resumed = tune(make_table(), scheduler=client.scheduler.address, out=folder, **SLOW | {"trials": 40})
    assert_same_results(resumed, expected)
    assert resumed.summary["fits"]["restored"] > resumed.summary["fits"]["trained"] / 2 > 0


def test_workers_may_die_and_join_mid_run(tmp_path, caplog):
    with ThreadPoolExecutor(1) as pool, ExitStack() as stack:
        client = stack.enter_context(scheduler())

        def join():
            return stack.enter_context(forked(serve, client.scheduler.address))

        def progress():
            before = readings_in(tmp_path)
            wait_until(lambda: readings_in(tmp_path) > before + 8 or running.done())
            assert not running.done(), running.result()

        running = pool.submit(tune, make_table(), client=client, out=tmp_path, **SLOW | {"trials": 24})
        wait_until(lambda: roster.WAITING in caplog.text)
        first = join()
        progress()
        second = join()
        wait_until(lambda: sum(client.run(lambda: len(node.STATIONS)).values()) == 2)
        first.kill()
        progress()
        second.kill()  # now no worker has the table
        wait_until(lambda: caplog.text.count(roster.WAITING) == 2)
        join()
        assert_same_results(running.result(90), tune(make_table(), **SLOW | {"trials": 24}))


def test_another_version_is_refused_also_when_it_joins_late(tmp_path):
    with ThreadPoolExecutor(1) as pool, scheduler() as client, forked(serve, client.scheduler.address):
        running = pool.submit(tune, make_table(), client=client, out=tmp_path, **SLOW | {"trials": 200})
        wait_until(lambda: readings_in(tmp_path))
        with forked(serve, client.scheduler.address, "0.9"):
            with pytest.raises(RunError, match=r"XGBoost 0\.9, and this run needs .* resumes"):
                running.result(90)
            with pytest.raises(InputError, match=r"XGBoost 0\.9"):
                tune(make_table(), client=client)


def test_a_lost_scheduler_ends_the_run_in_plain_words(tmp_path):
    with ThreadPoolExecutor(1) as pool, scheduler() as client, forked(serve, client.scheduler.address):
        options = SLOW | {"trials": 200, "scheduler": client.scheduler.address}
        running = pool.submit(tune, make_table(), out=tmp_path, **options)
        wait_until(lambda: readings_in(tmp_path))
        client.cluster.close()
        with pytest.raises(RunError, match="scheduler was lost"):
            running.result(90)


def test_a_fit_that_kills_every_worker_ends_the_run(monkeypatch):
    def deadly(y, p):
        return os._exit(1) if node.STATIONS else 0.5

    monkeypatch.setattr("gputune.engine.cluster.workers.MOST_RECALLS", 0)
    with ThreadPoolExecutor(1) as pool, scheduler() as client, forked(serve, client.scheduler.address):
        running = pool.submit(tune, make_table(), client=client, metric=deadly)
        with pytest.raises(RunError, match="keep dying on one fit"):
            running.result(90)


def test_a_table_that_kills_every_worker_ends_the_run(monkeypatch):
    monkeypatch.setattr(node, "Lease", lambda *arguments: os._exit(1))
    monkeypatch.setattr(roster, "MOST_UPLOADS", 1)
    with ThreadPoolExecutor(1) as pool, scheduler() as client:
        running = pool.submit(tune, make_table(), client=client)
        with forked(serve, client.scheduler.address) as first:
            first.join(90)
        with forked(serve, client.scheduler.address), pytest.raises(RunError, match="as they take the table"):
            running.result(90)
