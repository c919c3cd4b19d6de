import numpy as np
import pytest

from gputune.datasets import make_cohort
from gputune.errors import InputError


@pytest.fixture(scope="module")
def cohort():
    return make_cohort(30_000)


def test_the_cohort_has_the_stated_shape_and_rates(cohort):
    flags = cohort.drop(columns=["age", "frailty_index", "y"])
    assert cohort.shape == (30_000, 144)
    assert set(np.unique(flags)) == {0, 1}
    assert flags.to_numpy().mean() == pytest.approx(0.11, abs=0.01)
    assert cohort.y.mean() == pytest.approx(0.15, abs=0.01)
    assert (cohort.filter(like="region_").sum(axis=1) == 1).all()
    assert cohort.hypertension.corr(cohort.statin) > 0.1


def test_the_seed_only_draws_the_rows(cohort):
    assert make_cohort(50, seed=1).equals(make_cohort(50, seed=1))
    assert not make_cohort(50, seed=1).equals(make_cohort(50, seed=2))
    ours, theirs = (c[c.y == 1].mean() - c.mean() for c in (cohort, make_cohort(30_000, seed=1)))
    assert ours.drop(["age", "y"]).corr(theirs) > 0.97


def test_a_later_year_drifts(cohort):
    later = make_cohort(30_000, year=4)
    assert list(later) == list(cohort)
    assert later.age.mean() > cohort.age.mean() + 1
    assert later.diabetes.mean() > cohort.diabetes.mean() + 0.01


def test_tuned_boosting_beats_the_defaults_and_a_linear_model(cohort):
    import xgboost as xgb
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score

    x, y = cohort.drop(columns="y").to_numpy(np.float32), cohort.y.to_numpy()
    x[:, 0] = (x[:, 0] - 68) / 12

    def auc(model):
        return roc_auc_score(y[5000:], model.fit(x[:5000], y[:5000]).predict_proba(x[5000:])[:, 1])

    tuned = auc(xgb.XGBClassifier(max_depth=3, learning_rate=0.1, n_jobs=1))
    assert 0.77 < tuned < 0.85
    assert (
        tuned
        > max(auc(xgb.XGBClassifier(n_jobs=1)), auc(LogisticRegression(solver="newton-cholesky"))) + 0.015
    )


def test_an_empty_cohort_is_refused():
    with pytest.raises(InputError, match="at least one row"):
        make_cohort(0)
