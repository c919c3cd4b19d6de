"""`bench`: the throughput of a standard nested search on the simulated cohort."""

import os
import platform
from argparse import Namespace
from dataclasses import replace
from time import monotonic
from typing import Any

import psutil
from joblib import cpu_count
from rich.console import Group

from gputune.cli.output import show, show_json
from gputune.cli.parser import options_of
from gputune.data import load_dataset
from gputune.datasets import make_cohort
from gputune.engine.setup import prepare
from gputune.execution import execute
from gputune.progress import say
from gputune.results.text import table

# Six candidates in 5 × 4 nested folds with the final tuning: 156 fits requested.
SPACE = {"max_depth": [3, 5, 7], "min_child_weight": [1, 8], "learning_rate": 0.1, "n_estimators": 60}


def bench(args: Namespace) -> None:
    options = options_of(args, target="y", method="grid", space=SPACE, report=False, progress=False)
    cohort = make_cohort(args.rows)
    began = monotonic()
    data = load_dataset(cohort, options)
    loading = monotonic() - began
    setup = prepare("tune", data, options, ["grid"])
    say(f"Simulated cohort of {args.rows:,} rows on the {setup.placement.kind}: {setup.plan.description}")
    summary = execute(setup, None, monotonic()).summary
    most = summary["runtime"]["workers"] // max(len(setup.placement.gpus), 1)
    # A cluster's workers have their own threads. Of the smaller counts, three are enough to show the trend.
    fewer = [] if options.scheduler else sorted({1, max(most // 4, 1), max(most // 2, 1)} - {most})
    runs = [
        execute(replace(setup, options=replace(setup.options, workers=n)), None, monotonic()).summary
        for n in fewer
    ]
    found = {
        "rows": args.rows,
        "device": summary["device"],
        "fits": summary["fits"],
        **_rates(summary),
        "seconds": {"loading": loading, **summary["runtime"]["worker_seconds"]},
        "peak_memory_bytes": _peak_memory(),
        "scaling": [_rates(run) for run in (*runs, summary)],
        "hardware": _hardware(setup.placement.gpus),
        "versions": summary["versions"],
    }
    if args.json:
        show_json(found)
    else:
        show(_view(found))


def _rates(summary: dict[str, Any]) -> dict[str, float]:
    runtime = summary["runtime"]
    return {
        "fits_at_once": runtime["workers"],
        "fits_per_second": runtime["fits_per_second"],
        "rounds_per_second": runtime["rounds"] / runtime["fitting_seconds"],
        "row_rounds_per_second": runtime["row_rounds"] / runtime["fitting_seconds"],
    }


def _peak_memory() -> int:
    if os.name == "nt":
        return psutil.Process().memory_info().peak_wset  # type: ignore[attr-defined]
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if platform.system() == "Darwin" else 1024)


def _hardware(gpus: tuple[int, ...]) -> dict[str, Any]:
    names = []
    if gpus:
        from cupy.cuda.runtime import getDeviceProperties

        names = [getDeviceProperties(i)["name"].decode() for i in gpus]
    memory = psutil.virtual_memory().total
    return {"platform": platform.platform(), "cores": cpu_count(), "memory_bytes": memory, "gpus": names}


def _view(found: dict[str, Any]) -> Group:
    rates = (
        [r["fits_at_once"], f"{r['fits_per_second']:,.1f}", f"{r['rounds_per_second']:,.0f}",
         f"{r['row_rounds_per_second'] / 1e6:,.1f}"]
        for r in found["scaling"]
    )  # fmt: skip
    total = sum(found["seconds"].values())
    times = ([name, f"{s:.2f}", f"{s / total:.1%}"] for name, s in found["seconds"].items())
    return Group(
        table("Throughput", ["Fits at once", "Fits/s", "Rounds/s", "Million row-rounds/s"], rates),
        table(f"Worker time at {found['fits_at_once']} fits at once", ["", "Seconds", "Share"], times),
        f"{found['fits']['trained']} fits trained for {found['fits']['requested']} requested. "
        f"Peak memory of this process: {found['peak_memory_bytes'] / 1e9:.2f} GB.",
    )
