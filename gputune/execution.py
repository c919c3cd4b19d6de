"""From a checked setup to a finished run: the folder, the workers, the study, the results and the report."""

import shutil
import sqlite3
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from time import monotonic
from typing import Any

from gputune.engine.aftermath import aftermath
from gputune.engine.devices import open_workers
from gputune.engine.ledger import Ledger
from gputune.engine.scheduler import Scheduler, Tally
from gputune.engine.setup import Setup
from gputune.engine.study import Entry, Study
from gputune.errors import RunError
from gputune.progress import Display, say
from gputune.results.folder import LEDGER, claim
from gputune.results.run import Run
from gputune.results.summary import gather

EXTRAS_SHARE = 0.25  # baselines and bootstrap intervals are left out when they would take more of the limit


def describe(setup: Setup) -> list[str]:
    """What was understood, and what will be done."""
    budgets = [m.name + ("" if m.budget is None else f" ({m.budget:,} trials)") for m in setup.methods]
    return [
        *setup.data.describe(),
        *(f"Warning: {warning}" for warning in setup.data.warnings),
        f"Plan: {setup.plan.description}",
        f"Search: {', '.join(budgets)}, by {setup.metric.name}",
        f"Device: {setup.placement.kind} ({setup.placement.reason})",
    ]


def execute(setup: Setup, folder: Path | None, began: float) -> Run:
    """`began` is when the run started, by `time.monotonic`. With no folder, nothing is written."""
    try:
        with ExitStack() as stack:
            if folder is not None:
                stack.enter_context(claim(folder, setup.identity))
            if setup.options.progress:
                say("\n".join(describe(setup) + [f"Run folder: {folder}"] * (folder is not None)))
            run = _study(setup, folder, began)
            if folder is not None:
                _save(run, folder, setup.options.report)
            return run
    except KeyboardInterrupt:
        if folder is not None:
            say(f"Stopped. Every finished fit is kept in {folder}: run the same command again to resume.")
        raise
    except (OSError, sqlite3.OperationalError) as error:
        if folder is None:
            raise
        raise RunError(
            f"The run in {folder} stopped: {error}. Finished fits are kept: "
            "mend that, and run the same command again."
        ) from error


def _study(setup: Setup, folder: Path | None, began: float) -> Run:
    options, loaded = setup.options, monotonic()
    extras, end = _time_plan(setup, began, draws=options.report and folder is not None)
    entries = [Entry(method) for method in setup.methods]
    if setup.command == "compare":
        entries.insert(0, Entry(setup.default))
    elif extras and (setup.plan.outer or setup.external):
        entries.append(Entry(setup.default, baseline=True))
    job = setup.job
    with (
        closing(Ledger(folder and folder / LEDGER)) as ledger,
        open_workers(job, setup.placement, options) as workers,
        Display(setup.metric, options.progress) as display,
    ):
        scheduler, started = Scheduler(workers, ledger), monotonic()
        Study(job, setup.plan, options, scheduler, end).run(entries, display.watch)
        fitting, slots = monotonic() - started, workers.slots
    with setup.placement.own_device():
        run = gather(setup, entries, scheduler.tally, intervals=extras)
    if options.report and not extras:
        run.summary["warnings"].append(
            "The time limit left no room for the baselines and the bootstrap intervals."
        )
    times = {"seconds": monotonic() - began, "loading_seconds": loaded - began, "fitting_seconds": fitting}
    run.summary["runtime"] = times | _throughput(scheduler.tally, slots, fitting) | asdict(setup.placement)
    return run


def _time_plan(setup: Setup, began: float, draws: bool) -> tuple[bool, float | None]:
    """Whether the report's extras are made, and when the last fit must end."""
    limit, report = setup.options.time_limit, setup.options.report
    if limit is None:
        return report, None
    after = aftermath(setup)
    affordable = report and after.intervals + after.defaults < EXTRAS_SHARE * limit
    return affordable, began + limit - after.results - affordable * after.intervals - draws * after.drawing


def _throughput(tally: Tally, slots: int, seconds: float) -> dict[str, Any]:
    effort = tally.effort
    return {
        "workers": slots,
        "fits_per_second": tally.trained / seconds,
        "rounds": effort.rounds,
        "row_rounds": effort.row_rounds,
        "worker_seconds": {
            "quantising": effort.quantising,
            "training": effort.training,
            "scoring": effort.scoring,
            "waiting": max(slots * seconds - effort.seconds, 0),
        },
    }


def _save(run: Run, folder: Path, report: bool) -> None:
    # A report of an earlier budget must not outlive its results.
    (folder / "report.html").unlink(missing_ok=True)
    shutil.rmtree(folder / "figures", ignore_errors=True)
    run.folder = folder
    run.write(folder)
    if report:
        run.report()
