"""`compare` as a study of nine methods, and its speed beside the libraries' own loops."""

import argparse
from typing import Any

import xgboost as xgb
from sklearn.metrics import roc_auc_score

import gputune
from benchmarks import library_loops
from benchmarks.grid_peers import matrix
from benchmarks.tables import Table, add_data_option, load
from benchmarks.timing import print_header, print_row, timed
from gputune.datasets import make_cohort
from gputune.options import STUDY_METHODS, commas
from gputune.results.measures import p_value
from gputune.search.space import built_in, read_space


def study(title: str, data: Any, external: Any, **options: Any) -> None:
    seconds, run = timed(
        gputune.compare, data, external={"later": external}, report=False, progress=False, **options
    )
    print_header(
        title,
        "Validation AUC",
        "Test AUC",
        "Test ICI",
        "External AUC",
        "External ICI",
        "p against default",
        "Training, s",
        "Thinking, s",
    )
    for name, m in run.summary["methods"].items():
        values = [
            m["inner_score"],
            *(part[key]["value"] for part in (m["test"], m["external"]["later"]) for key in ("auc", "ici")),
        ]
        test = m["against_default"]
        print_row(
            name,
            *(f"{v:.3f}" for v in values),
            p_value(test and test["p_holm"]),
            f"{m['training_seconds']:.1f}",
            f"{m['thinking_seconds']:.1f}",
        )
    trials = sum(m["trials"] for m in run.summary["methods"].values())
    print(f"\n{trials} trials in {seconds:.0f} s, or {seconds / trials:.2f} s a trial.")


def own_loops(table: Table, methods: list[str], trials: int, device: str, space: Any = None) -> int:
    """Each library's loop in turn, with a cached matrix and all cores. It stops early unless the space
    fixes the rounds. Gives the rounds."""
    cut = len(table.y) // 10
    train, valid = matrix(table[2 * cut :], device), xgb.DMatrix(table[:cut].x, table.y[:cut])
    searched, rounds = read_space(space) if space else built_in(categories=False), 0

    def objective(params: dict[str, Any]) -> float:
        nonlocal rounds
        settings = table.objective | searched.fixed | params | {"eval_metric": "auc", "device": device}
        if fixed := settings.pop("n_estimators", 0):
            rounds += fixed
            return -roc_auc_score(table.y[:cut], xgb.train(settings, train, fixed).predict(valid))
        booster = xgb.train(
            settings, train, 5000, evals=[(valid, "v")], early_stopping_rounds=50, verbose_eval=False
        )
        rounds += booster.num_boosted_rounds()
        return -booster.best_score

    for method in methods:
        library_loops.run(method, objective, searched.dimensions, trials, 0)
    return rounds


def speed(rows: int, methods: list[str], trials: int, device: str) -> None:
    table = load("cohort", rows=rows)
    ours, run = timed(
        gputune.compare, table.frame, methods=methods, trials=trials, device=device, **table.options
    )
    theirs, rounds = timed(own_loops, table, methods, trials, device)
    print_header(
        f"{len(methods)} methods, {trials} trials, {rows:,} simulated rows", "Seconds", "Rounds", "ms a round"
    )
    for name, seconds, count in (
        ("compare", ours, run.summary["runtime"]["rounds"]),
        ("Own loops", theirs, rounds),
    ):
        print_row(name, seconds, f"{count:,}", 1000 * seconds / count)
    print(f"\nSpeed-up: {theirs / ours:.2f}×.")


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--rows", type=int, default=30_000)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--methods", type=commas, default=list(STUDY_METHODS))
    parser.add_argument("--parts", type=commas, default=["cohort", "breast", "speed"])
    args = parser.parse_args(argv)
    rows, trials, methods = (600, 2, ["qmc"]) if args.quick else (args.rows, args.trials, args.methods)
    options = {"methods": methods, "trials": trials, "device": args.device}
    if "cohort" in args.parts:
        later = make_cohort(min(rows, 500_000), seed=1, year=3)
        study(f"Simulated cohort, {rows:,} rows", make_cohort(rows), later, target="y", **options)
    if "breast" in args.parts and args.data:
        pair = (args.data / f"breast_{name}.csv.gz" for name in ("rotterdam", "gbsg"))
        study("Rotterdam, with GBSG external", *pair, target="event_3y", drop="pid", **options)
    if "speed" in args.parts:
        speed(min(rows, 20_000), methods, min(trials, 30), args.device)


if __name__ == "__main__":
    main()
