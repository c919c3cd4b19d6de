"""Scores anyone's predictions, and compares two sets of them."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from gputune import metrics
from gputune.arrays import module_of, to_host
from gputune.data import Dataset, load_predictions
from gputune.errors import InputError
from gputune.metrics import Predictions
from gputune.options import Options
from gputune.results.measures import COMPARED, estimates_json


def evaluate(
    y: Any, p: Any, other: Any = None, *, weight: Any = None, group: Any = None, task: str | None = None,
    positive: Any = None, threshold: float | None = None, replicates: int | None = None, seed: int = 0,
) -> dict[str, Any]:  # fmt: skip
    """Discrimination and calibration with 95% intervals, as `{"auc": {"value", "low", "high"}, ...}`.

    `p` holds the event's probabilities, values, or a column of probabilities for each class in sorted order.
    With `other`, the result also has that model's measures as "other", and `p`'s less its as "difference".
    """
    device = "cpu" if module_of(y, p) is np else "cuda"
    blocks = [to_host(q) for q in (p, other) if q is not None]
    roles = {name: to_host(v) for name, v in (("weight", weight), ("group", group)) if v is not None}
    columns = {"y": to_host(y), **roles}
    paired: set[str] = set()  # those that have a column for each of two classes
    for name, block in zip(("p", "other"), blocks, strict=False):
        if block.ndim not in (1, 2):
            raise InputError(f"{name} must be a vector, or have a column for each class.")
        if block.ndim == 2 and block.shape[1] <= 2 and task != "multiclass":
            paired |= {name} if block.shape[1] == 2 else set()
            block = block[:, -1]
        columns |= {name: block} if block.ndim == 1 else {f"{name}[{k}]": c for k, c in enumerate(block.T)}
    if len({np.shape(values) for values in columns.values()}) > 1:
        lengths = ", ".join(f"{name} has {np.size(values):,}" for name, values in columns.items())
        raise InputError(f"The lengths differ: {lengths}.")
    options = Options.of(
        {"task": task, "positive": positive, "threshold": threshold, "seed": seed, **{r: r for r in roles}}
    )
    names = [name for name in columns if name != "y" and name not in roles]
    data = load_predictions(columns, "y", names, options)
    if len(data.y) < len(columns["y"]):
        raise InputError(f"y is missing or NaN in {len(columns['y']) - len(data.y):,} row(s).")
    if paired and data.schema.event != max(
        data.schema.labels, default=None
    ):  # the event's column is the first
        data = replace(data, x=np.where([name in paired for name in names], 1 - data.x, data.x))
    return measure(data, options, replicates, device)


def measure(
    data: Dataset, options: Options, replicates: int | None = None, device: str = "cpu"
) -> dict[str, Any]:
    """The measures of a table from `load_predictions`."""
    models = _models(data, options.threshold)
    found = [
        estimates_json(metrics.assess(m, replicates=replicates, seed=options.seed, device=device))
        for m in models
    ]
    if len(models) == 1:
        return found[0]
    keys = COMPARED[data.schema.task]
    gaps = {key: asdict(metrics.difference(models[0], models[1], key, seed=options.seed)) for key in keys}
    return found[0] | {"other": found[1], "difference": gaps}


def _models(data: Dataset, threshold: float | None) -> Sequence[Predictions]:
    task = data.schema.task
    width = len(data.schema.labels) if task == "multiclass" else 1
    if data.x.shape[1] not in (width, 2 * width):
        each = f"{width} columns, one for each class," if width > 1 else "one column"
        raise InputError(f"A model's predictions are {each} and one or two models can be scored at a time.")
    blocks = np.split(data.x, data.x.shape[1] // width, axis=1)
    return [
        metrics.check(
            Predictions(
                task=task, y=data.y, p=p if width > 1 else p[:, 0], weight=data.weight, group=data.group,
                threshold=threshold,
            )
        )
        for p in blocks
    ]  # fmt: skip
