"""The outcome: its task, its labels and its event."""

from dataclasses import replace
from typing import Any

import numpy as np

from gputune.data.cells import Cells
from gputune.data.encoding import match_levels
from gputune.data.limits import MAX_CLASSES, check_limit
from gputune.data.matrix import narrowed
from gputune.data.numerals import number_text
from gputune.data.schema import Label, Schema
from gputune.data.wording import listed, quoted
from gputune.errors import InputError
from gputune.options import Task

_EITHER = 20  # a whole-number target with up to this many values may be classes or a quantity
_PAIRS = (["0", "1"], ["false", "true"], ["no", "yes"])  # the second is the event


def learn_outcome(cells: Cells, task: Task | None, positive: Any, n_predictions: int = 0) -> Schema:
    """A schema with no predictors yet. When predictions are judged, their number settles an open task."""
    name, (values, codes) = cells.name, cells.distinct
    if len(values) < 2:
        raise InputError(
            f"The target {name!r} has one class or value, {listed(cells.levels())}. It needs at least two."
        )
    if values.dtype.kind == "M":
        raise InputError(f"The target {name!r} holds dates. It must hold labels or numbers.")
    if values.dtype.kind == "f":
        narrowed(cells, values[codes])
    if task is None:
        task = "binary" if positive is not None else _task_of(cells, n_predictions)
    if task != "binary" and positive is not None:
        raise InputError(f"--positive makes the task binary, so it cannot go with --task {task}.")
    if task == "regression":
        return Schema(name, task)
    check_limit(len(values), MAX_CLASSES, f"The target {name!r}", "classes", "Is it --task regression?")
    labels = [_label(value) for value in values]
    if task == "multiclass":
        return Schema(name, task, labels=tuple(labels))
    event = labels.pop(_event(cells, positive))
    schema = Schema(name, task, labels=(labels[0], event))
    return schema if len(labels) == 1 else replace(schema, labels=(f"not {event}", event), rest=tuple(labels))


def encode_outcome(cells: Cells, schema: Schema) -> np.ndarray:
    if schema.task == "regression":
        values = cells.numbers("Correct it, or name it with --na if it marks a missing outcome.")
        return narrowed(cells, values).astype(np.float32)
    labels = (*schema.rest, schema.labels[1]) if schema.rest else schema.labels
    texts, codes = cells.spellings()
    spelt = [str(label) for label in labels]
    if cells.levels() == spelt:
        y = cells.distinct[1]
    elif ((y := match_levels(texts, spelt)[codes]) < 0).any():
        cells.refuse(y < 0, f", which is none of the model's labels: {listed(labels)}.")
    return (y == len(schema.rest) if schema.rest else y).astype(np.float32)


def _label(value: Any) -> Label:
    if isinstance(value, np.floating):
        return int(value) if float(value).is_integer() else float(number_text(value))
    return value if isinstance(value, str) else value.item()


def _task_of(cells: Cells, n_predictions: int) -> Task:
    name, values = cells.name, cells.distinct[0]
    if values.dtype == object and len(values) > 2 and cells.mostly_numbers:
        advice = "Correct it, name it with --na if it marks a missing outcome, or say --task multiclass."
        values = np.unique(cells.numbers(advice))
    if values.dtype == object:
        _check_words(cells)
        return "binary" if len(values) == 2 else "multiclass"
    if len(values) == 2:
        return "binary"
    if (values != values.round()).any():
        return "regression"
    if len(values) == n_predictions or (cells.declared and len(values) <= _EITHER):
        return "multiclass"
    if len(values) > _EITHER:
        return "regression"
    raise InputError(
        f"The target {name!r} has {len(values)} whole-number values, which could be classes or a quantity. "
        "Say which with --task multiclass or --task regression, or name one event with --positive."
    )


def _check_words(cells: Cells) -> None:
    """A slip in a label must not become a class of its own."""
    seen: dict[str, str] = {}
    for word in cells.distinct[0]:
        if seen.setdefault(word.casefold(), word) != word:
            raise InputError(
                f"The target {cells.name!r} has both {quoted(seen[word.casefold()])} and {quoted(word)}. "
                "Spell them alike, or say --task multiclass if they differ."
            )


def _event(cells: Cells, positive: Any) -> int:
    levels = cells.levels()
    if positive is not None:
        index = match_levels([str(positive).strip()], levels)[0]
        if index < 0:
            raise InputError(f"--positive {positive!r} is not a label of {cells.name!r}: {listed(levels)}.")
        return int(index)
    if len(levels) > 2:
        raise InputError(
            f"The target {cells.name!r} has {len(levels)} labels: {listed(levels)}. Name the event with "
            "--positive, or say --task multiclass."
        )
    folded = [level.casefold() for level in levels]
    if sorted(folded) in _PAIRS:
        return folded.index(max(folded))
    counts = np.bincount(cells.distinct[1])
    return int(counts[1] <= counts[0])
