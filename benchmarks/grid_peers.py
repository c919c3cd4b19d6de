"""The peers of a nested grid search. Each does 5 × 4 nested folds, the final tuning and its model."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import xgboost as xgb
from joblib import cpu_count
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    ParameterGrid,
    PredefinedSplit,
    StratifiedKFold,
    cross_validate,
)

from benchmarks.tables import Table

Pair = tuple[np.ndarray, np.ndarray]
Search = tuple[np.ndarray, np.ndarray | None, list[Pair]]  # training rows, test rows, inner splits


def folds_of(table: Table, count: int, seed: int) -> Any:
    return (KFold if table.task == "regression" else StratifiedKFold)(count, shuffle=True, random_state=seed)


def matrix(table: Table, device: str = "cpu", **options: Any) -> xgb.QuantileDMatrix:
    """On a GPU, a numeric table is quantised there."""
    x: Any = table.x
    if device == "cuda" and not len(x.select_dtypes("category").columns):
        import cupy

        x = cupy.asarray(x.to_numpy(np.float32))
    return xgb.QuantileDMatrix(x, table.y, enable_categorical=True, **options)


def nested_folds(fold: np.ndarray) -> list[Search]:
    """The other outer folds are the inner folds."""

    def splits(left_out: int) -> list[Pair]:
        folds = [k for k in np.unique(fold) if k != left_out]
        return [(np.flatnonzero((fold != k) & (fold != left_out)), np.flatnonzero(fold == k)) for k in folds]

    outer: list[Search] = [(train, test, splits(k)) for k, (train, test) in enumerate(splits(-1))]
    return [*outer, (np.arange(len(fold)), None, splits(-1))]


def forward_folds(block: np.ndarray) -> list[Search]:
    def splits(end: int) -> list[Pair]:
        return [(np.flatnonzero(block < b), np.flatnonzero(block == b)) for b in range(1, end)]

    blocks = int(block.max()) + 1
    outer: list[Search] = [(*splits(b + 1)[-1], splits(b)) for b in range(2, blocks)]
    return [*outer, (np.arange(len(block)), None, splits(blocks))]


def fold_numbers(table: Table) -> np.ndarray:
    fold = np.empty(len(table.y), int)
    for k, (_, test) in enumerate(folds_of(table, 5, 0).split(table.y, table.y)):
        fold[test] = k
    return fold


def loop(table: Table, grid: dict[str, Sequence[Any]], searches: list[Search], device: str) -> float:
    """A careful loop: each fold is quantised once, and each core runs one fit. Gives the nested loss."""
    candidates = list(ParameterGrid(grid))
    cores = cpu_count()

    def fit(train: xgb.DMatrix, candidate: dict[str, Any], threads: int) -> xgb.Booster:
        params = table.objective | candidate | {"nthread": threads, "device": device}
        return xgb.train(params, train, params.pop("n_estimators"))

    def scorer(rows: np.ndarray) -> Any:
        part = table[rows]
        held = xgb.DMatrix(part.x, enable_categorical=True, nthread=1)
        return lambda booster: part.loss(booster.predict(held, validate_features=False))

    def score_fold(pair: Pair) -> list[float]:
        train, score = matrix(table[pair[0]], device, nthread=1), scorer(pair[1])
        return [score(fit(train, candidate, 1)) for candidate in candidates]

    def refit(search: Search, best: int) -> float:
        booster = fit(matrix(table[search[0]], device, nthread=1), candidates[best], 1)
        return np.nan if search[1] is None else scorer(search[1])(booster)

    with ThreadPoolExecutor(cores if device == "cpu" else 1) as pool:
        losses = [pool.map(score_fold, inner) for _, _, inner in searches[::-1]]
        best = [int(np.mean(list(found), axis=0).argmin()) for found in losses]
        return float(np.nanmean(list(pool.map(refit, searches[::-1], best))))


def scikit_learn(table: Table, grid: dict[str, Sequence[Any]], fold: np.ndarray, device: str) -> None:
    """GridSearchCV inside cross_validate, with one fit on each core."""
    regression = table.task == "regression"
    model = (xgb.XGBRegressor if regression else xgb.XGBClassifier)(
        n_jobs=1, enable_categorical=True, device=device
    )
    scoring = "neg_root_mean_squared_error" if regression else "neg_log_loss"
    x = table.x if len(table.x.select_dtypes("category").columns) else table.x.to_numpy(np.float32)
    jobs = -1 if device == "cpu" else 1
    inner = GridSearchCV(model, grid, scoring=scoring, cv=folds_of(table, 4, 0), n_jobs=jobs)
    cross_validate(inner, x, table.y, cv=PredefinedSplit(fold), scoring=scoring)
    GridSearchCV(model, grid, scoring=scoring, cv=PredefinedSplit(fold), n_jobs=jobs).fit(x, table.y)
