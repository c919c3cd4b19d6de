import pickle
from concurrent.futures import ThreadPoolExecutor
from math import isnan

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from sklearn import metrics as sk

from gputune import metrics
from gputune.arrays import to_host
from gputune.errors import InputError
from tests.metrics.samples import awkward, calibrated, moved, quick, simulated

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

BINARY = {
    "auc": sk.roc_auc_score,
    "pr-auc": sk.average_precision_score,
    "logloss": sk.log_loss,
    "brier": sk.brier_score_loss,
}
OTHERS = {
    ("multiclass", "logloss"): sk.log_loss,
    ("multiclass", "brier"): sk.brier_score_loss,
    ("multiclass", "auc"): lambda y, p, **k: sk.roc_auc_score(y, p, multi_class="ovr", **k),
    ("multiclass", "pr-auc"): sk.average_precision_score,
    ("multiclass", "f1"): lambda y, p, **k: sk.f1_score(y, p.argmax(1), average="macro", **k),
    ("multiclass", "balanced-accuracy"): lambda y, p, **k: sk.balanced_accuracy_score(y, p.argmax(1), **k),
    ("regression", "mse"): sk.mean_squared_error,
    ("regression", "rmse"): sk.root_mean_squared_error,
    ("regression", "mae"): sk.mean_absolute_error,
    ("regression", "r2"): sk.r2_score,
}
EVERY = [*(("binary", name) for name in [*BINARY, "ici", "f1", "balanced-accuracy"]), *OTHERS]


@quick
@given(sample=awkward())
def test_binary_scores_equal_scikit_learns(xp, sample):
    y, p, weight = sample
    tolerance = 1e-6 if p.dtype == np.float32 else 1e-10  # scikit-learn sums in the precision it is given
    for name, peer in BINARY.items():
        expected = peer(y, p, sample_weight=weight)
        assert metrics.score(name, *moved(xp, *sample)) == pytest.approx(expected, tolerance, tolerance)


@quick
@given(sample=awkward())
def test_decisions_equal_scikit_learns(xp, sample):
    y, p, weight = sample
    on_y, on_p, on_weight = moved(xp, *sample)
    expected = sk.roc_curve(y, p, sample_weight=weight, drop_intermediate=False)
    for ours, theirs in zip(metrics.roc_curve(on_y, on_p, on_weight), expected, strict=True):
        np.testing.assert_allclose(to_host(ours), theirs, atol=1e-12)
    cells = sk.confusion_matrix(y, p >= 0.5, sample_weight=weight).ravel()
    table = metrics.at_threshold(on_y, on_p, 0.5, on_weight)
    assert [float(cell / table.total) for cell in table] == pytest.approx(cells / cells.sum())
    benefit = metrics.net_benefit(on_y, on_p, [0.5], on_weight)
    assert float(benefit.model[0]) == pytest.approx((cells[3] - cells[1]) / cells.sum())
    assert float(benefit.treat_all[0]) == pytest.approx(2 * np.average(y, weights=weight) - 1)


@quick
@given(sample=awkward())
def test_no_threshold_beats_the_best(xp, sample):
    y, p, weight = moved(xp, *sample)
    for name, criterion in [("f1", "f1"), ("balanced-accuracy", "youden")]:
        metric = metrics.get_metric(name, "binary")
        best = max(metric.bind(y, weight, float(cut))(p) for cut in sample[1])
        assert metric.bind(y, weight)(p) == pytest.approx(best)
        assert metric.bind(y, weight, metrics.best_threshold(y, p, weight, criterion))(p) == pytest.approx(
            best
        )


def test_measures_at_a_threshold_equal_scikit_learns():
    y, p = calibrated(300)
    table, called = metrics.at_threshold(y, p, 0.3), p >= 0.3
    assert table.accuracy == pytest.approx(sk.accuracy_score(y, called))
    assert table.balanced_accuracy == pytest.approx(sk.balanced_accuracy_score(y, called))
    assert table.f1 == pytest.approx(sk.f1_score(y, called))
    assert [table.npv, table.ppv] == pytest.approx(sk.precision_score(y, called, average=None))
    assert [table.specificity, table.sensitivity] == pytest.approx(sk.recall_score(y, called, average=None))


