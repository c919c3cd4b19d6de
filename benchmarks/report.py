"""What the report costs: its share of a run, and its size and time on millions of simulated rows."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import gputune
from benchmarks.timing import print_table, program_seconds, timed
from gputune.datasets import make_cohort
from gputune.results.run import Run


def _tune(table: Path, folder: Path, *options: str) -> float:
    return program_seconds("gputune", "tune", table, "--target", "y", "--out", folder, *options)


def _enlarged(run: Run, rows: int) -> Run:
    """The run with simulated predictions for so many rows in place of its own. Nothing is trained."""
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-2.2, 1.4, rows)
    row = np.arange(rows)
    outcome = (rng.logistic(size=rows) < log_odds).astype(np.int8)

    def table(method: str, noise: float) -> pd.DataFrame:
        p = 1 / (1 + np.exp(-log_odds - rng.normal(0, noise, rows)))
        columns = {"row": row, "repeat": 0, "fold": row % 5, "outcome": outcome, "prediction": p.astype("f4")}
        return pd.DataFrame(columns | {"threshold": 0.15, "method": method})

    tables = {
        "predictions": table(run.summary["method"], 0.1),
        "baselines": pd.concat([table(name, 0.5) for name in run.summary["baselines"]]),
    }
    tables = {name: found.astype({"method": "category"}) for name, found in tables.items()}
    return Run(run.summary, run.model, tables | {"trials": run.trials}, None)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a smoke run")
    quick = parser.parse_args(argv).quick
    small, large = (500, 20_000) if quick else (10_000, 2_321_168)
    options = ["--method", "random", "--trials", "2", "--outer", "2", "--inner", "1"] if quick else []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        make_cohort(small).to_parquet(table := folder / "cohort.parquet")
        bare = _tune(table, folder / "bare", *options, "--no-report")
        full = _tune(table, folder / "full", *options)
        print_table(
            ["Simulated rows", "With --no-report, s", "With report, baselines and bootstrap, s", "Added"],
            [[f"{small:,}", bare, full, f"{full / bare - 1:.0%}"]],
        )
        run, drawn = gputune.load(folder / "full"), []
        run.report()  # imports, which the table above has counted
        for rows in small, large:
            seconds, page = timed(_enlarged(run, rows).report, folder / str(rows))
            drawn.append([f"{rows:,}", seconds, page.stat().st_size / 1e6])
        print_table(["Simulated predictions of each of three models", "Drawing, s", "Page, MB"], drawn)


if __name__ == "__main__":
    main()
