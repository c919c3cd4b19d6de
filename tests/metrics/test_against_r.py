import numpy as np
import pytest

from gputune import metrics
from gputune.arrays import to_host
from gputune.metrics.loess import INDICES
from tests.metrics.samples import R, calibrated, moved, reference

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def close(expected):
    return pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("name", R)
def test_scores_and_calibration_equal_rs(xp, name):
    y, p = moved(xp, *reference(name)[:2])
    expected, curve = R[name], metrics.calibration(y, p)
    assert metrics.auc(y, p) == close(expected["auc"]["value"])
    assert metrics.brier(y, p) == close(expected["brier"])
    assert metrics.log_loss(y, p) == close(expected["log_loss"])
    if not expected["loess"]["r_warns_or_fails"]:
        assert [getattr(curve, key) for key in INDICES] == close([expected["loess"][key] for key in INDICES])
    found = metrics.bootstrap(y, p, replicates=0)
    for key in ("auc", "calibration_intercept", "calibration_slope"):
        assert found[key].value == close(expected[key]["value"])
    assert [found[key].value for key in INDICES] == close([getattr(curve, key) for key in INDICES])


@pytest.mark.parametrize("name", R)
def test_delongs_interval_equals_procs(name):
    found = metrics.delong(*reference(name)[:2])
    assert [found.low, found.high] == close(R[name]["auc"]["ci95"])


def test_the_paired_test_equals_procs():
    found, expected = (
        metrics.delong_test(*reference("paired_1500.csv")),
        R["paired_1500.csv"]["paired_delong"],
    )
    assert [found.low, found.high, found.p_value] == close(
        [*expected["difference_ci95"], expected["p_value"]]
    )


@pytest.mark.parametrize("key", ["calibration_intercept", "calibration_slope", "auc"])
def test_bootstrap_widths_match_rs_standard_errors(key):
    expected = R["calibrated_5000.csv"][key]
    found = metrics.bootstrap(*reference("calibrated_5000.csv"))[key]
    error = expected.get("se") or expected["delong_variance"] ** 0.5
    assert found.high - found.low == pytest.approx(2 * 1.96 * error, rel=0.15)


def test_holm_equals_p_adjust():
    assert metrics.holm([0.04, 0.01, 0.03, 0.7]) == close([0.09, 0.04, 0.09, 0.7])
    assert metrics.holm([0.6, 0.9]) == [1, 1]
    assert metrics.holm([]) == []


def test_where_r_fails_the_curve_meets_the_rate_at_the_tie(xp):
    y, p = reference("ties_dominant_1000.csv")
    curve = metrics.calibration(*moved(xp, y, p))
    assert np.mean(p == p.min()) > 0.75
    assert to_host(curve.curve)[0] == close(y[p == p.min()].mean())


@pytest.mark.parametrize("levels", [[0.3], [0, 1], [0.1, 0.1, 0.1, 0.1, 0.6], [0.1, *[0.4] * 10, 0.9]])
def test_with_few_values_the_gaps_are_those_of_their_rates(xp, levels):
    p = np.repeat(np.array(levels, float), 50)
    y = np.random.default_rng(0).random(len(p)) < 0.2 + p / 2
    gaps = [abs(y[p == value].mean() - value) for value in p]
    assert metrics.calibration(*moved(xp, y, p)).ici == pytest.approx(np.mean(gaps), abs=0.005)


@pytest.mark.parametrize("rows", [20, 37, 1000])
def test_weighted_curves_equal_those_of_the_fortran_that_r_uses(rows):
    loess = pytest.importorskip("skmisc.loess").loess
    y, p = calibrated(rows)
    weight = np.random.default_rng(1).uniform(0.1, 1, rows)
    smoother = loess(p, y.astype(float), weights=weight)
    smoother.fit()
    gaps, found = np.abs(smoother.outputs.fitted_values - p), metrics.calibration(y, p, weight)
    assert (found.ici, found.emax) == close((np.average(gaps, weights=weight), gaps.max()))
