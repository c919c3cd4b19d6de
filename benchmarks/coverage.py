"""How often the 95% intervals hold the truth, on small simulated cohorts."""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd
import xgboost as xgb

import gputune
from gputune import metrics
from gputune.metrics import Estimate

ROWS, FRESH_ROWS, PREDICTORS = 400, 10_000, 6
SPACE = {"max_depth": [1, 3], "n_estimators": [5, 15], "learning_rate": 0.3}
BEST_AUCS = (0.5, 0.66, 0.83)  # what the true risk scores; models of 320 rows reach about 0.5, 0.6 and 0.8
RISK_SCALES = (1.0, 0.9, 0.7)


class Trial(NamedTuple):
    truth: float
    estimate: Estimate


def cohort(best_auc: float, rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """30% events, whose first two predictors are shifted."""
    rng = np.random.default_rng(seed)
    y, x = (rng.random(rows) < 0.3).astype(int), rng.standard_normal((rows, PREDICTORS), np.float32)
    x[:, :2] += NormalDist().inv_cdf(best_auc) * y[:, None]
    return x, y


@cache
def fresh(best_auc: float) -> tuple[np.ndarray, np.ndarray]:
    return cohort(best_auc, FRESH_ROWS, 10**6)


def nested_auc(best_auc: float, seed: int) -> tuple[Trial, Trial]:
    """gputune's interval, and DeLong's. The truth is the outer models' mean AUC on fresh rows."""
    x, y = cohort(best_auc, ROWS, seed)
    frame = pd.DataFrame(x).add_prefix("x").assign(y=y)
    run = gputune.tune(
        frame, target="y", method="grid", space=SPACE, report=False, progress=False, workers=1, device="cpu"
    )
    held_out, (fresh_x, fresh_y), aucs = run.predictions, fresh(best_auc), []
    for outer in run.summary["outer"]:
        tested = held_out[held_out["fold"] == outer["fold"]]
        trained = np.setdiff1d(np.arange(ROWS), tested["row"])
        params = {**outer["params"], "objective": "binary:logistic", "nthread": 1}
        rounds = params.pop("n_estimators")
        model = xgb.train(params, xgb.DMatrix(x[trained], y[trained], nthread=1), rounds)
        np.testing.assert_allclose(model.inplace_predict(x[tested["row"]]), tested["prediction"], atol=1e-5)
        aucs.append(metrics.auc(fresh_y, model.inplace_predict(fresh_x)))
    rows = held_out["row"].to_numpy()
    independent = metrics.Predictions(
        task="binary", y=y[rows], p=held_out["prediction"], fold=held_out["fold"]
    )
    truth = float(np.mean(aucs))
    return (
        Trial(truth, Estimate(**run.summary["assessment"]["auc"])),
        Trial(truth, metrics.assess(independent, replicates=0)["auc"]),
    )


def frozen_ici(scale: float, seed: int) -> Trial:
    """A fixed model that predicts `scale` times the true risk, whose mean is 0.25."""
    rng = np.random.default_rng(seed)
    risk = rng.beta(1.5, 4.5, ROWS)
    found = metrics.bootstrap(rng.random(ROWS) < risk, scale * risk, replicates=100, seed=seed)
    return Trial(0.25 * (1 - scale), found["ici"])


def cells(trials: tuple[Trial, ...]) -> str:
    """The mean truth and estimate, the share covered and the mean width. No interval counts as a miss."""
    truth, value, low, high = np.array([(t, e.value, e.low, e.high) for t, e in trials], dtype=float).T
    covered = np.mean((low <= truth) & (truth <= high))
    return f"{truth.mean():.3f} | {value.mean():.3f} | {covered:.1%} | {np.nanmean(high - low):.3f}"


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a smoke run of a few seconds")
    seeds = range(3 if parser.parse_args(argv).quick else 300)
    print(f"{len(seeds)} simulated cohorts of {ROWS} rows for each truth. The target is 92% covered.\n")
    print("| Interval | Truth | Mean estimate | Covered | Mean width |\n| --- | ---: | ---: | ---: | ---: |")
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for best_auc in BEST_AUCS:
            ours, delong = zip(*pool.map(partial(nested_auc, best_auc), seeds), strict=True)
            print(
                f"| Nested AUC | {cells(ours)} |\n| The same with DeLong's variance | {cells(delong)} |",
                flush=True,
            )
        for scale in RISK_SCALES:
            print(f"| ICI of a frozen model | {cells(tuple(pool.map(partial(frozen_ici, scale), seeds)))} |")


if __name__ == "__main__":
    main()
