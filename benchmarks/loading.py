"""From a file to the float32 matrix, beside pandas. Each measurement runs in a fresh process."""

import argparse
import multiprocessing
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import xgboost as xgb

import gputune
from benchmarks.timing import fastest, print_header, print_row, print_table, timed
from gputune.data import load_dataset, write_csv
from gputune.datasets import make_cohort
from gputune.options import TableOptions

COLUMNS = 143


@dataclass(frozen=True)
class Cost:
    seconds: float
    memory: int  # the peak, in bytes, beyond that of the imports


def read_with_pandas(path: Path) -> np.ndarray:
    frame = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
    return frame.drop(columns="y").to_numpy(np.float32)


def read_with_gputune(path: Path) -> np.ndarray:
    return load_dataset(path, TableOptions(target="y")).x


def predict_with_xgboost(path: Path) -> None:
    xgb.Booster(model_file=path.with_name("run") / "model.ubj").inplace_predict(read_with_pandas(path))


def predict_with_gputune(path: Path) -> None:
    gputune.load(path.with_name("run")).predict(path)


def _measure(work: Callable[[Path], object], path: Path) -> Cost:
    work(path.with_stem("warm"))  # pays for imports
    before = psutil.Process().memory_info().rss
    seconds = timed(work, path)[0]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, max(peak - before, 1))


def measure(work: Callable[[Path], object], path: Path, repeats: int) -> Cost:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pandas", "xgboost", "gputune.data"])
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        costs = list(pool.map(_measure, [work] * repeats, [path] * repeats))
    return min(costs, key=lambda cost: cost.seconds)


def save(rows: int, stem: Path) -> None:
    cohort = make_cohort(rows)
    cohort.to_parquet(stem.with_suffix(".parquet"))
    write_csv(pa.table(cohort), stem.with_suffix(".csv"))


def show_loading(folder: Path, rows: int, repeats: int) -> None:
    print(f"Loading a simulated cohort of {rows:,} × {COLUMNS}. Memory is in float32 tables.")
    print_header(
        "File", "pandas, s", "gputune, s", "Time against pandas", "Memory: pandas", "Memory: gputune",
        "Time against a tenth of the rows", "Memory against a tenth",
    )  # fmt: skip
    table = 4 * rows * COLUMNS
    for suffix in ("csv", "parquet"):
        peer = measure(read_with_pandas, folder / f"full.{suffix}", repeats)
        ours = measure(read_with_gputune, folder / f"full.{suffix}", repeats)
        tenth = measure(read_with_gputune, folder / f"tenth.{suffix}", repeats)
        print_row(
            suffix, peer.seconds, ours.seconds, f"{ours.seconds / peer.seconds:.2f}×", peer.memory / table,
            ours.memory / table, f"{ours.seconds / tenth.seconds:.1f}×", f"{ours.memory / tenth.memory:.1f}×",
        )  # fmt: skip


def show_prediction(folder: Path, repeats: int) -> None:
    space = {"max_depth": 4, "n_estimators": 200}
    gputune.tune(
        folder / "warm.parquet", target="y", method="grid", space=space, assess="none", device="cpu",
        out=folder / "run", report=False, progress=False,
    )  # fmt: skip
    print_header("Predicting from", "pandas and XGBoost, s", "gputune, s", "Time against them")
    for suffix in ("csv", "parquet"):
        peer = measure(predict_with_xgboost, folder / f"full.{suffix}", repeats).seconds
        ours = measure(predict_with_gputune, folder / f"full.{suffix}", repeats).seconds
        print_row(suffix, peer, ours, f"{ours / peer:.2f}×")


def show_start(repeats: int) -> None:
    def seconds(code: str) -> float:
        line = [sys.executable, "-c", code, "--help"]
        return fastest(repeats, subprocess.run, line, check=True, capture_output=True)[0]

    peer, ours = seconds("pass"), seconds("from gputune.__main__ import program; program()")
    header = ["Start-up", "Bare Python, s", "gputune, s", "Time against it"]
    print_table(header, [["`gputune --help`", peer, ours, f"{ours / peer:.1f}×"]])


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a smoke run on a small table")
    parser.add_argument("--rows", type=int, default=1_000_000)
    args = parser.parse_args(argv)
    rows, repeats = (10_000, 1) if args.quick else (args.rows, 3)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for stem, size in (("warm", 1_000), ("tenth", rows // 10), ("full", rows)):
            save(size, folder / stem)
        show_loading(folder, rows, repeats)
        show_prediction(folder, repeats)
    show_start(3 * repeats)


if __name__ == "__main__":
    main()
