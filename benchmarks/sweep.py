"""Many kinds of table, plan and interface, each beside its fastest peer. The worst ratio comes first."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
import xgboost as xgb
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV

import gputune
from benchmarks import grid_peers
from benchmarks.search_peers import folds_of
from benchmarks.tables import Table, add_data_option, load
from benchmarks.timing import fastest, print_table, timed

GRID = {"max_depth": [3, 6], "min_child_weight": [1, 10], "learning_rate": [0.2], "n_estimators": [60]}
SIMULATED = [
    ("cohort", 500), ("cohort", 20_000), ("continuous", 500), ("continuous", 20_000),
    ("categorical", 20_000), ("wide", 500), ("classes", 5000), ("amounts", 20_000),
    ("cohort", 230_000), ("cohort", 2_300_000),
]  # fmt: skip
PUBLIC = [
    ("cdc_diabetes", None),
    ("bank_marketing", 20_000),
    ("cardiotocography", None),
    ("diamonds", 20_000),
]
LOOP = """
import sys, pandas
from benchmarks import grid_peers, sweep, tables
frame = pandas.read_parquet(sys.argv[1])
table = tables.Table("", frame.drop(columns="y"), frame["y"].to_numpy(), "binary")
grid_peers.loop(table, sweep.GRID, grid_peers.nested_folds(grid_peers.fold_numbers(table)), sys.argv[2])
"""
PREDICT = """
import sys, pandas, xgboost
x = pandas.read_parquet(sys.argv[2]).drop(columns="y")
p = xgboost.Booster(model_file=sys.argv[1]).inplace_predict(x)
pandas.DataFrame({"prediction": p}).to_csv(sys.stdout, index=False)
"""


class Case(NamedTuple):
    name: str
    peer: str
    ours: float
    theirs: float


def nested(table: Table, device: str, plan: str = "") -> Case:
    rows, frame, options = len(table.y), table.frame, table.options | {"method": "grid", "space": GRID}
    searches = grid_peers.nested_folds(grid_peers.fold_numbers(table))
    if plan:
        frame, options[plan] = frame.assign(by=np.arange(rows) // 3), "by"
        blocks, groups = np.arange(rows) * 7 // rows, np.arange(rows) // 3 % 5
        searches = grid_peers.forward_folds(blocks) if plan == "time" else grid_peers.nested_folds(groups)
    ours = timed(gputune.tune, frame, **options, device=device)[0]
    name = f"tune: {table.name}, {rows:,} rows" + f", --{plan}" * bool(plan)
    return Case(name, "loop", ours, timed(grid_peers.loop, table, GRID, searches, device)[0])


def python(*words: Any) -> float:
    return timed(subprocess.run, [sys.executable, *map(str, words)], check=True, capture_output=True)[0]


def predicting(run: gputune.Run, table: Table) -> Case:
    ours, theirs = (fastest(5, work, table.x)[0] for work in (run.predict, run.model.booster.inplace_predict))
    return Case(f"run.predict: {table.name}, {len(table.y):,} rows", "XGBoost on the frame", ours, theirs)


def interfaces(table: Table, device: str) -> Iterator[Case]:
    size = f"{table.name}, {len(table.y):,} rows"
    with tempfile.TemporaryDirectory() as scratch:
        data, space, out = (Path(scratch, name) for name in ("table.parquet", "space.toml", "run"))
        table.frame.to_parquet(data)
        space.write_text("".join(f"{name} = {values}\n" for name, values in GRID.items()))
        flags = ["--target=y", "--method=grid", "--no-report", f"--device={device}"]
        loop = python("-c", LOOP, data, device)
        for name in ("tune", "resume"):
            ours = python("-m", "gputune", "tune", data, *flags, "--space", space, "--out", out)
            yield Case(f"command line {name}: {size}", "loop as a script", ours, loop)
        ours = python("-m", "gputune", "predict", out, data)
        theirs = python("-c", PREDICT, out / "model.ubj", data)
        yield Case(f"command line predict: {size}", "pandas and XGBoost as a script", ours, theirs)
        run = gputune.load(out)
        p = run.predictions["prediction"].to_numpy(np.float64)

    folds = folds_of(table, 5, 0)
    model = xgb.XGBClassifier(n_jobs=1, device=device)
    ours = gputune.TunedXGBClassifier(model, GRID, method="grid", cv=folds)
    theirs = GridSearchCV(model, GRID, scoring="neg_log_loss", cv=folds, n_jobs=-1)
    x = table.x.to_numpy(np.float32)
    yield Case(f"estimator: {size}", "GridSearchCV", *(timed(e.fit, x, table.y)[0] for e in (ours, theirs)))

    yield predicting(run, table)

    def libraries(y: np.ndarray, p: np.ndarray) -> None:
        """Fewer measures than `evaluate` gives, over a bootstrap of the same size."""
        from skmisc.loess import loess

        for rows in np.random.default_rng(0).integers(len(y), size=(50, len(y))):
            roc_auc_score(y[rows], p[rows]), log_loss(y[rows], p[rows]), brier_score_loss(y[rows], p[rows])
            loess(p[rows], y[rows].astype(float)).fit()

    ours = timed(gputune.evaluate, table.y, p, replicates=50)[0]
    yield Case(
        f"evaluate, 50 replicates: {size}", "scikit-learn and loess", ours, timed(libraries, table.y, p)[0]
    )


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--most-rows", type=int, default=2_300_000, help="leave out larger simulated tables")
    args = parser.parse_args(argv)
    nested(load("continuous", rows=200), args.device)  # both sides load their libraries
    sizes = [size for size in SIMULATED if size[1] <= args.most_rows] + PUBLIC * bool(args.data)
    sizes = [("continuous", 200)] if args.quick else sizes
    tuning = [nested(load(name, args.data, rows, seed=7), args.device) for name, rows in sizes]
    cohort = load("cohort", rows=400 if args.quick else 20_000, seed=7)
    tuning += [nested(cohort, args.device, plan) for plan in ("group", "time")]
    tables = [cohort] if args.quick else [cohort[:500], cohort]
    cases = tuning + [case for table in tables for case in interfaces(table, args.device)]
    levels = load("categorical", rows=2000 if args.quick else 20_000, seed=7)
    run = gputune.tune(levels.frame, **levels.options, method="grid", space=GRID, assess="none")
    cases.append(predicting(run, levels))
    cases.sort(key=lambda case: case.theirs / case.ours)
    print_table(
        ["Case", "Peer", "gputune, s", "Peer, s", "Speed-up"],
        ([*c, f"{c.theirs / c.ours:.2f}×"] for c in cases),
    )
    print(f"\nNested tuning, geometric mean: {geometric_mean(c.theirs / c.ours for c in tuning):.2f}×.")


if __name__ == "__main__":
    main()
