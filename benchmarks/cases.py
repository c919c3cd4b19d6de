"""The cases of the sweep: one use of gputune on one table, and the same work done by its peer."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xgboost as xgb
from sklearn.model_selection import GridSearchCV

import gputune
from benchmarks import grid_peers, scripts
from benchmarks.study import own_loops
from benchmarks.tables import Table
from benchmarks.timing import program_seconds, timed

GRID = {"max_depth": [3, 6], "min_child_weight": [1, 10], "learning_rate": [0.2], "n_estimators": [60]}
RANGES = {"max_depth": {"low": 2, "high": 8}, "subsample": {"low": 0.5, "high": 1.0}, "n_estimators": 100}
METHODS, TRIALS = ["hyperopt-tpe", "qmc", "cmaes"], 10
TURNS = 7
COMMAND_REPLICATES = 500  # what `gputune evaluate` draws, up to 200,000 rows


class Case(NamedTuple):
    name: str
    peer: str
    ours: float
    theirs: float


def _size(table: Table) -> str:
    return f"{table.name}, {len(table.y):,} rows"


def _in_turns(ours: Callable[[], object], theirs: Callable[[], object]) -> list[float]:
    """The best time of each side, for work so brief that a machine's changing speed would decide."""
    return np.min([[timed(ours)[0], timed(theirs)[0]] for _ in range(TURNS)], axis=0).tolist()


def nested(table: Table, device: str, plan: str = "") -> Case:
    rows, frame, options = len(table.y), table.frame, table.options | {"method": "grid", "space": GRID}
    searches = grid_peers.nested_folds(grid_peers.fold_numbers(table))
    if plan:
        frame, options[plan] = frame.assign(by=np.arange(rows) // 3), "by"
        blocks, groups = np.arange(rows) * 7 // rows, np.arange(rows) // 3 % 5
        searches = grid_peers.forward_folds(blocks) if plan == "time" else grid_peers.nested_folds(groups)
    ours = timed(gputune.tune, frame, **options, device=device)[0]
    name = f"tune: {_size(table)}" + f", --{plan}" * bool(plan)
    return Case(name, "loop", ours, timed(grid_peers.loop, table, GRID, searches, device)[0])


def searching(table: Table, device: str, folder: Path) -> Iterator[Case]:
    """The other ways to start a search, on a binary table of numbers."""
    data, space = folder / "table.parquet", folder / "space.toml"
    table.frame.to_parquet(data)
    space.write_text("".join(f"{name} = {values}\n" for name, values in GRID.items()))
    flags = ["--target=y", "--method=grid", "--no-report", f"--device={device}", f"--space={space}"]
    loop = program_seconds("benchmarks.scripts", "tune", data, json.dumps(GRID), device)
    for name in ("tune", "resume"):
        ours = program_seconds("gputune", "tune", data, *flags, "--out", folder / _size(table))
        yield Case(f"command line {name}: {_size(table)}", "loop as a script", ours, loop)

    folds, model = grid_peers.folds_of(table, 5, 0), xgb.XGBClassifier(n_jobs=1, device=device)
    estimators = (
        gputune.TunedXGBClassifier(model, GRID, method="grid", cv=folds),
        GridSearchCV(model, GRID, scoring="neg_log_loss", cv=folds, n_jobs=-1),
    )
    x = table.x.to_numpy(np.float32)
    ours, theirs = (timed(estimator.fit, x, table.y)[0] for estimator in estimators)
    yield Case(f"estimator: {_size(table)}", "GridSearchCV", ours, theirs)

    options = table.options | {"methods": METHODS, "trials": TRIALS, "device": device}
    for name, ranges in ("100 rounds", RANGES), ("early stopping", None):
        ours = timed(gputune.compare, table.frame, **options, space=ranges)[0]
        theirs = timed(own_loops, table, METHODS, TRIALS, device, ranges)[0]
        yield Case(f"compare, {name}: {_size(table)}", "the libraries' loops", ours, theirs)


def predicting(table: Table, folder: Path) -> Iterator[Case]:
    data, out = folder / "table.parquet", folder / f"model of {_size(table)}"
    table.frame.to_parquet(data)
    run = gputune.tune(
        table[:20_000].frame, **table.options, method="grid", space=GRID, assess="none", out=out
    )
    ours, theirs = _in_turns(
        lambda: program_seconds("gputune", "predict", out, data),
        lambda: program_seconds("benchmarks.scripts", "predict", out / "model.ubj", data),
    )
    yield Case(f"command line predict: {_size(table)}", "pandas and XGBoost as a script", ours, theirs)
    ours, theirs = _in_turns(lambda: run.predict(table.x), lambda: run.model.booster.inplace_predict(table.x))
    yield Case(f"run.predict: {_size(table)}", "XGBoost on the frame", ours, theirs)


def evaluating(rows: int, folder: Path) -> Iterator[Case]:
    rng, data, peer = np.random.default_rng(7), folder / "risks.parquet", "scikit-learn and loess"
    p = rng.beta(1, 6, rows)
    y = rng.binomial(1, p)
    pd.DataFrame({"y": y, "p": p}).to_parquet(data)
    ours = program_seconds("gputune", "evaluate", data, "--outcome=y", "--prediction=p")
    theirs = program_seconds("benchmarks.scripts", "evaluate", data, COMMAND_REPLICATES)
    yield Case(f"command line evaluate: {rows:,} rows", f"{peer} as a script", ours, theirs)
    ours, theirs = timed(gputune.evaluate, y, p, replicates=50)[0], timed(scripts.bootstrap, y, p, 50)[0]
    yield Case(f"evaluate, 50 replicates: {rows:,} rows", peer, ours, theirs)
