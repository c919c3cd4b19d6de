"""The nested procedure: what it counts, what selects, and what it does with failures."""

import weakref
from dataclasses import replace

import numpy as np
import pytest
import xgboost as xgb
from sklearn import metrics as sk

from gputune import InputError, metrics
from gputune.engine import matrices, trainer
from tests.support import GRID, NUMBERS, assert_same_results, make_table, plain_model, tune


def test_the_textbook_count_of_fits():
    space = {"max_depth": 1, "n_estimators": list(range(1, 21))}
    fits = tune(make_table(), outer=10, inner=5, space=space).summary["fits"]
    assert (fits["requested_for_assessment"], fits["requested"]) == (1010, 1111)
    assert fits["trained"] == 11 * 5 + 11  # one fit scores every round count


def test_outer_folds_share_their_inner_fits():
    fits = tune(make_table(), outer=5).summary["fits"]
    assert fits["requested"] == 2 * 25 + 6
    assert fits["trained"] <= 2 * 15 + 6


def best_over_thresholds(score):
    return lambda y, p: max(score(y.to_numpy() == 1, p >= t) for t in np.unique(p))


REFERENCES = {
    "logloss": (min, sk.log_loss),
    "auc": (max, sk.roc_auc_score),
    "brier": (min, sk.brier_score_loss),
    "ici": (min, lambda y, p: metrics.calibration(y.to_numpy(), p).ici),
    "pr-auc": (max, sk.average_precision_score),
    "balanced-accuracy": (max, best_over_thresholds(lambda y, c: (c[y].mean() + 1 - c[~y].mean()) / 2)),
    "f1": (max, best_over_thresholds(lambda y, c: 2 * (c & y).sum() / (c.sum() + y.sum()))),
    "rmse": (min, sk.root_mean_squared_error),
    "mse": (min, sk.mean_squared_error),
    "mae": (min, sk.mean_absolute_error),
    "r2": (max, sk.r2_score),
}


@pytest.mark.parametrize("metric", REFERENCES)
def test_every_metric_drives_the_selection(metric):
    best, reference = REFERENCES[metric]
    regression = metric in ("rmse", "mse", "mae", "r2")
    table = make_table(240, "regression" if regression else "binary", folds=2)
    objective = "reg:squarederror" if regression else "binary:logistic"
    run = tune(table, metric=metric, folds="fold", assess="none", space={"n_estimators": [2, 9, 40]})

    def score(rounds, fold):
        model = plain_model(table[table.fold != fold], {"n_estimators": rounds}, objective=objective)
        test = table[table.fold == fold]
        return reference(test["y"], model.inplace_predict(test[NUMBERS].to_numpy()))

    expected = {rounds: np.mean([score(rounds, 0), score(rounds, 1)]) for rounds in (2, 9, 40)}
    assert run.trials["score"].tolist() == pytest.approx(list(expected.values()), abs=1e-5)
    assert run.summary["selected"]["params"]["n_estimators"] == best(expected, key=expected.get)


@pytest.mark.parametrize("metric", ["logloss", "auc", "brier", "ici", "pr-auc", "balanced-accuracy", "f1"])
def test_every_class_metric_reads_rounds_off_curves_with_three_classes(metric):
    run = tune(make_table(task="multiclass"), metric=metric, space={"max_depth": 2, "learning_rate": 0.5})
    assert all(np.isfinite([outer["score"], outer["inner_score"]]).all() for outer in run.summary["outer"])
    assert run.summary["assessment"]["auc"]["value"] > 0.7


def test_a_failed_fit_is_recorded_with_its_reason_and_never_selected():
    run = tune(make_table(), space=GRID | {"subsample": [0.8, 1.5]})
    failed = run.trials[run.trials.subsample == 1.5]
    assert len(failed) == 8 and failed["score"].isna().all() and not failed["selected"].any()
    assert failed["error"].str.contains("subsample").all()
    assert run.summary["fits"]["failed"] and any("8 trial(s) failed" in w for w in run.summary["warnings"])


def test_a_score_of_nan_fails_that_trial_alone():
    def nan_for_stumps(y, p):
        return np.nan if len(np.unique(p)) <= 2 else ((y - p) ** 2).mean()

    run = tune(make_table(), metric=nan_for_stumps, space={"max_depth": 1, "n_estimators": [1, 20]})
    assert run.trials["error"].notna().tolist() == (run.trials["n_estimators"] == 1).tolist()
    assert run.summary["selected"]["params"]["n_estimators"] == 20


