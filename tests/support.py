"""Small simulated tables, and quick runs on them."""

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb

import gputune

QUIET = {"report": False, "progress": False, "device": "cpu", "workers": 1}
GRID = {"max_depth": [1, 3], "n_estimators": 6}
NUMBERS = ["a", "b", "c", "d"]


def make_table(rows=180, task="binary", seed=0, folds=0):
    """Four numbers, of which `a` and `b` matter, the outcome `y`, and with `folds` a column `fold`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 4)).round(3), columns=NUMBERS)
    signal = 1.5 * table["a"] + np.abs(table["b"]) - 1.2 + rng.normal(size=rows)
    if task == "multiclass":
        table["y"] = np.array(["low", "mid", "top"])[np.digitize(signal, [-1, 0.5])]
    else:
        table["y"] = (signal > 0).astype(int) if task == "binary" else signal.round(3)
    return table.assign(fold=np.arange(rows) % folds) if folds else table


def tune(table, **options):
    """By default a grid of two candidates in three outer folds."""
    return gputune.tune(table, "y", **QUIET | {"method": "grid", "space": GRID, "outer": 3} | options)


def compare(table, methods, **options):
    return gputune.compare(table, "y", methods, **QUIET | options)


def plain_model(rows, params, seed=0, columns=NUMBERS, objective="binary:logistic"):
    """XGBoost as anyone would call it, with recorded parameters."""
    settings = {"objective": objective, "seed": seed, "nthread": 1} | params
    rounds = settings.pop("n_estimators")
    return xgb.train(settings, xgb.QuantileDMatrix(rows[columns].to_numpy(), rows["y"], nthread=1), rounds)


def assert_same_results(one, other):
    for key in ("assessment", "outer", "selected", "warnings"):
        assert one.summary[key] == other.summary[key], key
    for name in ("predictions", "trials"):
        tables = [getattr(run, name).drop(columns="weight", errors="ignore") for run in (one, other)]
        assert tables[0].to_json() == tables[1].to_json(), name
    for name, shares in one.summary["importance"]["models"].items():  # sums of float32, in the order of nodes
        assert shares == pytest.approx(other.summary["importance"]["models"][name], abs=1e-6)
    assert np.array_equal(one.predictions["prediction"], other.predictions["prediction"])
    assert one.model.booster.save_raw() == other.model.booster.save_raw()


def with_fold_changed(table, fold):
    """Flips the labels of the rows in the mask `fold`, and scrambles the predictors of half of them.
    Also gives the numbers of the other half."""
    changed, rows = table.copy(), np.flatnonzero(fold)
    changed.loc[rows, "y"] = 1 - changed.loc[rows, "y"]
    changed.loc[rows[::2], NUMBERS] = np.random.default_rng(1).normal(3, 9, (len(rows[::2]), 4))
    return changed, rows[1::2]


def assert_fold_untouched(before, after, fold, kept):
    """The fold's search, its choice and its predictions for the rows in `kept` are bit-identical."""
    for key in ("params", "inner_score", "threshold"):
        assert before.summary["outer"][fold][key] == after.summary["outer"][fold][key], key
    searches = [run.trials.query(f"search == 'outer {fold}'") for run in (before, after)]
    assert searches[0].to_dict("records") == searches[1].to_dict("records")
    predicted = [run.predictions["prediction"][run.predictions["row"].isin(kept)] for run in (before, after)]
    assert len(predicted[0]) >= len(kept) > 0 and np.array_equal(*predicted)
