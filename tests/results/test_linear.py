import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gputune import metrics
from gputune.data import load_dataset
from gputune.engine.setup import prepare
from gputune.options import Options, TableOptions
from gputune.results import linear
from gputune.results.linear import Regression, linear_predictions
from tests.support import GRID, make_table, with_fold_changed

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def predicted(table, **options):
    """Each row's out-of-fold prediction, and those of the external tables."""
    setup = prepare(
        "tune", table, Options(target="y", space=GRID, outer=3, device="cpu", **options), ["grid"]
    )
    on_folds, external = linear_predictions(setup)
    if not on_folds:
        return None, external
    rows = np.concatenate([setup.plan.sets[outer.split.test] for outer in setup.plan.outer])
    return np.concatenate(on_folds)[np.argsort(rows)], external


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_weighted_fit_agrees_with_scikit_learn(task):
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.preprocessing import StandardScaler

    table = make_table(300, task).assign(w=np.resize([0.5, 1, 1.5], 300))
    data, rows = load_dataset(table, TableOptions(target="y", weight="w")), np.arange(300)
    ours, w = Regression(data, rows).fit(20).predict(data.x, rows), table["w"]
    x = StandardScaler().fit_transform(data.x.astype(float), sample_weight=w)
    if task == "regression":
        theirs = Ridge(20).fit(x, data.y, w).predict(x)
    else:
        theirs = LogisticRegression(C=1 / 20, tol=1e-8).fit(x, data.y, w).predict_proba(x)
    np.testing.assert_allclose(ours, theirs[:, 1] if task == "binary" else theirs, atol=3e-3)


def test_nothing_of_a_test_fold_reaches_its_model():
    table = make_table(folds=3)
    table.loc[::5, "a"] = np.nan
    changed, kept = with_fold_changed(table, table["fold"] == 1)
    before, after = (predicted(t, folds="fold")[0] for t in (table, changed))
    assert np.array_equal(before[kept], after[kept]) and not np.array_equal(before, after)


def test_levels_and_gaps_carry_signal():
    rng = np.random.default_rng(0)
    level, gap = rng.choice(list("abc"), 600), rng.random(600) < 0.5
    y = 3.0 * (level == "b") + 2 * gap + rng.normal(0, 0.1, 600)
    table = pd.DataFrame({"level": level, "lab": np.where(gap, np.nan, rng.random(600)), "y": y})
    assert np.std(predicted(table)[0] - y) < 0.12


def test_the_penalty_shrinks_noise_away():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(150, 300))).add_prefix("x").assign(y=np.arange(150) % 2)
    assert metrics.log_loss(table["y"], predicted(table)[0]) < 1.05 * np.log(2)


@settings(max_examples=8)
@given(st.integers(-60, 60), st.sampled_from([1e-3, 7.0, 1e6]))
def test_the_units_of_a_predictor_and_of_the_weights_do_not_matter(power, factor):
    table = make_table().assign(w=np.resize([1.0, 2.0], 180))
    scaled = table.assign(a=table["a"] * 2.0**power, w=table["w"] * factor)
    np.testing.assert_allclose(predicted(scaled, weight="w")[0], predicted(table, weight="w")[0], atol=2e-3)


def test_a_class_that_no_training_row_has_gets_a_small_risk():
    data = load_dataset(make_table(task="multiclass"), TableOptions(target="y"))
    p = Regression(data, np.flatnonzero(data.y != 1)).fit(1).predict(data.x, np.arange(180))
    assert p.shape == (180, 3) and np.allclose(p.sum(axis=1), 1)
    assert p[:, 1].min() > 0 and p[:, 1].max() < 0.01


def test_external_levels_are_matched_by_name_when_the_saved_model_lacks_one():
    level = np.resize(["b", "c", "d", "d"], 200).astype(object)
    table = pd.DataFrame({"level": level, "y": 5.0 * (level == "c") + np.linspace(0, 0.1, 200)})
    table["fold"] = np.arange(200) // 40
    table.loc[195:, "level"] = "a"  # only in the test rows, and so it shifts the codes
    options = Options(target="y", folds="fold", assess="holdout", space=GRID, external={"new": table[:4]})
    setup = prepare("compare", table, options, ["grid"])
    assert "a" not in setup.schema.columns[0].levels
    np.testing.assert_allclose(linear_predictions(setup)[1]["new"], [0, 5, 0, 0], atol=0.1)


def test_blocks_change_nothing_and_a_large_table_is_sampled(monkeypatch):
    table = make_table(600)
    whole, _ = predicted(table)
    monkeypatch.setattr(linear, "_BLOCK_CELLS", 200)
    np.testing.assert_allclose(predicted(table)[0], whole, atol=2e-3)
    monkeypatch.setattr(linear, "MOST_ROWS", 250)
    sampled, _ = predicted(table)
    assert not np.allclose(sampled, whole, atol=0.01) and metrics.auc(table["y"], sampled) > 0.8
