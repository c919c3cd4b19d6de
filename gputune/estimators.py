"""scikit-learn estimators that take the place of `RandomizedSearchCV` around an XGBoost model."""

import json
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from time import monotonic
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse
import xgboost as xgb
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gputune.data import Dataset, load_arrays
from gputune.data.sources import is_array
from gputune.engine.settings import booster_settings
from gputune.engine.setup import prepare
from gputune.errors import InputError
from gputune.execution import execute
from gputune.metrics import custom, get_metric
from gputune.options import Options
from gputune.results.trials import search_results
from gputune.search.parameters import ALIASES
from gputune.search.space import built_in

# scikit-learn's scorers that have a faster twin here. Any other is called as it is.
SCORERS = {
    "roc_auc": "auc",
    "roc_auc_ovr": "auc",
    "average_precision": "pr-auc",
    "neg_log_loss": "logloss",
    "neg_brier_score": "brier",
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_squared_error": "mse",
    "neg_mean_absolute_error": "mae",
    "r2": "r2",
}
# Settings of an XGBoost estimator that shape no tree, or that become options of the run.
NOT_IN_SPACE = (
    "n_jobs", "verbosity", "validate_parameters", "importance_type", "enable_categorical", "eval_metric",
    "num_class", "random_state", "device",
)  # fmt: skip
IMPLIED_OBJECTIVES = ("binary:logistic", "multi:softprob", "multi:softmax", "reg:squarederror")


