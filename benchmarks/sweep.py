"""Many kinds of table, plan and interface, each beside its fastest peer. The worst ratio comes first."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

from benchmarks.cases import Case, evaluating, nested, predicting, searching
from benchmarks.tables import SIMULATED, Table, add_data_option, load
from benchmarks.timing import print_table

TUNED = [
    ("cohort", 500), ("cohort", 20_000), ("cohort", 230_000), ("cohort", 2_300_000),
    ("continuous", 500), ("continuous", 20_000), ("continuous", 230_000), ("categorical", 20_000),
    ("wide", 500), ("wide", 20_000), ("classes", 5000), ("amounts", 20_000),
]  # fmt: skip
PUBLIC = [
    ("cdc_diabetes", None), ("bank_marketing", 20_000), ("cardiotocography", None), ("diamonds", 20_000),
]  # fmt: skip
PREDICTED = [
    ("cohort", 500), ("cohort", 20_000), ("cohort", 2_300_000), ("wide", 500),
    ("categorical", 2000), ("categorical", 20_000), ("categorical", 230_000),
]  # fmt: skip


def cases(args: argparse.Namespace, folder: Path) -> Iterator[Case]:
    def tables(sizes: list[tuple[str, int | None]]) -> Iterator[Table]:
        for name, rows in [("continuous", 200)] if args.quick else sizes:
            if name not in SIMULATED or rows <= args.most_rows:
                yield load(name, args.data, rows, seed=7)

    tiny = load("continuous", rows=100)  # both sides load their libraries and start their processes
    nested(tiny, args.device), *searching(tiny, args.device, folder)
    for table in tables(PREDICTED):
        yield from predicting(table, folder)
    for table in tables([("cohort", 500), ("cohort", 20_000)]):
        yield from searching(table, args.device, folder)
        yield from evaluating(len(table.y), folder)
    for table in tables([("cohort", 20_000)]):
        yield from (nested(table, args.device, plan) for plan in ("group", "time"))
    for table in tables(PUBLIC * bool(args.data) + TUNED):
        yield nested(table, args.device)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--most-rows", type=int, default=2_300_000, help="leave out larger simulated tables")
    found = []
    with tempfile.TemporaryDirectory() as scratch:
        for case in cases(parser.parse_args(argv), Path(scratch)):
            print(f"{case.name}: {case.ours:.3g} s against {case.theirs:.3g} s", file=sys.stderr)
            found.append(case)
    found.sort(key=lambda case: case.theirs / case.ours)
    print_table(
        ["Case", "Peer", "gputune, s", "Peer, s", "Speed-up"],
        ([*c, f"{c.theirs / c.ours:.2f}×"] for c in found),
    )
    mean = geometric_mean(c.theirs / c.ours for c in found if c.name.startswith("tune:"))
    print(f"\nNested tuning, geometric mean: {mean:.2f}×.")


if __name__ == "__main__":
    main()
