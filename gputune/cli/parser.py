"""The commands and their flags. Flags come from the fields of `Options`. Nothing heavy is imported here."""

import argparse
from collections.abc import Collection
from dataclasses import fields
from typing import Any

from gputune import __version__
from gputune.options import STUDY_METHODS, Options, commas

FLAGS = [f.name for f in fields(Options) if f.metadata]
WHERE = ("device", "workers", "scheduler")
EXAMPLES = {
    "demo": ["gputune demo"],
    "tune": [
        "gputune tune cohort.csv --target died --group patient --drop visit_id",
        "gputune tune cohort.csv --target died --method tpe --trials 50 --external 2019.csv",
    ],
    "compare": ["gputune compare cohort.csv --target died --methods random,tpe,cmaes --trials 30"],
    "predict": ["gputune predict runs/cohort new.csv --out risks.csv"],
    "evaluate": ["gputune evaluate risks.csv --outcome died --prediction new_model --prediction old_model"],
    "report": ["gputune report runs/cohort"],
    "bench": ["gputune bench --rows 100000 --device cuda"],
    "doctor": ["gputune doctor"],
}


def parser() -> argparse.ArgumentParser:
    def examples(lines: list[str]) -> dict[str, Any]:
        epilog = "examples:\n" + "\n".join(f"  {line}" for line in lines)
        return {
            "epilog": epilog,
            "formatter_class": argparse.RawDescriptionHelpFormatter,
            "allow_abbrev": False,
        }

    top = argparse.ArgumentParser(
        prog="gputune",
        description="Tune XGBoost on GPUs or CPUs, and say honestly how good the result is.",
        **examples([EXAMPLES[name][0] for name in ("demo", "tune", "predict")]),
    )
    top.add_argument("--version", action="version", version=f"gputune {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, handler: str, text: str, json: str = "") -> argparse.ArgumentParser:
        made = commands.add_parser(
            name, help=text, description=f"{text[0].upper()}{text[1:]}.", **examples(EXAMPLES[name])
        )
        made.set_defaults(handler=handler)
        if json:
            made.add_argument("--json", action="store_true", help=f"print {json} instead of the table")
        return made

    demo = command("demo", "tuning:demo", "tune a simulated cohort and write its report", "summary.json")
    demo.add_argument("--rows", type=int, default=8000, metavar="N", help="rows to simulate (default: 8000)")
    add_options(demo, ("out", "seed", "report", *WHERE))

    tune = command("tune", "tuning:tune", "assess, tune, and fit the final model", "summary.json")
    compare = command(
        "compare", "tuning:tune", "run several search methods on the same splits", "summary.json"
    )
    for made in (tune, compare):
        made.add_argument("data", metavar="DATA", help="a CSV, Parquet, Arrow, Excel, Stata or SAS file")
        add_options(made, [name for name in FLAGS if made is tune or name != "method"])
        made.add_argument(
            "--dry-run", action="store_true", help="print the plan: fits, estimated time and memory"
        )
    compare.add_argument(
        "--methods",
        default=",".join(STUDY_METHODS),
        metavar="A,B",
        help=f"default: {', '.join(STUDY_METHODS)}",
    )

    predict = command("predict", "using:predict", "predict with the final model of a run")
    predict.add_argument("run", metavar="RUN", help="a run folder")
    predict.add_argument("data", metavar="DATA", help="a table with the model's predictors")
    predict.add_argument(
        "--out", metavar="FILE", help="a CSV or .parquet file (default: CSV on standard output)"
    )
    add_options(predict, ("na", "encoding"))

    evaluate = command("evaluate", "scoring:evaluate", "score anyone's predictions, or compare two", "JSON")
    evaluate.add_argument("data", metavar="FILE", help="a table of outcomes and predictions")
    evaluate.add_argument("--outcome", required=True, metavar="COL", help="the outcome column")
    evaluate.add_argument(
        "--prediction", required=True, action="append", metavar="COL",
        help="a column of predictions; twice to compare two, or once for each class in sorted order",
    )  # fmt: skip
    add_options(evaluate, ("task", "positive", "na", "encoding", "weight", "group", "seed"))
    evaluate.add_argument("--threshold", type=float, metavar="P", help="also classify at this risk")

    report = command("report", "using:report", "write the report again from a run folder")
    report.add_argument("run", metavar="RUN", help="a run folder")

    bench = command("bench", "bench:bench", "measure fits per second on this machine or cluster", "JSON")
    bench.add_argument(
        "--rows", type=int, default=20_000, metavar="N", help="rows to simulate (default: 20000)"
    )
    add_options(bench, WHERE)

    command("doctor", "doctor:doctor", "list devices and versions, and check the GPU path")
    return top


def add_options(command: argparse.ArgumentParser, names: Collection[str]) -> None:
    for f in fields(Options):
        if f.name not in names:
            continue
        flag, rules = "--" + f.name.replace("_", "-"), f.metadata
        common: dict[str, Any] = {"dest": f.name, "default": argparse.SUPPRESS, "help": rules["help"]}
        if isinstance(f.default, bool):
            command.add_argument(
                f"--no-{f.name}" if f.default else flag, action="store_const", const=not f.default, **common
            )
            continue
        if f.default not in (None, (), ""):
            common["help"] += f" (default: {f.default})"
        if "many" in rules:
            common["action"] = "extend"
            common["type"] = (lambda text: [text]) if rules["many"] == "repeat" else commas
        elif "least" in rules or rules.get("parse") is float:
            common["type"] = int if "least" in rules else float
        metavar, required = rules["metavar"] or None, f.name == "target"
        command.add_argument(flag, metavar=metavar, choices=rules.get("choices"), required=required, **common)


def options_of(args: argparse.Namespace, **settled: Any) -> Options:
    return Options.of({name: getattr(args, name) for name in FLAGS if hasattr(args, name)} | settled)
