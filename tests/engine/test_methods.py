"""Every method, through the engine and past its random start, neither leaks nor minds an interruption."""

import sqlite3
from contextlib import closing

import pytest

from gputune.search.methods import METHODS
from gputune.search.samplers import SAMPLERS
from tests.support import assert_fold_untouched, assert_same_results, make_table, tune, with_fold_changed

SPACE = {
    "learning_rate": {"low": 0.05, "high": 1.5},
    "reg_lambda": {"low": 0.1, "high": 30.0},
    "n_estimators": 3,
}
TRIALS = {"tpe": 15, "cmaes": 15, "hyperopt-tpe": 25, "hyperopt-anneal": 8}


@pytest.mark.parametrize("method", METHODS)
def test_no_leak_and_resume(method, tmp_path):
    sampler = SAMPLERS.get(method)
    for module in sampler.needs if sampler else ():
        pytest.importorskip(module)
    table = make_table(120, folds=3)
    changed, kept = with_fold_changed(table, table.fold == 1)
    options = {"method": method, "folds": "fold", "space": SPACE}
    options["trials"] = TRIALS.get(method, 12 if sampler and sampler.slow else 4)
    if method == "grid":
        options["space"] = SPACE | {"learning_rate": [0.1, 0.5], "reg_lambda": [1, 9]}

    before, after = tune(table, out=tmp_path, **options), tune(changed, **options)
    assert_fold_untouched(before, after, 1, kept)
    if sampler:  # other folds saw the change, so a method that learns must have gone another way there
        assert before.trials["learning_rate"].equals(after.trials["learning_rate"]) != sampler.adaptive

    with closing(sqlite3.connect(tmp_path / "ledger.sqlite")) as ledger, ledger:
        ledger.execute("DELETE FROM readings WHERE rowid % 3 = 0")
    resumed = tune(table, out=tmp_path, workers=2, **options)
    assert_same_results(before, resumed)
    assert resumed.summary["fits"]["restored"] and resumed.summary["fits"]["trained"]