@pytest.mark.parametrize("method", ["grid", "tpe", "auto"])
def test_when_all_fits_fail_the_first_cause_is_the_error(method):
    space = GRID | {"objective": "count:poisson"}
    with pytest.raises(InputError, match=r"failed.*first cause.*(?i:label)"):
        tune(make_table(task="regression"), space=space, method=method, trials=3)


def test_an_error_in_the_users_metric_reaches_the_user():
    def broken(y, p):
        raise ZeroDivisionError("mine")

    with pytest.raises(ZeroDivisionError, match="mine"):
        tune(make_table(), metric=broken)


def test_models_and_matrices_do_not_pile_up(monkeypatch):
    alive, most = weakref.WeakSet(), []
    for kind in (xgb.Booster, xgb.DMatrix, xgb.QuantileDMatrix):

        def counted(self, *args, _init=kind.__init__, **keywords):
            alive.add(self)
            most.append(len(alive))
            _init(self, *args, **keywords)

        monkeypatch.setattr(kind, "__init__", counted)
    monkeypatch.setattr(matrices, "LEAST_CACHE", 30_000)
    space = {"max_bin": {"low": 2, "high": 500}, "n_estimators": 1}  # each candidate needs its own matrices
    run = tune(make_table(), method="random", trials=100, assess="none", inner=3, space=space)
    assert run.summary["fits"]["trained"] > 300 and max(most) < 20


def test_scaling_the_weights_changes_nothing():
    table = make_table().assign(w=np.random.default_rng(0).uniform(0.2, 3, 180))
    run = tune(table, weight="w")
    assert_same_results(run, tune(table.assign(w=table.w * 1024), weight="w"))
    assert not np.array_equal(run.predict(table), tune(table, drop="w").predict(table))
    rows = run.predictions
    expected = sk.brier_score_loss(rows.outcome, rows.prediction, sample_weight=table.w[rows.row])
    assert run.summary["assessment"]["brier"]["value"] == pytest.approx(expected, rel=0.01)


def test_an_edge_is_reported_and_extend_goes_beyond_it():
    space = {"learning_rate": [0.01, 0.02], "n_estimators": 5, "max_depth": 2}
    plain, wider = tune(make_table(), space=space), tune(make_table(), space=space, extend=True)
    assert any("learning_rate = 0.02 is at the upper edge" in w for w in plain.summary["warnings"])
    for choice in (*wider.summary["outer"], wider.summary["selected"]):
        assert choice["params"]["learning_rate"] > 0.02 and choice["params"]["n_estimators"] == 5
    assert wider.summary["selected"]["inner_score"] < plain.summary["selected"]["inner_score"]


def test_one_se_takes_a_simpler_model():
    options = {"space": {"max_depth": 1, "n_estimators": [1, 14, 15, 16]}, "assess": "none"}
    best, simple = (tune(make_table(), select=rule, **options).summary for rule in ("best", "one-se"))
    assert best["selected"]["params"]["n_estimators"] > simple["selected"]["params"]["n_estimators"] == 14


def test_a_model_that_the_outer_searches_agree_on_starts_early_and_is_kept_only_if_chosen(monkeypatch):
    table, models, started, run = make_table(folds=3), [], [], trainer.Trainer.run
    options = {"folds": "fold", "space": {"max_depth": [1, 3], "n_estimators": 6}}

    def scripted(self, task, cores=None):
        """The outer searches prefer depth 1. The final one, with twice their rows, prefers `final`."""
        depth, done = task.fit.params.get("max_depth"), run(self, task, cores)
        started.append(task.reads[0].kind)
        models.extend(depth for read in task.reads if read.kind == "model")
        loss = float(depth != (final if self.job.sets.size(task.fit.rows) > 100 else 1))
        return replace(done, readings=tuple(replace(r, losses=(loss,)) for r in done.readings))

    monkeypatch.setattr(trainer.Trainer, "run", scripted)
    for final, trained in (1, [1]), (3, [1, 3]):
        models.clear(), started.clear()
        chosen = tune(table, **options)
        assert models == trained and "score" in started[started.index("model") :]
        expected = plain_model(table, {"max_depth": final, "n_estimators": 6})
        assert np.array_equal(chosen.predict(table), expected.inplace_predict(table[NUMBERS].to_numpy()))
