"""Time and peak memory as rows and trials grow, beside what `--dry-run` foresaw."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.tables import add_data_option
from benchmarks.timing import print_header, print_row
from gputune.options import commas

SPACE = (
    "max_depth = { low = 3, high = 6 }\nmin_child_weight = { low = 1.0, high = 20.0 }\nn_estimators = 30\n"
)
WRITE = "import sys, gputune; gputune.datasets.make_cohort(int(sys.argv[1])).to_parquet(sys.argv[2])"


def command(*words: object) -> tuple[float, int, Any]:
    """The seconds, peak memory and JSON of a gputune command."""
    start = time.perf_counter()
    line = [sys.executable, "-m", "gputune", *map(str, words), "--json"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout is not None
        printed = process.stdout.read()
        peak = os.wait4(process.pid, 0)[2].ru_maxrss * 1024
    return time.perf_counter() - start, peak, json.loads(printed)


def case(folder: Path, rows: int, name: str, *options: object) -> None:
    data = folder / f"{rows}.parquet"
    if not data.exists():  # in a child, since a child inherits this process's peak memory
        subprocess.run([sys.executable, "-c", WRITE, str(rows), str(data)], check=True)
    words = ["tune", data, "--target", "y", *options, "--out", tempfile.mkdtemp(dir=folder)]
    foreseen = command(*words, "--dry-run")[2]
    seconds, peak, summary = command(*words)
    spent = summary["runtime"]["worker_seconds"]
    total = sum(spent.values())
    print_row(
        f"{rows:,}", name, f"{seconds:.1f}", f"{foreseen['seconds']:.1f}", f"{peak / 1e9:.2f}",
        f"{foreseen['memory_bytes'] / 1e9:.2f}", f"{spent['training'] / (total - spent['waiting']):.0%}",
        f"{1 - spent['waiting'] / total:.0%}", f"{summary['assessment']['auc']['value']:.4f}",
    )  # fmt: skip


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--parts", type=commas, default=["rows", "trials", "default", "largest"])
    args = parser.parse_args(argv)
    print_header(
        "Rows", "Run", "Seconds", "Foreseen", "Peak GB", "Foreseen", "In training", "Busy", "Nested AUC"
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder, device = Path(scratch), ("--device", args.device)
        (folder / "space.toml").write_text(SPACE)
        random = ("--method", "random", "--space", folder / "space.toml", "--no-report", *device)
        sizes = {
            "rows": [(23_000, 2), (230_000, 2), (2_300_000, 2)],
            "trials": [(5000, 10), (5000, 100)],
            "default": [(500, None), (20_000, None)],
            "largest": [(2_300_000, None)],
        }
        for rows, trials in (
            [(500, 1)] if args.quick else [size for part in args.parts for size in sizes[part]]
        ):
            if trials is None:
                case(folder, rows, "default, with the report", *device)
            else:
                case(folder, rows, f"{trials} random trials of 30 rounds", "--trials", trials, *random)


if __name__ == "__main__":
    main()
