"""The peers of the command line: `python -m benchmarks.scripts NAME ...`. Each imports only what it uses."""

import json
import sys

import numpy as np
import pandas as pd


def tune(data: str, grid: str, device: str) -> None:
    from benchmarks import grid_peers, tables

    frame = pd.read_parquet(data)
    table = tables.Table("", frame.drop(columns="y"), frame["y"].to_numpy(), "binary")
    grid_peers.loop(table, json.loads(grid), grid_peers.nested_folds(grid_peers.fold_numbers(table)), device)


def predict(model: str, data: str) -> None:
    import xgboost as xgb

    p = xgb.Booster(model_file=model).inplace_predict(pd.read_parquet(data).drop(columns="y"))
    pd.DataFrame({"prediction": p}).to_csv(sys.stdout, index=False)


def evaluate(data: str, replicates: str) -> None:
    frame = pd.read_parquet(data)
    bootstrap(frame["y"].to_numpy(), frame["p"].to_numpy(), int(replicates))


def bootstrap(y: np.ndarray, p: np.ndarray, replicates: int) -> None:
    """Fewer measures than `gputune evaluate` gives."""
    from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score
    from skmisc.loess import loess

    for rows in np.random.default_rng(0).integers(len(y), size=(replicates, len(y))):
        roc_auc_score(y[rows], p[rows]), log_loss(y[rows], p[rows]), brier_score_loss(y[rows], p[rows])
        loess(p[rows], y[rows].astype(float)).fit()


if __name__ == "__main__":
    {"tune": tune, "predict": predict, "evaluate": evaluate}[sys.argv[1]](*sys.argv[2:])
