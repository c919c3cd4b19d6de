"""What a run says of itself agrees with its own predictions."""

import json

import numpy as np
import pytest
from sklearn import metrics as sk

import gputune
from gputune import InputError
from gputune.results.importance import stability
from tests.support import GRID, assert_same_results, compare, make_table, tune


def value(found, name):
    return found[name]["value"]


def test_the_folder_holds_the_documented_files_and_no_pickle(tmp_path):
    table = make_table()
    table.loc[[0, 9], "y"] = np.nan
    run = tune(table, out=tmp_path)
    saved = json.loads((tmp_path / "summary.json").read_text())
    assert saved == json.loads(json.dumps(run.summary))
    assert [saved[key] for key in ("format", "task", "metric", "device")] == [1, "binary", "logloss", "cpu"]
    assert {"model.ubj", "predictions.parquet", "schema.json", "trials.parquet"} <= {
        path.name for path in tmp_path.iterdir()
    }
    assert not any(path.read_bytes().startswith(b"\x80") for path in tmp_path.iterdir())
    rows = gputune.load(tmp_path).predictions
    assert list(rows)[:5] == ["row", "repeat", "fold", "outcome", "prediction"]
    assert (
        rows.row.tolist() == table.dropna().index.tolist() and (rows.outcome == table.y.dropna().values).all()
    )
    assert len(run.trials) == 4 * 2 and run.trials.groupby("search")["selected"].sum().eq(1).all()


def test_a_run_from_a_newer_version_is_refused(tmp_path):
    summary = tune(make_table(), out=tmp_path).summary
    (tmp_path / "summary.json").write_text(json.dumps(summary | {"format": 99}))
    with pytest.raises(InputError, match="newer gputune"):
        gputune.load(tmp_path)


def test_the_auc_is_the_mean_over_folds_and_calibration_is_pooled():
    run = tune(make_table(), metric="auc")
    rows, found = run.predictions, run.summary["assessment"]
    by_fold = [sk.roc_auc_score(part.outcome, part.prediction) for _, part in rows.groupby("fold")]
    assert [outer["score"] for outer in run.summary["outer"]] == pytest.approx(by_fold)
    assert found["auc"]["low"] < value(found, "auc") == pytest.approx(np.mean(by_fold))
    pooled = gputune.metrics.calibration(rows.outcome.to_numpy(), rows.prediction.to_numpy())
    assert value(found, "ici") == pytest.approx(pooled.ici)


def test_repeats_score_each_row_again_without_narrowing_the_interval_as_new_rows_would():
    once, often = (tune(make_table(), repeats=repeats) for repeats in (1, 4))
    assert often.predictions.groupby("row")["repeat"].apply(list).tolist() == [[0, 1, 2, 3]] * 180
    assert len(often.summary["outer"]) == 12
    widths = [(auc := run.summary["assessment"]["auc"])["high"] - auc["low"] for run in (once, often)]
    assert widths[1] > 0.7 * widths[0]


@pytest.mark.parametrize("threshold", [None, 0.3])
def test_classification_uses_the_given_threshold_or_one_from_inner_predictions(threshold):
    run = tune(make_table(), metric="f1", threshold=threshold)
    rows = run.predictions
    for outer, (_, part) in zip(run.summary["outer"], rows.groupby("fold"), strict=True):
        assert set(part.threshold) == {outer["threshold"]} and threshold in (None, outer["threshold"])
        assert outer["score"] == pytest.approx(sk.f1_score(part.outcome, part.prediction >= part.threshold))
    sensitivity = sk.recall_score(rows.outcome, rows.prediction >= rows.threshold)
    assert value(run.summary["assessment"], "sensitivity") == pytest.approx(sensitivity, abs=0.01)
    assert rows.threshold.nunique() == (1 if threshold else 3)


def test_with_no_inner_predictions_no_threshold_is_chosen_on_the_test_rows():
    run = tune(make_table(), metric="f1", resampling="bootstrap", space={"n_estimators": 5})
    assert [outer["score"] for outer in run.summary["outer"]] == [None] * 3
    assert value(run.summary["assessment"], "auc") > 0.7


@pytest.mark.parametrize("assess", ["nested", "none"])
def test_an_external_table_is_scored_by_the_frozen_model_and_changes_nothing(assess, tmp_path):
    later = make_table(seed=5)
    later[["y", "d", "c", "b", "a"]].to_csv(tmp_path / "2019.csv", index=False)
    run = tune(make_table(), assess=assess, external=tmp_path / "2019.csv", out=tmp_path / "run")
    expected = sk.roc_auc_score(later.y, run.predict(later))
    assert value(run.summary["external"]["2019.csv"], "auc") == pytest.approx(expected)
    assert_same_results(run, tune(make_table(), assess=assess))
    assert "2019.csv" in str(run)


