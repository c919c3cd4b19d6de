"""The contracts of the GPU path. Those that take `device` also run on the CPU, through stand-ins."""

import json
import sys
from contextlib import closing

import numpy as np
import pytest
import xgboost as xgb

from gputune import RunError
from gputune.arrays import to_host
from gputune.engine.backends import Cpu, Gpu, InPlace
from gputune.engine.cluster import local_gpus
from gputune.engine.fit import Fit, Read, Task
from gputune.engine.frames import FrameTable, matrix_table
from gputune.engine.selfcheck import CHECKS, sample
from gputune.engine.station import Station
from tests.engine.stand_ins import pretend_gpus
from tests.support import assert_same_results, make_table, tune

CURVES = {"max_depth": [2, 3], "learning_rate": 0.5}
gpu = pytest.mark.gpu


@pytest.fixture(params=["stand-in", pytest.param("real", marks=gpu)])
def device(request, monkeypatch):
    if request.param == "stand-in":
        pretend_gpus(monkeypatch, cudf=True)
    return request.param


def awkward(task="binary", rows=240):
    """With missing values, weights, and a category that has a level in one row only."""
    table, rng = make_table(rows, task), np.random.default_rng(1)
    table.loc[::9, "b"] = np.nan
    return table.assign(site=["rare", *rng.choice(list("pqrstu"), rows - 1)], w=rng.uniform(0.5, 2, rows))


@pytest.mark.filterwarnings("error::FutureWarning")
@pytest.mark.parametrize("classes", [2, 3])
def test_predicting_in_place_equals_the_cached_predictor(classes):
    rng, types = np.random.default_rng(0), ["q", "c"]
    x = np.column_stack([rng.normal(size=300), rng.integers(6, size=300)]).astype(np.float32)
    y = (x[:, 1] + (x[:, 0] > 0)) % classes
    x[::7, 0] = x[::11, 1] = np.nan
    matrix = xgb.QuantileDMatrix(x, y, feature_types=types, enable_categorical=True, nthread=1)
    goal = (
        {"objective": "multi:softprob", "num_class": 3} if classes > 2 else {"objective": "binary:logistic"}
    )
    booster, cpu = xgb.Booster(goal | {"nthread": 1, "max_cat_to_onehot": 1}, [matrix]), Cpu(None)
    in_place, cached = InPlace(booster, x), cpu.predictor(booster, cpu.held_out(x, types))
    for rounds in range(1, 13):
        booster.update(matrix, rounds - 1)
        if rounds in (1, 2, 5, 12):
            np.testing.assert_allclose(in_place(rounds), cached(rounds), atol=1e-6)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_gpu_agrees_with_the_cpu(device, task):
    table = awkward(task, 240 if device == "stand-in" else 5000)
    runs = [tune(table, weight="w", space=CURVES, device=name) for name in ("cuda:0", "cpu")]
    assert [run.summary["device"] for run in runs] == ["cuda", "cpu"]
    assert not runs[0].summary["fits"]["failed"]
    scores = [[outer["score"] for outer in run.summary["outer"]] for run in runs]
    np.testing.assert_allclose(*scores, rtol=1e-5 if device == "stand-in" else 0.03)


def test_fits_at_once_do_not_change_the_results(device):
    options = {"space": CURVES | {"subsample": 0.8, "colsample_bytree": 0.7}, "metric": "auc", "weight": "w"}
    table = awkward(rows=240 if device == "stand-in" else 100_000)  # enough for sums to span many blocks
    one, several = (tune(table, device="cuda:0", workers=n, **options) for n in (1, 4))
    assert (one.summary["runtime"]["workers"], several.summary["runtime"]["workers"]) == (1, 4)
    assert_same_results(one, several)


@pytest.mark.parametrize("columns", [1, 3])
def test_the_cudf_table_equals_the_cupy_one(device, columns):
    job, _ = sample()
    backend, x = Gpu(job), np.random.default_rng(0).integers(3, size=(50, columns)).astype(np.float32)
    pytest.importorskip("cudf")
    x[::4] = np.nan
    with backend.active():
        tables = FrameTable(x), matrix_table(x)
        for index in (np.arange(50), np.array([0, 3, 3, 49])):
            for recoding in ({0: np.float32([0, np.nan, 1])}, {}):
                np.testing.assert_array_equal(*(to_host(table.take(index, recoding)) for table in tables))


@pytest.mark.parametrize("check", ["table", "fit"])
def test_the_self_checks_pass(device, check):
    assert "agrees" in CHECKS[check](0)


def test_training_on_the_cpu_is_never_passed_off_as_the_gpu(monkeypatch):
    pretend_gpus(monkeypatch, trains=False)
    with pytest.raises(RunError, match="trained on the CPU"):
        tune(make_table(), device="cuda")


def test_only_the_gpu_asked_for_is_used_and_its_memory_is_given_back(monkeypatch):
    calls = pretend_gpus(monkeypatch, count=2, cudf=True, pools=True)
    run = tune(make_table(), device="cuda:1", workers=None)
    assert calls["cuda:1"] == 1 and calls["device 1"] and not calls["device 0"]
    assert calls["column"] == 4  # the table went up once
    assert calls["keep"] == 1 and calls["async"] >= run.summary["fits"]["trained"]
    assert calls["trim"] == calls["free"] == 2  # to measure the free memory, and at the end


def test_fits_at_once_and_the_cache_follow_from_the_memory(monkeypatch):
    job, _ = sample()
    stations = []
    for memory in (1 << 29, 3 << 29, 1 << 34):
        pretend_gpus(monkeypatch, memory=memory)
        stations.append(Station(job, "cuda:0", None))
    assert [station.width for station in stations] == [1, 2, 4]
    assert stations[0].trainer.cache.limit == 0 and 1 << 33 < stations[2].trainer.cache.limit < 1 << 34


@gpu
def test_boosters_train_on_the_device(monkeypatch):
    used, update = set(), xgb.Booster.update

    def watched(booster, *arguments, **keywords):
        update(booster, *arguments, **keywords)
        used.add(json.loads(booster.save_config())["learner"]["generic_param"]["device"])

    monkeypatch.setattr(xgb.Booster, "update", watched)
    run = tune(make_table(), device="cuda:0")
    assert used == {"cuda:0"} and len(run.predict(make_table())) == 180


@gpu
def test_a_local_cuda_cluster_gives_the_results_of_one_process():
    from gputune.engine.gpus import visible_gpus
    from tests.engine.processes import family, listening_hosts

    options = {"space": CURVES, "weight": "w", "workers": 2}
    with local_gpus(range(visible_gpus()[0]), 2) as client:
        run = tune(awkward(), client=client, device="auto", **options)
        assert listening_hosts(family(None)) == {"127.0.0.1"}
    assert run.summary["device"] == "cuda"
    alone = tune(awkward(), device="cuda:0", **options)
    assert run.trials.equals(alone.trials) and run.predictions.equals(alone.predictions)


@gpu
def test_device_memory_is_flat_over_500_fits():
    job, task = sample()
    free = []
    with closing(Station(job, "cuda:0", 1)) as station:
        for i in range(500):
            fit = Fit.of(task.fit.rows, {"max_depth": 2 + i % 5, "learning_rate": 0.1 + i / 5000})
            done = station.run(Task(fit, (Read("curve", task.reads[0].part, 6),)))
            assert not done.readings[0].error
            free.append(sys.modules["cupy"].cuda.Device(0).mem_info[0])
    assert free[99] - free[-1] <= 32 << 20
