"""Binary predictions turned into decisions. A row is called positive when p >= threshold."""

from typing import Any, Literal

from gputune.errors import InputError
from gputune.metrics import checks, ranking
from gputune.metrics.confusion import at_every_threshold


def best_threshold(
    y: Any, p: Any, weight: Any = None, criterion: Literal["youden", "f1"] = "youden"
) -> float:
    """The prediction that, as a threshold, gives the highest Youden's index or F1."""
    if criterion not in ("youden", "f1"):
        raise InputError(f"The criterion must be 'youden' or 'f1', not {criterion!r}.")
    counts = ranking.tally(ranking.sort_rows(*checks.sample(y, p, weight, batch=False)))
    tables = at_every_threshold(counts)
    return float(counts.x[(tables.f1 if criterion == "f1" else tables.balanced_accuracy)[:-1].argmax()])
