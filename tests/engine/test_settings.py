"""Fixed XGBoost settings pass through."""

import json

import numpy as np
import pytest

from gputune import InputError
from tests.support import make_table, plain_model, tune

DEEP = {"max_depth": 4, "n_estimators": 15}


@pytest.mark.parametrize("constraint", [{"b <1": -1}, {1: -1}, [0, -1, 0, 0], "(0,-1,0,0)"], ids=str)
def test_a_monotone_constraint_holds(constraint):
    table = make_table().rename(columns={"b": "b <1"})[["y", "a", "b <1", "c", "d"]]
    sweep = np.zeros((50, 4))
    sweep[:, 1] = np.linspace(-3, 3, 50)
    free, held = (tune(table, space=DEEP | extra) for extra in ({}, {"monotone_constraints": constraint}))
    assert np.diff(free.predict(sweep)).max() > 0
    assert np.diff(held.predict(sweep)).max() <= 0 < np.ptp(held.predict(sweep))


def test_interaction_constraints_take_names():
    run = tune(make_table(), space=DEEP | {"interaction_constraints": [["a", "b"], ["c", "d"]]})
    for _, tree in run.model.booster.trees_to_dataframe().groupby("Tree"):
        used = set(tree["Feature"].dropna()) - {"Leaf"}
        assert used <= {"f0", "f1"} or used <= {"f2", "f3"}


@pytest.mark.parametrize("objective", ["count:poisson", "reg:tweedie"])
def test_counts_are_modelled_with_the_chosen_objective(objective, tmp_path):
    table = make_table()
    table["y"] = np.random.default_rng(0).poisson(np.exp(table["a"]))
    run = tune(table, task="regression", space={"max_depth": 2, "objective": objective}, out=tmp_path)
    assert json.loads(run.model.booster.save_config())["learner"]["objective"]["name"] == objective
    assert run.predictions["prediction"].min() > 0 and run.summary["assessment"]["r2"]["value"] > 0.2
    plain = plain_model(table, run.summary["selected"]["params"])
    assert np.array_equal(run.predict(table), plain.inplace_predict(table.drop(columns="y").to_numpy()))


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"objective": "count:poisson"}, "does not suit a binary"),
        ({"objective": "binary:logitraw"}, "does not suit a binary"),
        ({"monotone_constraints": {"A": 1}}, "'A', which is no predictor. Did you mean 'a'"),
        ({"monotone_constraints": {"a": "up"}}, "-1, 0 or 1"),
        ({"monotone_constraints": [1, 0]}, "2 signs.*4 predictors"),
    ],
)
def test_settings_that_do_not_suit_the_table_are_refused_before_any_fit(space, message, tmp_path):
    with pytest.raises(InputError, match=message):
        tune(make_table(), space=space, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
