"""`auto` against a made-up loss surface, and through the engine."""

import math

import numpy as np
import pytest
import xgboost as xgb
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss

import gputune
from gputune.search.auto import Race
from gputune.search.seam import Problem, Score, Staged
from gputune.search.selection import select
from gputune.search.space import built_in, read_space
from tests.support import NUMBERS, make_table, tune

PROBLEM = Problem(rows=8000, folds=5, rarest=0.3)


def bowl(params):
    """Lowest at depth 5, half the columns and a child weight of 16, which is none of the strong starts."""
    gaps = (
        (params.get("max_depth", 5) - 5) / 8,
        params.get("colsample_bytree", 0.5) - 0.5,
        math.log(params.get("min_child_weight", 16) / 16) / 5,
    )
    return 0.3 + 0.05 * sum(gap**2 for gap in gaps)


def race(space, problem=PROBLEM, trials=None, seed=0, loss=bowl, one_se=False):
    """Every score, in the order asked."""
    search, scores = Staged(Race(space, problem, trials, seed, one_se).stages()), []
    while trial := search.ask():
        value, folds = loss(trial.params), trial.folds or problem.folds
        complete = not trial.rough and trial.rows is None and folds == problem.folds
        losses, rounds = tuple(value + 0.01 * f for f in range(folds)), trial.params.get("n_estimators", 50)
        failed = math.isnan(value)
        scores.append(
            Score(trial, error="no")
            if failed
            else Score(trial, np.mean(losses), losses, rounds, None, complete)
        )
        search.tell(scores[-1])
    return scores


ENTRIES = {
    "learning_rate": [
        0.07,
        [0.02, 0.2],
        {"low": 0.2, "high": 0.5},
        {"low": 0.001, "high": 0.01, "log": True},
    ],
    "n_estimators": [30, [10, 20], {"low": 50, "high": 1000}],
    "max_depth": [11, [1, 12], {"low": 5, "high": 6}],
    "max_bin": [512, [16, 1024], {"low": 100, "high": 200}],
    "gamma": [{"low": 0.5, "high": 2.0}],
    "grow_policy": [["depthwise", "lossguide"]],
}


@settings(max_examples=40)
@given(
    st.fixed_dictionaries({}, optional={name: st.sampled_from(ways) for name, ways in ENTRIES.items()}),
    st.sampled_from([None, 1, 2, 3, 5, 12]),
    st.sampled_from([1, 4]),
    st.sampled_from([150, 2_000_000]),
    st.booleans(),
)
def test_every_trial_is_in_the_space_and_the_winner_was_scored_in_full(written, trials, folds, rows, one_se):
    space = read_space(written)
    scores = race(space, Problem(rows, folds, 0.1), trials, one_se=one_se)
    for params in (score.trial.params for score in scores):
        assert params.keys() == written.keys()
        assert all(params[name] == value for name, value in space.fixed.items())
        assert all(params[name] in dimension for name, dimension in space.dimensions.items())
    assert select(scores).complete
    numbered = {}
    assert all(numbered.setdefault(s.trial.number, s.trial.params) == s.trial.params for s in scores)
    assert one_se or trials is None or len(numbered) <= trials


def test_it_improves_on_its_starts_and_more_trials_buy_more():
    space = built_in(categories=False, method="auto")

    def regret(trials):
        return np.mean(
            [bowl(select(race(space, trials=trials, seed=seed)).params) - 0.3 for seed in range(3)]
        )

    assert regret(70) < regret(None) < 0.7 * regret(10)
    rates = [select(race(space, trials=trials)).params["learning_rate"] for trials in (None, 70)]
    assert rates[1] < rates[0]


def test_a_large_table_is_screened_on_a_sample_that_holds_enough_events():
    space = built_in(categories=False, method="auto")
    common, rare = (race(space, Problem(1_000_000, 4, share))[0].trial.rows for share in (0.3, 0.002))
    assert common < 100_000 < rare < 1_000_000


def test_spare_time_goes_to_full_trials_and_never_to_hasty_ones(monkeypatch):
    monkeypatch.setattr("gputune.search.auto.race.MOST_TRIALS", 20)
    monkeypatch.setattr("gputune.search.auto.race.monotonic", lambda: 0.0)
    space = built_in(categories=False, method="auto")
    scores = race(space, Problem(8000, 5, 0.3, clock=lambda: 1e6))
    finals = [score.params for score in scores if score.complete]
    assert len({params["max_depth"] for params in finals}) > 1
    assert max(params["learning_rate"] for params in finals) == finals[0]["learning_rate"]
    assert finals[-1]["learning_rate"] < finals[0]["learning_rate"]


def test_failed_candidates_are_passed_over():
    scores = race(built_in(False, "auto"), loss=lambda p: math.nan if p["max_depth"] > 3 else bowl(p))
    assert any(score.error for score in scores) and select(scores).params["max_depth"] <= 3


def test_the_returned_parameters_and_rounds_give_the_inner_score():
    table = make_table(300, folds=3)
    selected = tune(table, method="auto", space=None, trials=6, assess="none", folds="fold").summary[
        "selected"
    ]
    losses = []
    for _, scored in table.groupby("fold"):
        rest = table.drop(scored.index)
        params = selected["params"] | {"objective": "binary:logistic", "nthread": 1}
        matrix = xgb.QuantileDMatrix(rest[NUMBERS].to_numpy(), rest["y"], max_bin=params["max_bin"])
        model = xgb.train(params, matrix, params.pop("n_estimators"))
        losses.append(log_loss(scored["y"], model.inplace_predict(scored[NUMBERS].to_numpy()).astype(float)))
    assert np.mean(losses) == pytest.approx(selected["inner_score"], rel=1e-6)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_it_beats_the_defaults_on_200_rows(task):
    table, fresh = make_table(200, task), make_table(3000, task, seed=1)
    runs = [tune(table, method="auto", space=space, assess="none") for space in (None, {"n_estimators": 100})]
    key = "rmse" if task == "regression" else "logloss"
    ours, default = (
        gputune.evaluate(fresh["y"], run.predict(fresh), replicates=0)[key]["value"] for run in runs
    )
    assert ours < default


def test_only_screened_curves_are_cut_short():
    scores = race(built_in(categories=False))
    assert {score.trial.most_rounds for score in scores if score.trial.rough} == {300}
    assert {score.trial.most_rounds for score in scores if score.complete} == {None}
