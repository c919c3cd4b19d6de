"""What a reader of the results should watch."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from gputune.engine.readers import MOST_ROUNDS
from gputune.engine.setup import Setup
from gputune.engine.study import FINAL, Entry
from gputune.search.parameters import ROUNDS

FEW_EVENTS = 100


def cautions(setup: Setup, entry: Entry) -> Iterator[str]:
    """The warnings of a run whose saved model comes from `entry`."""
    data, space, final = setup.data, entry.method.space, entry.refits[FINAL]
    yield from data.warnings
    for name, table in setup.external.items():
        yield from (f"{name}: {notice}" for notice in table.notices)
    if data.schema.task != "regression":
        counts = np.bincount(data.y.astype(np.intp))
        if counts.min() < FEW_EVENTS:
            label = data.schema.labels[int(counts.argmin())]
            yield f"Only {counts.min()} rows have the outcome {label!r}, so every estimate is imprecise."
    if any(weight != 1 for weight in space.values("scale_pos_weight")):
        yield "Class weighting (scale_pos_weight) distorts predicted risks. Check calibration, or drop it."
    if edges := final.tuned.edges:
        yield "; ".join(map(str, edges)) + "." + " --extend widens the range." * (not setup.options.extend)
    if ROUNDS not in final.tuned.winner.trial.params and final.params[ROUNDS] >= MOST_ROUNDS:
        yield f"The model still improved at the limit of {MOST_ROUNDS:,} rounds. Try a higher learning_rate."
    errors = Counter(s.error for refit in entry.refits.values() for s in refit.tuned.scores if s.error)
    if errors:
        yield f"{errors.total()} trial(s) failed and were not chosen. The first cause: {next(iter(errors))}"
    refits = entry.refits.values()
    if setup.options.time_limit is not None:
        if any(refit.reading.cut for refit in refits):
            yield "The time limit stopped a refit short of its chosen rounds. A longer one would do better."
        if not all(refit.tuned.winner.complete for refit in refits):
            yield "In some search, the time limit came before any candidate was scored on every inner fold."
