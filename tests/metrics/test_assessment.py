from dataclasses import astuple, replace

import numpy as np
import pytest
from hypothesis import given
from scipy import stats
from sklearn.metrics import roc_auc_score

from gputune import metrics
from gputune.errors import InputError
from gputune.metrics import Difference, Estimate, Predictions, draws, resample
from gputune.metrics.predictions import split
from tests.metrics.samples import awkward, calibrated, quick, simulated

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
TASKS = ["binary", "multiclass", "regression"]


def assess(predictions):
    return metrics.assess(predictions, replicates=60)


def width(estimate):
    return estimate.high - estimate.low


def assert_same(first, second):
    assert first.keys() == second.keys()
    for key in first:
        assert astuple(first[key]) == pytest.approx(astuple(second[key]), abs=1e-9), key


def cross_validated(task, rows=400, **fields):
    threshold = 0.3 if task == "binary" else None
    row = np.arange(rows)
    return simulated(task, rows, row=row, fold=row % 5, threshold=threshold, **fields)


def test_auc_is_the_mean_over_folds_and_calibration_is_pooled():
    made = cross_validated("binary")
    made = replace(made, p=made.p ** (1 + made.fold), threshold=0.1 + made.fold / 20)
    found = assess(made)
    folds = [roc_auc_score(made.y[made.fold == k], made.p[made.fold == k]) for k in range(5)]
    assert found["auc"].value == pytest.approx(np.mean(folds))
    assert found["ici"].value == pytest.approx(metrics.calibration(made.y, made.p).ici)
    assert found["observed_expected"].value == pytest.approx(made.y.sum() / made.p.sum())
    assert found["accuracy"].value == pytest.approx(np.mean((made.p >= made.threshold) == made.y))


@pytest.mark.parametrize("task", TASKS)
def test_copies_in_other_repeats_change_nothing(task):
    once = cross_validated(task, test_share=0.25)
    thrice = replace(once.select(np.tile(once.row, 3)), repeat=np.repeat([0, 1, 2], 400))
    assert_same(assess(thrice), assess(once))


@pytest.mark.parametrize("task", TASKS)
def test_scaling_the_weights_changes_nothing(task):
    made = cross_validated(task, weight=np.arange(400) % 7 * 0.5)
    assert_same(assess(replace(made, weight=made.weight * 1e6)), assess(made))
    assert_same(assess(replace(made, weight=np.full(400, 3.0))), assess(replace(made, weight=None)))


@pytest.mark.parametrize("task", TASKS)
def test_copies_in_a_group_do_not_narrow_an_interval(task):
    once = cross_validated(task, group=np.arange(400))
    copied, expected = assess(once.select(np.repeat(once.row, 4))), assess(once)
    for key in expected:
        assert width(copied[key]) == pytest.approx(width(expected[key]), rel=0.2), key


def test_overlap_widens_by_nadeau_and_bengios_factor():
    frozen, nested = assess(cross_validated("binary")), assess(cross_validated("binary", test_share=0.25))
    for key in ("auc", "calibration_slope", "f1"):
        assert width(nested[key]) == pytest.approx(1.5 * width(frozen[key]))


