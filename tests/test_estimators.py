import pickle

import numpy as np
import pytest
import scipy.sparse
from scipy.stats import loguniform, randint
from sklearn.base import clone
from sklearn.metrics import fbeta_score, get_scorer, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator
from xgboost import XGBClassifier, XGBRegressor

from gputune import InputError, TunedXGBClassifier, TunedXGBRegressor
from gputune.estimators import SCORERS
from tests.support import NUMBERS, make_table

GRID = {"max_depth": [1, 3], "n_estimators": [4, 9]}
QUICK = {"param_distributions": GRID, "method": "grid", "cv": 3, "n_jobs": 1}
# Weights are sampling weights, scaled to a mean of 1, so a weight of 2 is not the same as a repeated row.
EXCEPTIONS = {f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")}


def xy(task="binary"):
    table = make_table(task=task)
    return table[NUMBERS], table["y"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [TunedXGBClassifier, TunedXGBRegressor])
def test_scikit_learns_checks_pass_but_for_the_listed_exceptions(kind):
    space = {"max_depth": [2, 3], "n_estimators": 5, "learning_rate": 0.6, "min_child_weight": 0.1}
    estimator = kind(**QUICK | {"param_distributions": space, "cv": 2})
    results = check_estimator(estimator, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert set(failed) == EXCEPTIONS and len(results) > 50, failed
    check_dataframe_column_names_consistency(kind.__name__, estimator)


def test_it_takes_the_place_of_randomized_search(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (X, y), stock = xy(), XGBClassifier(subsample=0.8)
    distributions = {"max_depth": randint(1, 4), "learning_rate": loguniform(0.1, 0.5)}
    search = TunedXGBClassifier(stock, distributions, n_iter=5, cv=3, scoring="roc_auc", random_state=4)
    best = search.fit(X, y).best_estimator_
    assert not list(tmp_path.iterdir()) and capfd.readouterr() == ("", "")
    assert set(search.best_params_) == {"max_depth", "learning_rate", "n_estimators"}
    assert search.best_score_ == search.run_.summary["selected"]["inner_score"] > 0.75
    assert search.cv_results_["params"][search.best_index_] == search.best_params_
    assert search.cv_results_["rank_test_score"][search.best_index_] == 1
    assert type(best) is XGBClassifier and best.subsample == 0.8 and not stock.__sklearn_is_fitted__()
    for same in (best, clone(best).fit(X, y), pickle.loads(pickle.dumps(search)), clone(search).fit(X, y)):
        assert np.array_equal(same.predict_proba(X), search.predict_proba(X))
    assert search.feature_importances_.argmax() == 0
    with pytest.raises(ValueError, match="feature_names"):
        best.predict(X[NUMBERS[::-1]])


REGRESSION = ("neg_root_mean_squared_error", "neg_mean_squared_error", "neg_mean_absolute_error", "r2")


@pytest.mark.parametrize(
    ("task", "scoring"),
    [
        *(("regression" if name in REGRESSION else "binary", name) for name in SCORERS),
        *(("multiclass", name) for name in ("roc_auc_ovr", "neg_log_loss", "neg_brier_score", "f1_macro")),
        ("binary", "accuracy"),
        ("binary", "f1"),
        ("binary", make_scorer(fbeta_score, beta=2)),
        ("regression", "neg_median_absolute_error"),
    ],
)
def test_results_equal_those_of_scikit_learns_search(task, scoring):
    X, y = xy(task)
    y = y.factorize(sort=True)[0] if task == "multiclass" else y
    kind, stock = (
        (TunedXGBRegressor, XGBRegressor) if task == "regression" else (TunedXGBClassifier, XGBClassifier)
    )
    common = {"cv": KFold(2), "scoring": scoring, "n_jobs": 1}
    ours = kind(stock(), GRID, method="grid", **common).fit(X, y)
    theirs = GridSearchCV(stock(n_jobs=1), GRID, **common).fit(X.to_numpy(), y)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for key in ("mean_test_score", "std_test_score", "split1_test_score", "rank_test_score"):
        assert ours.cv_results_[key] == pytest.approx(theirs.cv_results_[key], abs=1e-5), key
    assert ours.best_params_ == theirs.best_params_
    assert ours.score(X, y) == pytest.approx(get_scorer(scoring)(theirs, X.to_numpy(), y), abs=1e-5)


def test_frames_may_hold_text_and_categories_and_labels_may_be_text():
    X, y = xy()
    X = X.assign(a=np.where(X["a"] > 0, "high", "low"), c=(X["c"] > 0).map({True: "p", False: "q"}))
    X, y = X.astype({"c": "category"}), np.where(y, "died", "lived")  # the rarer label sorts first
    search = TunedXGBClassifier(**QUICK, scoring="auc").fit(X, y)
    assert search.classes_.tolist() == ["died", "lived"] and (search.predict(X) == y).mean() > 0.7
    high = X[X["a"] == "high"]
    stock = search.best_estimator_.predict_proba(high.astype({"a": "category"}))
    assert np.array_equal(stock, search.predict_proba(high)) and stock[:, 0].mean() > 0.6


def test_the_stock_model_reads_sparse_rows_as_it_was_trained():
    X, y = xy("regression")
    dense = X.where(X.abs() > 0.6, 0).to_numpy()
    sparse = scipy.sparse.csr_array(dense)
    search = TunedXGBRegressor(**QUICK).fit(sparse, y)
    for model in (search, search.best_estimator_):
        assert np.array_equal(model.predict(sparse), search.predict(dense))


@pytest.mark.parametrize("cv", [3, GroupKFold(3)], ids=["number", "splitter"])
def test_groups_are_kept_whole(cv):
    groups = np.arange(180) // 6
    X, y = groups[:, None], groups % 2  # nothing but memory helps
    options = QUICK | {
        "param_distributions": {"n_estimators": 20, "min_child_weight": 0.1},
        "scoring": "roc_auc",
    }
    apart = TunedXGBClassifier(**options | {"cv": cv}).fit(X, y, groups=groups)
    assert apart.best_score_ < 0.7 < TunedXGBClassifier(**options).fit(X, y).best_score_


def test_it_works_in_a_pipeline_and_in_cross_validate_with_weights():
    X, y = xy("regression")
    pipeline = make_pipeline(StandardScaler(), TunedXGBRegressor(**QUICK | {"cv": TimeSeriesSplit(2)}))
    weights = {"tunedxgbregressor__sample_weight": np.where(y > 0, 20.0, 1.0)}
    plain, weighted = (
        cross_validate(pipeline, X, y, cv=2, params=p, return_estimator=True) for p in ({}, weights)
    )
    assert plain["test_score"].min() > 0.3
    assert weighted["estimator"][0].predict(X).mean() > plain["estimator"][0].predict(X).mean() + 0.2


def test_the_built_in_space_leaves_alone_what_the_estimator_fixes():
    stock = XGBClassifier(max_depth=2, n_estimators=7, monotone_constraints={"a": 1}, random_state=5, eta=0.2)
    search = TunedXGBClassifier(stock, n_iter=3, cv=2, method="random").fit(*xy())
    assert {"subsample", "max_depth", "learning_rate"} & set(search.best_params_) == {"subsample"}
    assert search.best_estimator_.get_booster().num_boosted_rounds() == 7
    assert (search.best_estimator_.max_depth, search.best_estimator_.random_state) == (2, 5)


def test_constraints_can_be_candidates():
    candidates = {"monotone_constraints": [(-1, 0, 0, 0), {"a": 1}], "n_estimators": 5}
    search = TunedXGBClassifier(**QUICK | {"param_distributions": candidates}).fit(*xy())
    assert search.best_params_ == search.cv_results_["params"][1] == {"monotone_constraints": {"a": 1}}


def test_options_reach_the_run_and_failed_candidates_rank_last():
    options = {
        "options": {"assess": "nested", "outer": 2},
        "param_distributions": GRID | {"subsample": [1, 2]},
    }
    search = TunedXGBClassifier(**QUICK | options).fit(*xy())
    assert len(search.run_.summary["outer"]) == 2 and search.best_score_ < 0
    failed = search.cv_results_["param_subsample"] == 2
    assert set(search.cv_results_["rank_test_score"][failed]) == {5}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"estimator": XGBRegressor()}, "must be an XGBClassifier"),
        ({"estimator": XGBClassifier(missing=-1)}, "NaN"),
        ({"estimator": XGBClassifier(booster="gblinear")}, "gbtree"),
        ({"param_distributions": [GRID]}, "one dict"),
        ({"scoring": ["roc_auc", "f1"]}, "single"),
        ({"scoring": "rocauc"}, "'rocauc'"),
        ({"options": {"space": GRID}}, "param_distributions"),
    ],
)
def test_what_cannot_be_honoured_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        TunedXGBClassifier(**QUICK | arguments).fit(*xy())