def test_subgroups_have_their_own_results_even_with_one_class():
    table = make_table().assign(sex=np.resize(["f", "m", "f", None], 180))
    table.loc[np.flatnonzero(table.y == 0)[:2], "sex"] = "x"
    run = tune(table, subgroup="sex", external={"later": table})
    found = {group["level"]: group for group in run.summary["subgroups"]}
    assert set(found) == {"f", "m", "x", None} and sum(group["rows"] for group in found.values()) == 180
    rows = run.predictions[table.sex == "m"]
    assert found["m"]["events"] == rows.outcome.sum()
    brier = sk.brier_score_loss(rows.outcome, rows.prediction)
    assert value(found["m"]["assessment"], "brier") == pytest.approx(brier, rel=0.05)
    assert found["x"]["assessment"].get("auc", {}).get("value") is None
    assert len(run.summary["external_subgroups"]["later"]) == 4 and "(missing)" in str(run)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize(
    "options",
    [
        {"assess": "holdout", "repeats": 2},
        {"assess": "holdout", "time": "day", "group": "patient"},
        {"assess": "none", "subgroup": "sex"},
        {"resampling": "subsample", "inner": 2, "group": "patient", "weight": "w"},
        {"outer": 2, "inner_resampling": "bootstrap", "inner": 2, "subgroup": "sex"},
    ],
    ids=str,
)
def test_every_plan_gives_a_run_that_can_be_saved_read_and_printed(task, options, tmp_path):
    rows = np.arange(240)
    table = make_table(240, task).assign(day=rows % 40, patient=rows // 2, sex=rows % 2, w=rows % 3)
    run = tune(table, out=tmp_path, **options)
    loaded = gputune.load(tmp_path)
    assert_same_results(run, loaded)
    assert str(loaded) == str(run) and "Final model" in str(run)
    assert bool(run.summary["assessment"]) == (options.get("assess") != "none")


def test_users_text_stays_text_in_a_terminal_and_a_notebook():
    run = tune(make_table().assign(site=np.resize(["<b>x</b>", "[red]y[/]"], 180)), subgroup="site")
    assert "[red]y[/]" in str(run) and "&lt;b&gt;x" in run._repr_html_() and "<b>" not in run._repr_html_()


def test_class_weights_and_few_events_are_cautioned():
    warnings = " ".join(tune(make_table(), space=GRID | {"scale_pos_weight": 3}).summary["warnings"])
    assert "scale_pos_weight" in warnings and "imprecise" in warnings


def test_compare_gives_each_method_the_same_split_and_its_own_results():
    table, later = make_table(400), make_table(seed=1)
    space = {"max_depth": {"low": 1, "high": 4}, "learning_rate": {"low": 0.1, "high": 0.9}}
    run = compare(table, "random, qmc", trials=4, space=space, external={"later": later})
    methods = run.summary["methods"]
    assert list(methods) == ["default", "random", "qmc"] and run.summary["metric"] == "auc"
    assert methods["default"]["params"] == {"n_estimators": 100}
    best = max(methods, key=lambda name: methods[name]["inner_score"])
    assert run.summary["method"] == best and run.summary["selected"]["training"]["rows"] == 320
    for name, found in methods.items():
        rows = run.rows(name)
        assert rows.row.tolist() == run.rows("default").row.tolist() and len(rows) == 40
        assert value(found["test"], "auc") == pytest.approx(sk.roc_auc_score(rows.outcome, rows.prediction))
        assert {"accuracy", "sensitivity", "specificity", "ppv", "npv", "ici", "emax"} <= set(found["test"])
        assert found["trials"] == len(found["scores"]) == (1 if name == "default" else 4)
        assert found["best_so_far"] == np.maximum.accumulate(found["scores"]).tolist()
        assert found["seconds"] == pytest.approx(found["training_seconds"] + found["thinking_seconds"])
        assert (found["against_best"] is None) == (name == best) and name in str(run)
        if test := found["against_default"]:
            gap = value(found["test"], "auc") - value(methods["default"]["test"], "auc")
            assert test["value"] == pytest.approx(gap) and test["p_value"] <= test["p_holm"] <= 1
    external = value(methods[best]["external"]["later"], "auc")
    assert external == pytest.approx(sk.roc_auc_score(later.y, run.predict(later)))
    assert set(run.summary["importance"]["models"]) == set(methods)


def test_a_method_does_in_compare_what_it_does_alone():
    options = {"trials": 3, "space": GRID | {"subsample": [0.5, 0.8]}, "metric": "auc", "outer": 3}
    together = compare(make_table(), ["tpe", "random"], assess="nested", repeats=2, **options)
    alone = tune(make_table(), method="random", repeats=2, **options).summary
    found = together.summary["methods"]["random"]
    assert (found["outer"], found["test"]) == (alone["outer"], alone["assessment"])


def test_stability_of_equal_and_opposite_rankings():
    rising, falling = {"a": 0.5, "b": 0.3, "c": 0.2, "d": 0.0}, {"d": 0.5, "c": 0.3, "b": 0.2, "a": 0.0}
    same, opposite = stability([rising, rising]), stability([rising, falling])
    assert (same.rank_agreement, same.top_overlap) == pytest.approx((1, 1))
    assert (opposite.rank_agreement, opposite.top_overlap) == pytest.approx((-1, 0))
