"""`evaluate`."""

import sys
from argparse import Namespace

from rich.console import Group

from gputune.cli.output import show, show_json
from gputune.cli.parser import options_of
from gputune.data import load_predictions
from gputune.evaluation import measure
from gputune.results.measures import MEASURES, interval, p_value
from gputune.results.text import measures_table, table


def evaluate(args: Namespace) -> None:
    options = options_of(args)
    data = load_predictions(args.data, args.outcome, args.prediction, options)
    print("\n".join([data.describe()[1], *data.notices]), file=sys.stderr)
    found = measure(data, options)
    if args.json:
        return show_json(found)
    title = f"{len(data.y):,} rows (95% intervals)"
    if "other" not in found:
        return show(measures_table(title, {args.prediction[0]: found}))
    first, second = args.prediction[0], args.prediction[len(args.prediction) // 2]
    gaps = (
        [MEASURES[key], interval(gap), p_value(gap["p_value"])] for key, gap in found["difference"].items()
    )
    both = measures_table(title, {first: found, second: found["other"]})
    show(Group(both, table(f"{first} less {second}", ["", "Difference", "p"], gaps)))
