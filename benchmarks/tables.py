"""The tables that the benchmarks run on: public ones from a folder, or simulated ones."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gputune.data import Dataset, load_dataset
from gputune.datasets import make_cohort
from gputune.options import TableOptions

# Each is NAME.csv.gz in the folder given with --data. docs/performance.md names their sources.
PUBLIC: dict[str, dict[str, Any]] = {
    "adult": {"target": "income", "drop": "fnlwgt"},
    "bank_marketing": {"target": "y", "drop": "duration"},
    "breast_rotterdam": {"target": "event_3y", "drop": "pid"},
    "cardiotocography": {"target": "fetal_health", "task": "multiclass"},
    "cdc_diabetes": {"target": "Diabetes_binary"},
    "diamonds": {"target": "price"},
    "magic": {"target": "class"},
    "mi_admissions": {"target": "died"},
}
SIMULATED = ("cohort", "continuous", "categorical", "wide", "classes", "amounts")


@dataclass(frozen=True)
class Table:
    """Predictors as a data frame with categorical columns, and the outcome as numbers."""

    name: str
    x: pd.DataFrame
    y: np.ndarray
    task: str

    def __getitem__(self, rows: Any) -> "Table":
        return Table(self.name, self.x.iloc[rows].reset_index(drop=True), self.y[rows], self.task)

    @property
    def frame(self) -> pd.DataFrame:
        return self.x.assign(y=self.y)

    @property
    def options(self) -> dict[str, Any]:
        """What `gputune.tune` needs to read the frame, with no output."""
        event = {"positive": 1} if self.task == "binary" else {}
        return {"target": "y", "task": self.task, "report": False, "progress": False, **event}

    @property
    def objective(self) -> dict[str, Any]:
        """What plain XGBoost needs."""
        if self.task == "multiclass":
            return {"objective": "multi:softprob", "num_class": int(self.y.max()) + 1}
        return {"objective": "binary:logistic" if self.task == "binary" else "reg:squarederror"}

    def loss(self, p: np.ndarray) -> float:
        """Log loss or RMSE, computed apart from gputune."""
        p = np.asarray(p, np.float64)
        if self.task == "regression":
            return float(np.sqrt(np.mean((p - self.y) ** 2)))
        right = np.where(self.y == 1, p, 1 - p) if p.ndim == 1 else p[np.arange(len(p)), self.y.astype(int)]
        return float(-np.log(np.maximum(right, 1e-15)).mean())


def add_data_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, help="a folder of the public tables (default: simulated ones)")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--quick", action="store_true", help="a smoke run of a few seconds")


def load(name: str, folder: Path | None = None, rows: int | None = None, seed: int = 0) -> Table:
    """A public table in a shuffled order and cut to `rows`, or so many simulated rows."""
    if name in SIMULATED:
        return _simulate(name, rows or 30_000, seed)
    assert folder is not None, f"{name} needs --data"
    table = _from_dataset(name, load_dataset(folder / f"{name}.csv.gz", TableOptions(**PUBLIC[name])))
    return table[np.random.default_rng(seed).permutation(len(table.y))[:rows]]


def _from_dataset(name: str, data: Dataset) -> Table:
    columns: dict[str, Any] = {}
    for i, column in enumerate(data.schema.columns):
        values = data.x[:, i]
        if column.kind == "category":
            levels = [f"level {k:05}" for k in range(len(column.levels))]
            values = pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), levels)
        columns[f"x{i}"] = values
    y = data.y if data.schema.task == "regression" else data.y.astype(int)
    return Table(name, pd.DataFrame(columns), y, data.schema.task)


def _simulate(name: str, rows: int, seed: int) -> Table:
    if name == "cohort":
        frame = make_cohort(rows, seed)
        return Table(name, frame.drop(columns="y"), frame["y"].to_numpy().astype(int), "binary")
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, 2000 if name == "wide" else 20), np.float32)
    signal = x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 2] * x[:, 3] + 0.3 * np.abs(x[:, 4:10]).sum(axis=1) - 1.5
    frame = pd.DataFrame(x).add_prefix("x")
    if name == "categorical":
        for i, levels in enumerate([3, 5, 8, 12, 20, 40, 80] * 2):
            codes = rng.integers(levels, size=rows)
            signal = signal + np.random.default_rng(i).normal(0, 0.3, levels)[codes]
            frame[f"x{i + 6}"] = pd.Categorical.from_codes(codes, [f"level {k:02}" for k in range(levels)])
    noisy = signal + rng.logistic(size=rows)
    if name == "amounts":
        return Table(name, frame, noisy.astype(np.float32), "regression")
    if name == "classes":
        return Table(name, frame, np.digitize(noisy, [-1, 1.5]), "multiclass")
    return Table(name, frame, (noisy > 0.5).astype(int), "binary")
