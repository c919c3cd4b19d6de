"""The Python calls."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import metrics as sk

import gputune
from gputune import InputError
from tests.support import GRID, assert_same_results, compare, make_table, tune


def test_a_call_writes_nothing_and_leaves_the_data_alone(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    table, space = make_table(), dict(GRID)
    run = tune(table, space=space)
    assert table.equals(make_table()) and space == GRID
    assert run.folder is None and not list(tmp_path.iterdir()) and capfd.readouterr() == ("", "")


def test_a_path_and_any_frame_give_the_same_run(tmp_path):
    polars, table = pytest.importorskip("polars"), make_table()
    table.to_csv(tmp_path / "data.csv", index=False)
    for source in (tmp_path / "data.csv", pa.table(table), polars.from_pandas(table)):
        assert_same_results(tune(source), tune(table))


def test_mistakes_in_a_call_are_named():
    with pytest.raises(InputError, match=r"no option 'trails'. Did you mean 'trials'"):
        tune(make_table(), trails=3)
    with pytest.raises(InputError, match="methods="):
        compare(make_table(), ["tpe"], method="tpe")
    with pytest.raises(InputError, match="--threshold needs a binary outcome"):
        tune(make_table(task="regression"), threshold=0.5)
    assert all(getattr(gputune, name) for name in gputune.__all__) and not hasattr(gputune, "nothing")


def test_a_function_is_a_loss_unless_it_says_otherwise():
    table = make_table().assign(w=np.arange(180) % 3 + 1)
    pairs = {"brier": sk.brier_score_loss, "auc": gputune.metrics.custom(sk.roc_auc_score, maximise=True)}
    for name, own in pairs.items():
        ours, theirs = (tune(table, metric=metric, weight="w") for metric in (name, own))
        assert theirs.trials["score"].tolist() == pytest.approx(ours.trials["score"].tolist(), abs=1e-6)
        assert theirs.trials["selected"].equals(ours.trials["selected"])


def test_an_optuna_sampler_searches_and_the_run_becomes_a_study(tmp_path):
    optuna = pytest.importorskip("optuna")
    space = {
        "max_depth": {"low": 1, "high": 3},
        "subsample": [0.7, 1.5],
        "grow_policy": ["depthwise", "lossguide"],
        "learning_rate": {"low": 0.2, "high": 0.5, "log": True},
    }
    options = {"method": optuna.samplers.RandomSampler(), "trials": 8, "space": space, "metric": "auc"}
    run = tune(make_table(), assess="none", extend=True, out=tmp_path, **options)
    assert_same_results(run, tune(make_table(), assess="none", extend=True, **options))
    study, selected = gputune.load(tmp_path).to_optuna(), run.summary["selected"]
    assert len(study.trials) == len(run.trials) and study.best_value == selected["inner_score"]
    assert study.best_params | study.best_trial.user_attrs == selected["params"]
    assert optuna.trial.TrialState.FAIL in {trial.state for trial in study.trials}
    with pytest.raises(InputError, match="no trials"):
        run.to_optuna(search="outer 0")


@pytest.fixture
def risks():
    table = make_table(300)
    return table["y"], 1 / (1 + np.exp(-2 * table["a"])), 1 / (1 + np.exp(-table["c"]))


def test_evaluate_agrees_with_scikit_learn(risks):
    y, p, other = risks
    weight = np.arange(300) % 4 + 1.0
    found = gputune.evaluate(y, p, other, weight=weight, threshold=0.4, replicates=50)
    expected = {
        "auc": sk.roc_auc_score(y, p, sample_weight=weight),
        "logloss": sk.log_loss(y, p, sample_weight=weight),
        "sensitivity": sk.recall_score(y, p >= 0.4, sample_weight=weight),
    }
    for name, value in expected.items():
        assert found[name]["low"] < found[name]["value"] == pytest.approx(value)
    gap = found["difference"]["auc"]
    assert gap["value"] == pytest.approx(expected["auc"] - found["other"]["auc"]["value"]) and gap["low"] > 0
    assert found == gputune.evaluate(y, p, other, weight=weight * 64, threshold=0.4, replicates=50)


def test_evaluate_takes_labels_and_what_predict_proba_gives(risks):
    y, p, _ = risks
    expected, both = gputune.evaluate(y, p, replicates=0), np.column_stack([1 - p, p])
    assert gputune.evaluate(list(y), both, replicates=0) == expected
    assert gputune.evaluate(np.where(y, "dead", "alive"), list(p), positive="dead", replicates=0) == expected


@pytest.mark.parametrize("labels", [("alive", "dead"), ("dead", "well"), (1, 2), (2, 1)], ids=str)
@pytest.mark.parametrize("common", [0, 1])
def test_two_columns_of_probabilities_are_in_the_order_of_the_sorted_labels(labels, common, risks):
    y, p, _ = risks
    y, p = (1 - y, 1 - p) if common else (y, p)
    columns = pd.DataFrame({labels[0]: 1 - p, labels[1]: p}).sort_index(axis=1).to_numpy()
    found = gputune.evaluate(np.array(labels)[y], columns, replicates=0)
    assert found["auc"]["value"] == pytest.approx(sk.roc_auc_score(y, p))


def test_evaluate_scores_several_classes_and_values():
    table = make_table(task="multiclass")
    p = tune(table).predict(table)
    assert gputune.evaluate(table.y, p, replicates=0)["logloss"]["value"] == pytest.approx(
        sk.log_loss(table.y, p)
    )
    table = make_table(task="regression")
    found = gputune.evaluate(table.y, table.a, replicates=0)
    assert found["r2"]["value"] == pytest.approx(sk.r2_score(table.y, table.a))


@pytest.mark.parametrize(
    ("y", "p", "message"),
    [
        ([1, 1, 1], [0.1, 0.2, 0.3], "one class"),
        ([0, 1, 1], [0.1, 0.2], "lengths differ"),
        ([0, 1, 1], [0.1, np.nan, 0.3], "finite"),
        ([0, 1, np.nan], [0.1, 0.2, 0.3], "missing or NaN"),
        ([0, 1, 1], [0.1, 0.2, 1.3], "1.3"),
    ],
)
def test_evaluate_gives_an_error_and_never_a_number(y, p, message):
    with pytest.raises(InputError, match=message):
        gputune.evaluate(y, p)
