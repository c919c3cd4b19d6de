"""The same nested grid search by gputune, by a careful loop, and by scikit-learn."""

import argparse
from statistics import geometric_mean

import gputune
from benchmarks import grid_peers
from benchmarks.tables import add_data_option, load
from benchmarks.timing import print_header, print_row, timed

GRID = {"max_depth": [3, 6], "min_child_weight": [1, 10], "learning_rate": [0.1]}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--no-sklearn", action="store_true", help="leave out the slower peer")
    args = parser.parse_args(argv)
    names = ["cohort", *(["mi_admissions", "adult", "magic"] if args.data else ["continuous", "categorical"])]
    tables = [
        load(name, args.data, 300 if args.quick else 30_000 if name == "cohort" else None) for name in names
    ]
    print_header(
        "Table", "Rounds", "gputune, s", "Loop, s", "scikit-learn, s", "Speed-up", "Loss less the loop's"
    )
    for rounds in ([4], [2, 3, 4]) if args.quick else ([150], [50, 100, 150]):
        grid, ratios = GRID | {"n_estimators": rounds}, []
        for table in tables[: 1 if args.quick else None]:
            fold = grid_peers.fold_numbers(table)
            options = table.options | {
                "folds": "fold",
                "method": "grid",
                "space": grid,
                "device": args.device,
            }
            ours, run = timed(gputune.tune, table.frame.assign(fold=fold), **options)
            loop, loss = timed(grid_peers.loop, table, grid, grid_peers.nested_folds(fold), args.device)
            sklearn = (
                float("nan")
                if args.no_sklearn
                else timed(grid_peers.scikit_learn, table, grid, fold, args.device)[0]
            )
            ratios.append(min(loop, sklearn) / ours)
            gap = sum(o["score"] for o in run.summary["outer"]) / 5 - loss
            name = f"{table.name} ({len(table.y):,})"
            print_row(
                name, ", ".join(map(str, rounds)), ours, loop, sklearn, f"{ratios[-1]:.2f}×", f"{gap:.0e}"
            )
        print_row("**Geometric mean**", "", "", "", "", f"**{geometric_mean(ratios):.2f}×**", "")


if __name__ == "__main__":
    main()