def test_random_splits_never_claim_more_than_the_rows_hold():
    whole, rng = cross_validated("binary", 1000), np.random.default_rng(0)
    tested = np.concatenate([rng.permutation(1000)[:200] for _ in range(20)])
    splits = replace(whole.select(tested), repeat=np.arange(4000) // 200, fold=None, test_share=0.25)
    assert width(metrics.assess(splits, replicates=0)["auc"]) / width(assess(whole)["auc"]) == pytest.approx(
        1.5, 0.1
    )


@pytest.mark.parametrize("task", TASKS)
def test_without_replicates_the_values_and_analytic_intervals_remain(task):
    made = cross_validated(task)
    full, bare = assess(made), metrics.assess(made, replicates=0)
    assert {k: v.value for k, v in bare.items()} == pytest.approx({k: v.value for k, v in full.items()})
    key = "rmse" if task == "regression" else "auc"
    assert bare[key] == full[key]
    assert all(one.low <= one.value <= one.high for one in full.values())


def test_the_regression_slope_is_least_squares():
    made = simulated("regression", 300)
    shifted = replace(made, y=made.y + 1e7, p=made.p + 1e7)
    assert assess(shifted)["calibration_slope"].value == pytest.approx(stats.linregress(made.p, made.y).slope)


def test_proportions_have_wilsons_interval_even_at_one():
    y, p = calibrated(80)
    for threshold in (0.0, 0.3):
        found = assess(Predictions(task="binary", y=y, p=p, threshold=threshold))["sensitivity"]
        expected = stats.binomtest(int((p[y == 1] >= threshold).sum()), int(y.sum())).proportion_ci(
            method="wilson"
        )
        assert (found.low, found.high) == pytest.approx(tuple(expected))


def test_the_icis_interval_covers_zero_and_real_miscalibration():
    covered = []
    for seed in range(15):
        y, p = calibrated(1000, seed)
        for scale in (1, 0.6):
            found = metrics.bootstrap(y, scale * p, replicates=60)["ici"]
            covered.append(
                found.low <= (1 - scale) * 1.5 / 5.5 <= found.high and (scale == 1 or found.low > 0)
            )
    assert np.mean(covered) >= 0.9


def test_cells_barely_move_the_replicates(monkeypatch):
    (part,), _ = split(simulated("binary", 4000))
    pooled = draws.draws_of("binary", part, resample.Resampler(30, 0))
    monkeypatch.setattr(resample, "MOST_CELLS", 10**6)
    for key, exact in draws.draws_of("binary", part, resample.Resampler(30, 0)).items():
        assert np.std(pooled[key] - exact) < 0.1 * np.std(exact), key


def test_counts_are_independent_poisson_draws():
    counts = resample.Resampler(4000, 1).sums(np.ones((1, 50)), np.arange(50), np.arange(51))[0]
    assert (counts[0] == 1).all()
    assert counts.mean() == pytest.approx(1, abs=0.01)
    assert np.abs(np.cov(counts.T) - np.eye(50)).max() < 0.1


@quick
@given(sample=awkward())
def test_small_and_degenerate_subgroups_give_numbers_or_none(sample):
    y, p, weight = sample
    rows = np.arange(len(y))
    made = Predictions(task="binary", y=y, p=p, weight=weight, fold=rows % 3, group=rows // 2, threshold=0.5)
    for chosen in (rows, y == 1, rows[:1], rows[:0]):
        for one in metrics.assess(made.select(chosen), replicates=12).values():
            assert all(value is None or np.isfinite(value) for value in astuple(one))
            assert one.low is None or one.low <= one.value <= one.high
        assert len(metrics.calibration_band(made.select(chosen), replicates=0).grid) in (0, 101)


def test_what_the_data_cannot_give_is_none():
    y, p = calibrated(100)
    constant = assess(Predictions(task="binary", y=y, p=np.full(100, 0.2)))
    assert (constant["auc"], constant["calibration_slope"]) == (Estimate(0.5), Estimate(None))
    assert constant["ici"].value == pytest.approx(abs(y.mean() - 0.2), abs=1e-7)
    assert assess(Predictions(task="binary", y=y, p=p, fold=y))["auc"] == Estimate(None)
    assert assess(Predictions(task="binary", y=p > 0.3, p=p))["calibration_slope"] == Estimate(None)
    flat = assess(Predictions(task="regression", y=np.full(100, 0.1), p=np.full(100, 0.7)))
    assert flat["r2"] == flat["calibration_slope"] == Estimate(None)


def test_classes_are_assessed_against_the_rest():
    made = cross_validated("multiclass")
    each, overall = metrics.assess_classes(made, replicates=20), assess(made)
    for key in ("auc", "ici"):
        assert overall[key].value == pytest.approx(np.mean([one[key].value for one in each]))
    assert np.isfinite(metrics.calibration_band(made, label=2, replicates=20).low).all()


def test_the_band_surrounds_the_curve_and_ignores_copies():
    once = cross_validated("binary", 2000)
    band = metrics.calibration_band(once)
    np.testing.assert_allclose(band.curve, metrics.calibration(once.y, once.p).curve)
    assert (band.low < band.curve).all() and (band.curve < band.high).all()
    assert np.mean((band.low < band.grid) & (band.grid < band.high)) > 0.8
    twice = replace(once.select(np.tile(once.row, 2)), repeat=np.repeat([0, 1], 2000))
    np.testing.assert_allclose(metrics.calibration_band(twice).low, band.low)


@pytest.mark.parametrize("key", ["mse", "mae"])
def test_grouped_differences_equal_a_t_test_of_the_groups(key):
    a = simulated("regression", 60, group=np.arange(60) // 5)
    b = replace(a, p=a.p + np.random.default_rng(1).normal(0, 0.5, 60))
    by_group = [(np.abs(one.p - one.y) ** (1 + (key == "mse"))).reshape(12, 5).mean(axis=1) for one in (a, b)]
    expected, found = stats.ttest_rel(*by_group), metrics.difference(a, b, key)
    assert (found.low, found.high, found.p_value) == pytest.approx(
        (*expected.confidence_interval(), expected.pvalue)
    )


@pytest.mark.parametrize("key", ["auc", "logloss", "brier", "pr_auc", "sensitivity"])
def test_differences_are_paired(key):
    a = cross_validated("binary", test_share=0.25)
    b = replace(a, p=np.clip(a.p + np.random.default_rng(1).normal(0, 0.02, 400), 0.01, 0.99))
    found = metrics.difference(a, b, key, replicates=60)
    assert found.value == pytest.approx(assess(a)[key].value - assess(b)[key].value)
    assert 0 < width(found) < width(assess(a)[key]) * 0.7
    assert metrics.difference(a, a, key, replicates=60) == Difference(0, 0, 0, 1)


def test_a_difference_needs_the_same_rows_and_a_known_measure():
    a = cross_validated("binary")
    with pytest.raises(InputError, match="same rows"):
        metrics.difference(a, a.select(a.row[::-1]), "auc")
    with pytest.raises(InputError, match="Did you mean 'auc'"):
        metrics.difference(a, a, "AUC")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"group": ["a", None, "b"]}, "group is missing at index 1"),
        ({"fold": [0, 1]}, "fold labels have shape"),
        ({"threshold": 30}, "thresholds must be probabilities"),
        ({"repeat": [0, 0, 1]}, "need `row`"),
        ({"task": "multiclass", "p": np.full((3, 2), 0.9)}, "must be 1"),
        ({"task": "regression", "p": [1, np.inf, 2]}, "finite"),
    ],
)
def test_bad_predictions_are_an_error(fields, message):
    with pytest.raises(InputError, match=message):
        assess(
            metrics.check(Predictions(**{"task": "binary", "y": [0, 1, 1], "p": [0.1, 0.5, 0.3], **fields}))
        )