class _TunedXGB(BaseEstimator):
    _stock: type[xgb.XGBModel]

    def __init__(
        self, estimator: Any = None, param_distributions: Any = None, *, n_iter: int | None = None,
        scoring: Any = None, cv: Any = None, random_state: Any = None, n_jobs: int | None = None,
        verbose: int = 0, method: Any = "auto", options: Mapping[str, Any] | None = None,
    ) -> None:  # fmt: skip
        self.estimator, self.param_distributions = estimator, param_distributions
        self.n_iter, self.scoring, self.cv, self.random_state = n_iter, scoring, cv, random_state
        self.n_jobs, self.verbose, self.method, self.options = n_jobs, verbose, method, options

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Tune, then train the winner on all rows. A whole-number `cv` keeps `groups` whole."""
        began, stock = monotonic(), self._stock() if self.estimator is None else clone(self.estimator)
        if not isinstance(stock, self._stock):
            raise InputError(f"estimator must be an {self._stock.__name__}, not {type(stock).__name__}.")
        self._by_name = not is_array(X)
        table = self._table(X, reset=True)
        if y is None:
            raise InputError("Tuning requires y to be passed, but the target y is None.")
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        task = self._learn_task(y)
        options = self._options(stock, task)
        data = load_arrays(table, self._encoded(y), options, weight=sample_weight, group=groups)
        if self.cv is not None and not isinstance(self.cv, Integral):
            options = replace(options, splitter=list(check_cv(self.cv).split(X, y, groups)))
        options = replace(options, space=self._space(stock, data))
        setup = prepare("tune", data, options, [options.method])
        self.run_ = execute(setup, options.out and Path(options.out), began)
        self.n_splits_, space = len(setup.plan.inner), setup.methods[0].space
        self.cv_results_, self.best_index_ = search_results(self.run_.trials, space, setup.metric.maximise)
        chosen = self.run_.summary["selected"]["params"]
        self.best_params_ = {name: value for name, value in chosen.items() if name not in space.fixed}
        scores = self.cv_results_["mean_test_score"]
        self.best_score_ = float("nan") if self.best_index_ is None else float(scores[self.best_index_])
        self.best_estimator_ = self._fitted(stock, data, sparse=scipy.sparse.issparse(X))
        return self

    def _table(self, X: Any, reset: bool) -> Any:
        """A data frame keeps its text and categories. Anything else must be numbers."""
        if self._by_name and not is_array(X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        least = 2 if reset else 1
        return validate_data(
            self, X, reset=reset, accept_sparse="csc", ensure_all_finite="allow-nan", ensure_min_samples=least
        )

    def _learn_task(self, y: np.ndarray) -> str:
        return "regression"

    def _encoded(self, y: np.ndarray) -> np.ndarray:
        return y.astype(np.float64)

    def _options(self, stock: xgb.XGBModel, task: str) -> Options:
        seed = stock.random_state if self.random_state is None else self.random_state
        if seed is not None and not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        own = {
            "task": task,
            "assess": "none",
            "report": False,
            "progress": bool(self.verbose),
            "method": self.method,
            "trials": self.n_iter,
            "metric": self._metric(),
            "inner": self.cv if isinstance(self.cv, Integral) else None,
            "seed": seed or 0,
            "workers": self.n_jobs if self.n_jobs and self.n_jobs > 0 else None,
            "device": (stock.device or "auto").replace("gpu", "cuda"),
        }
        if "space" in (self.options or {}):
            raise InputError("Give the space as param_distributions, not among the options.")
        return Options.of(own | dict(self.options or {}))

    def _metric(self) -> Any:
        scoring, classes = self.scoring, getattr(self, "classes_", None)
        if isinstance(scoring, list | tuple | set | dict):
            raise InputError("One score selects the winner, so scoring takes a single name or scorer.")
        if scoring in SCORERS or not (callable(scoring) or scoring in get_scorer_names()):
            return SCORERS.get(scoring, scoring)
        scorer = get_scorer(scoring)

        def score(y: np.ndarray, p: np.ndarray, **weights: np.ndarray) -> float:
            if classes is None:
                return scorer(_KnownValues(p), None, y, **weights)
            return scorer(_KnownClasses(p, classes), None, classes[y.astype(np.intp)], **weights)

        return custom(score, maximise=True, name=scoring if isinstance(scoring, str) else "score")

    def _space(self, stock: xgb.XGBModel, data: Dataset) -> dict[str, Any] | None:
        """The distributions, beside what the estimator fixes. With neither, None is the built-in space."""
        given = stock.get_params().items()
        fixed = {ALIASES.get(k, k): v for k, v in given if v is not None and k not in NOT_IN_SPACE}
        if fixed.get("objective") in IMPLIED_OBJECTIVES:
            del fixed["objective"]
        if not np.isnan(fixed.pop("missing", np.nan)):
            raise InputError("Only NaN marks a missing value here. Replace the other mark in X with NaN.")
        if self.param_distributions is None:
            categories = any(column.kind == "category" for column in data.schema.columns)
            return built_in(categories, self.method).to_json() | fixed if fixed else None
        if not isinstance(self.param_distributions, Mapping):
            raise InputError("param_distributions must be one dict, of XGBoost's parameter names.")
        return fixed | dict(self.param_distributions)

    def _fitted(self, stock: xgb.XGBModel, data: Dataset, sparse: bool) -> xgb.XGBModel:
        """The run's model as XGBoost's own estimator, with the settings that would train it again."""
        summary, schema = self.run_.summary, self.run_.schema
        settings = booster_settings(summary["selected"]["params"], schema, summary["options"]["seed"])
        settings["random_state"] = settings.pop("seed")
        model = self.run_.model.booster.save_raw("json" if sparse else "ubj")
        stock.load_model(_absent_as_zero(model, data.x) if sparse else model)
        names = [column.name for column in schema.columns]
        if hasattr(self, "feature_names_in_") and not set("[]<") & set("".join(names)):
            stock.get_booster().feature_names = names
        stock.base_score = None  # loading sets it to this model's estimate, which a clone must not inherit
        return stock.set_params(**settings)

    def _predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "run_")
        return self.run_.predict(self._table(X, reset=False))

    def _score(self, X: Any, y: Any, sample_weight: Any) -> float:
        p, y = self._predict(X), self._encoded(column_or_1d(y))
        metric = get_metric(self._metric(), self.run_.schema.task)
        weight = None if sample_weight is None else np.asarray(sample_weight, np.float64)
        return metric.bind(y, weight)(p) * (1 if metric.maximise else -1)

    @property
    def feature_importances_(self) -> np.ndarray:
        return self.best_estimator_.feature_importances_


class TunedXGBRegressor(RegressorMixin, _TunedXGB):
    """Tunes an `XGBRegressor`. It takes `RandomizedSearchCV`'s arguments, `method` and `options`."""

    _stock = xgb.XGBRegressor

    def predict(self, X: Any) -> np.ndarray:
        return self._predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The `scoring` on these rows, where more is better. Without one, R²."""
        return (super().score if self.scoring is None else self._score)(X, y, sample_weight)


class TunedXGBClassifier(ClassifierMixin, _TunedXGB):
    """Tunes an `XGBClassifier`. It takes `RandomizedSearchCV`'s arguments, `method` and `options`."""

    _stock = xgb.XGBClassifier

    def _learn_task(self, y: np.ndarray) -> str:
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        return "multiclass" if len(self.classes_) > 2 else "binary"

    def _encoded(self, y: np.ndarray) -> np.ndarray:
        codes = pd.Index(self.classes_).get_indexer(y)
        if codes.min() < 0:
            raise InputError(f"y holds {y[codes.argmin()]}, which is none of the classes seen in training.")
        return codes

    def predict_proba(self, X: Any) -> np.ndarray:
        return _KnownClasses(self._predict(X), self.classes_).predict_proba(X)

    def predict(self, X: Any) -> np.ndarray:
        return _KnownClasses(self._predict(X), self.classes_).predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The `scoring` on these rows, where more is better. Without one, accuracy."""
        return (super().score if self.scoring is None else self._score)(X, y, sample_weight)


class _KnownValues(RegressorMixin, BaseEstimator):
    """Predictions that are already made, in the shape of the estimator that a scorer asks for."""

    def __init__(self, p: np.ndarray) -> None:
        self.p = p

    def predict(self, X: Any) -> np.ndarray:
        return self.p


class _KnownClasses(ClassifierMixin, BaseEstimator):
    def __init__(self, p: np.ndarray, classes: np.ndarray) -> None:
        self.p, self.classes_ = p, classes

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.p if self.p.ndim == 2 else np.column_stack([1 - self.p, self.p])

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def _absent_as_zero(model: bytearray, x: np.ndarray) -> bytearray:
    """XGBoost reads the absent cells of a sparse matrix as missing, and the model learnt them as zeros. So in
    each column that had no missing value, missing goes the way of zero."""
    saved, whole = json.loads(model), ~np.isnan(x).any(axis=0)
    for tree in saved["learner"]["gradient_booster"]["model"]["trees"]:
        splits = zip(tree["split_indices"], tree["split_conditions"], tree["default_left"], strict=True)
        tree["default_left"] = [int(cut > 0) if whole[column] else left for column, cut, left in splits]
    return bytearray(json.dumps(saved).encode())
