"""Every shortcut gives what the plain procedure gives."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, root_mean_squared_error

from gputune.engine import matrices, tables
from gputune.engine.fit import Done
from gputune.engine.trainer import Trainer
from tests.support import NUMBERS, assert_same_results, make_table, plain_model, tune

RANDOM = {"max_depth": {"low": 1, "high": 4}, "subsample": {"low": 0.5, "high": 1.0}, "colsample_bytree": 0.8}


def plain_loss(train, test, params, seed=0):
    return log_loss(test["y"], plain_model(train, params, seed).inplace_predict(test[NUMBERS].to_numpy()))


def plain_cv(rows, params, seed=0):
    return np.mean([plain_loss(rows[rows.fold != k], part, params, seed) for k, part in rows.groupby("fold")])


def test_a_grid_equals_a_plain_xgboost_loop():
    table = make_table(folds=3)
    space = {"max_depth": [1, 4], "n_estimators": [3, 12], "subsample": [0.8]}
    run = tune(table, folds="fold", space=space, seed=7)
    grid = [dict(zip(space, values, strict=True)) for values in product(*space.values())]
    choices = [*run.summary["outer"], run.summary["selected"]]
    for fold, choice in enumerate(choices):
        train, test = table[table.fold != fold], table[table.fold == fold]
        losses = [plain_cv(train, params, 7) for params in grid]
        searched = run.trials[run.trials.search == (f"outer {fold}" if len(test) else "final")]
        assert searched["score"].tolist() == pytest.approx(losses, abs=1e-6)
        assert choice["params"] == grid[np.argmin(losses)]
        model = plain_model(train, choice["params"], 7)
        if len(test):
            predicted = run.predictions[run.predictions.fold == fold]["prediction"]
            assert np.array_equal(predicted, model.inplace_predict(test[NUMBERS].to_numpy()))
            assert choice["score"] == pytest.approx(plain_loss(train, test, choice["params"], 7), abs=1e-6)
        else:
            assert np.array_equal(run.predict(table), model.inplace_predict(table[NUMBERS].to_numpy()))


@pytest.mark.parametrize("method", ["random", "auto"])
def test_plain_xgboost_reproduces_scores_whose_rounds_were_read_off_curves(method):
    table = make_table(folds=3)
    run = tune(table, folds="fold", method=method, trials=4, space=RANDOM, seed=3)
    selected, outer = run.summary["selected"], run.summary["outer"][1]
    train, test = table[table.fold != 1], table[table.fold == 1]
    assert selected["inner_score"] == pytest.approx(plain_cv(table, selected["params"], 3), abs=1e-6)
    assert outer["inner_score"] == pytest.approx(plain_cv(train, outer["params"], 3), abs=1e-6)
    assert outer["score"] == pytest.approx(plain_loss(train, test, outer["params"], 3), abs=1e-6)
    assert run.model.booster.num_boosted_rounds() == selected["params"]["n_estimators"]


def test_the_rounds_read_off_curves_are_as_good_as_the_best_of_a_long_run():
    table = make_table(300, "regression", folds=3)
    space = {"max_depth": 2, "learning_rate": 0.1}
    run = tune(table, folds="fold", assess="none", space=space)
    curves = []
    for k, test in table.groupby("fold"):
        model = plain_model(
            table[table.fold != k], space | {"n_estimators": 120}, objective="reg:squarederror"
        )
        each = (
            model.inplace_predict(test[NUMBERS].to_numpy(), iteration_range=(0, n)) for n in range(5, 121, 5)
        )
        curves.append([root_mean_squared_error(test["y"], p) for p in each])
    assert run.summary["selected"]["inner_score"] == pytest.approx(np.mean(curves, axis=0).min(), rel=0.005)


@pytest.mark.parametrize("method", ["random", "tpe", "auto"])
def test_sharing_fits_changes_no_result(method, monkeypatch):
    table, options = make_table(), {"method": method, "trials": 4, "space": RANDOM, "outer": 4}
    shared, run, alone = tune(table, **options), Trainer.run, []

    def each_read_alone(trainer, task, threads=1):
        done = [run(trainer, replace(task, reads=(read,)), threads) for read in task.reads]
        alone.extend(done)
        return Done(task, tuple(d.readings[0] for d in done))

    monkeypatch.setattr(Trainer, "run", each_read_alone)
    assert_same_results(shared, tune(table, **options))
    assert len(alone) > 1.2 * shared.summary["fits"]["trained"]


def flags_table(task):
    rng, table = np.random.default_rng(2), make_table(400, task)
    flags = pd.DataFrame(rng.random((400, 16)) < 0.15).add_prefix("flag").astype(float)
    flags["flag0"] = (table["a"] > 0.8).astype(float)
    flags["flag1"] = 1.0 + (table["b"].abs() < 1.2)  # its commoner value is the higher, and neither is zero
    flags.loc[::7, "flag2"] = np.nan
    site = np.where(np.arange(400) == 5, "rare", rng.choice(list("pqrstu"), 400))
    return pd.concat([table.drop(columns=["a", "b"]), flags], axis=1).assign(site=site)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_the_sparse_layout_changes_no_result(task, monkeypatch):
    table, take, taken = flags_table(task), tables.SparseTable.take, []
    options = {"method": "random", "trials": 3, "space": RANDOM | {"max_cat_to_onehot": [1, 100]}}
    monkeypatch.setattr(tables.SparseTable, "take", lambda *args: taken.append(1) or take(*args))
    monkeypatch.setattr(tables, "SPARSE_BELOW", 1)
    sparse = tune(table, **options)
    assert taken
    taken.clear()
    monkeypatch.setattr(tables, "SPARSE_BELOW", 0)
    dense = tune(table, **options)
    assert not taken
    assert_same_results(sparse, dense)


@pytest.mark.parametrize("method", ["random", "tpe", "auto"])
def test_results_do_not_depend_on_the_workers(method):
    runs = [tune(make_table(), method=method, trials=6, space=RANDOM, workers=n) for n in (1, 2, 5)]
    assert_same_results(runs[0], runs[1])
    assert_same_results(runs[0], runs[2])


def test_results_do_not_depend_on_what_the_cache_keeps(monkeypatch):
    options = {"method": "random", "trials": 3, "space": RANDOM, "workers": 2}
    cached = tune(make_table(), **options)
    monkeypatch.setattr(matrices, "LEAST_CACHE", 0)
    assert_same_results(cached, tune(make_table(), **options))


def test_another_seed_gives_other_folds_and_candidates():
    one, other = (tune(make_table(), method="random", trials=2, space=RANDOM, seed=seed) for seed in (0, 1))
    assert not np.array_equal(one.predictions["fold"], other.predictions["fold"])
    assert set(one.trials["subsample"]).isdisjoint(other.trials["subsample"])
