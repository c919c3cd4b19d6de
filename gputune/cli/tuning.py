"""`tune`, `compare` and `demo`."""

import shlex
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from gputune.cli.output import show, show_json
from gputune.cli.parser import options_of
from gputune.engine.setup import Setup, prepare
from gputune.execution import describe, execute
from gputune.options import commas
from gputune.progress import say
from gputune.results.folder import default_folder
from gputune.results.text import run_view


def tune(args: Namespace) -> None:
    options = options_of(args)
    methods = commas(args.methods) if args.command == "compare" else [options.method]
    setup = prepare(args.command, args.data, options, methods)
    if args.dry_run:
        _dry_run(setup, args.json)
    else:
        _run(setup, args)


def demo(args: Namespace) -> None:
    from gputune.data import load_dataset
    from gputune.datasets import make_cohort

    options = options_of(args, target="y")
    data = replace(load_dataset(make_cohort(args.rows, options.seed), options), name="simulated cohort")
    setup = prepare("tune", data, options, [options.method])
    _run(
        replace(
            setup, typed=shlex.join(["gputune", "demo", f"--rows={args.rows}", f"--seed={options.seed}"])
        ),
        args,
    )


def _run(setup: Setup, args: Namespace) -> None:
    folder = Path(setup.options.out or default_folder(setup.data.name, setup.identity))
    run = execute(setup, folder, args.began)
    if args.json:
        show_json(run.summary)
    else:
        show(run_view(run.summary))
    say(f"Report: {folder / 'report.html'}" if setup.options.report else f"Saved in {folder}")


def _dry_run(setup: Setup, as_json: bool) -> None:
    from dataclasses import asdict

    from gputune.engine.forecast import forecast

    expected = forecast(setup)
    if as_json:
        return show_json({"plan": setup.plan.description, "device": setup.placement.kind, **asdict(expected)})
    print("\n".join([*describe(setup), *expected.describe()]))