@pytest.mark.parametrize(("task", "name"), OTHERS)
@pytest.mark.parametrize("weight", [None, np.arange(200) % 4 * 0.3], ids=["plain", "weighted"])
def test_other_tasks_equal_scikit_learns(xp, task, name, weight):
    made = simulated(task, 200, weight=weight)
    expected = pytest.approx(OTHERS[task, name](made.y, made.p, sample_weight=weight), abs=1e-10)
    assert metrics.score(name, *moved(xp, made.y, made.p, weight), task=task) == expected
    if xp is np and name != "pr-auc":
        assert metrics.assess(made, replicates=0)[name.replace("-", "_")].value == expected


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("weight", [None, 1.0 + np.arange(2500) % 3], ids=["plain", "weighted"])
def test_a_batch_equals_its_vectors(xp, dtype, weight):
    y, p = calibrated(2500)
    batch = np.stack([p, p.round(1), 1 - p]).astype(dtype)
    arrays = moved(xp, 1 - y, batch, weight)
    for measure in (metrics.auc, metrics.pr_auc, lambda *a: metrics.calibration(*a).e90):
        assert to_host(measure(*arrays)) == pytest.approx(
            [measure(1 - y, v, weight) for v in batch], abs=1e-10
        )
    assert metrics.at_threshold(*arrays[:2], [0.2, 0.4]).ppv.shape == (3, 2)


@pytest.mark.parametrize(("task", "name"), EVERY)
def test_a_metric_pickles_and_a_nan_prediction_gives_nan(xp, task, name):
    made = simulated(task, 60)
    score = pickle.loads(pickle.dumps(metrics.get_metric(name, task))).bind(xp.asarray(made.y, "f4"))
    assert not isnan(score(xp.asarray(made.p, "f4")))
    for row in (made.y.argmin(), made.y.argmax()):
        p = made.p.astype("f4")
        p[row] = np.nan
        assert isnan(score(xp.asarray(p)))


def test_missing_classes(xp):
    made = simulated("multiclass", 200)
    y, p = made.y[made.y < 2], made.p[made.y < 2]
    expected = np.mean([sk.roc_auc_score(y == k, p[:, k]) for k in (0, 1)])
    assert metrics.get_metric("auc", "multiclass").bind(xp.asarray(y))(xp.asarray(p)) == pytest.approx(
        expected
    )
    assert isnan(metrics.get_metric("auc", "binary").bind(xp.zeros(3))(xp.ones(3)))


def test_threads_share_a_bound_metric(xp):
    y, p = calibrated(500)
    score = metrics.get_metric("auc", "binary").bind(xp.asarray(y))
    vectors = [xp.asarray(np.roll(p, k), "f4") for k in range(12)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(score, vectors)) == [score(vector) for vector in vectors]


def test_a_users_function_gets_host_arrays(xp):
    y, p = calibrated(50)
    metric = metrics.get_metric(sk.log_loss, "binary")
    assert (metric.name, metric.maximise) == ("log_loss", False)
    assert metric.bind(*moved(xp, y, p))(xp.asarray(p)) == sk.log_loss(y, p, sample_weight=p)
    assert metrics.get_metric(metrics.custom(sk.roc_auc_score, maximise=True), "binary").maximise


def test_a_thinned_roc_curve_keeps_its_ends_and_area():
    y, p = calibrated(20_000)
    x, sensitivity, _ = metrics.roc_curve(y, p, points=200)
    assert len(x) <= 200 and (x[0], x[-1], sensitivity[0], sensitivity[-1]) == (0, 1, 0, 1)
    assert np.trapezoid(sensitivity, x) == pytest.approx(metrics.auc(y, p), abs=1e-3)


def test_lists_and_series_are_accepted():
    assert (
        metrics.auc([False, True, True], pd.Series([0.1, 0.9, 0.1], index=[5, 1, 3], dtype="Float64")) == 0.75
    )


@pytest.mark.parametrize(
    "measure",
    [metrics.auc, metrics.brier, metrics.calibration, metrics.delong, metrics.roc_curve, metrics.bootstrap],
)
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 1], [0.1, 0.2]), "one class only"),
        (([0, 1], [0.1, 0.2], [0, 1]), "one class only"),
        (([0, 1], [0.1, np.nan]), "nan, at index 1"),
        (([0, np.nan], [0.1, 0.2]), "0 or 1"),
        (([1, 2], [0.1, 0.2]), "0 or 1"),
        (([0, 1], [-0.1, 1.2]), "from 0 to 1, but 2 of 2"),
        (([0, 1], [0.1, 0.2, 0.3]), "lengths must agree"),
        ((["no", "yes"], [0.1, 0.2]), "must be numbers"),
        (([0, 1], [0.1, 0.2], [1, -1]), "weights must be"),
        (([0, 1], [0.1, 0.2], [1]), "weights have shape"),
        (([], []), "some rows"),
    ],
)
def test_bad_input_is_an_error(measure, arguments, message):
    with pytest.raises(InputError, match=message):
        measure(*arguments)


@pytest.mark.parametrize(
    ("name", "message"), [("aucc", "Did you mean 'auc'"), ("rmse", "does not suit a binary")]
)
def test_a_wrong_metric_is_an_error(name, message):
    with pytest.raises(InputError, match=message):
        metrics.get_metric(name, "binary")
