"""The peers of `--method auto`. Each tunes on a table and returns a function that predicts."""

import math
import time
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import optuna
import pandas as pd
import xgboost as xgb

from benchmarks.grid_peers import folds_of, matrix
from benchmarks.tables import Table
from gputune.search.dimensions import Choice, Dimensions
from gputune.search.space import built_in

Predict: TypeAlias = Callable[[pd.DataFrame], np.ndarray]
Found: TypeAlias = tuple[float, dict[str, Any], int]  # seconds so far, parameters, rounds


def refit(table: Table, params: dict[str, Any], rounds: int, device: str = "cpu") -> Predict:
    booster = xgb.train(table.objective | params | {"device": device}, matrix(table, device), rounds)
    return lambda x: booster.predict(xgb.DMatrix(x, enable_categorical=True), validate_features=False)


def suggest(trial: optuna.Trial, dimensions: Dimensions) -> dict[str, Any]:
    return {
        name: trial.suggest_categorical(name, d.values)
        if isinstance(d, Choice)
        else (trial.suggest_int if d.whole else trial.suggest_float)(name, d.low, d.high, log=d.log)
        for name, d in dimensions.items()
    }


def tpe(
    table: Table, seed: int, trials: int = 100, seconds: float = math.inf, device: str = "cpu"
) -> list[Found]:
    """Optuna's TPE over gputune's built-in space: 5 folds, cached matrices, early stopping after 50 rounds,
    median pruning after each fold, all cores. Gives each new best. At `seconds` it drops its trial."""
    start = time.perf_counter()
    dimensions = built_in(categories=len(table.x.select_dtypes("category").columns) > 0).dimensions
    folds = []
    for train, test in folds_of(table, 5, seed).split(table.x, table.y):
        # XGBoost predicts faster on a plain matrix than on a quantised one.
        scored = xgb.DMatrix(table[test].x, table.y[test], enable_categorical=True)
        folds.append((matrix(table[train], device), scored))
    found: list[Found] = []
    best = math.inf

    def objective(trial: optuna.Trial) -> float:
        nonlocal best
        params = suggest(trial, dimensions) | {"seed": seed}
        losses, rounds = [], []
        for step, (train, scored) in enumerate(folds):
            if found and time.perf_counter() - start > seconds:
                trial.study.stop()
                raise optuna.TrialPruned
            booster = xgb.train(
                table.objective | params | {"device": device}, train, 5000, evals=[(scored, "scored")],
                early_stopping_rounds=50, verbose_eval=False,
            )  # fmt: skip
            losses.append(booster.best_score)
            rounds.append(booster.best_iteration + 1)
            trial.report(float(np.mean(losses)), step)
            if step < len(folds) - 1 and trial.should_prune():
                raise optuna.TrialPruned
        if np.mean(losses) < best:
            best = float(np.mean(losses))
            found.append((time.perf_counter() - start, params, round(np.mean(rounds))))
        return float(np.mean(losses))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=seed), pruner=optuna.pruners.MedianPruner()
    )
    study.optimize(objective, n_trials=trials)
    return found


def flaml(table: Table, seed: int, seconds: float, device: str = "cpu") -> Predict:
    """FLAML's XGBoost search with its own space and defaults, on all cores."""
    from flaml import AutoML

    regression = table.task == "regression"
    search = AutoML()
    search.fit(
        table.x, table.y, task="regression" if regression else "classification", estimator_list=["xgboost"],
        metric="rmse" if regression else "log_loss", time_budget=seconds, seed=seed, verbose=0, n_jobs=-1,
        custom_hp={"xgboost": {"device": {"domain": device}}},
    )  # fmt: skip
    if regression:
        return search.predict
    return lambda x: search.predict_proba(x)[:, 1 if table.task == "binary" else slice(None)]
