"""Held-out predictions as the tables of a run folder, and back again for the metrics."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from gputune.data import Dataset, Schema
from gputune.metrics import Predictions
from gputune.results.model import PROBABILITY, labels_of, prediction_columns


@dataclass(frozen=True)
class Scored:
    """One model's predictions on rows that it never saw."""

    index: np.ndarray
    p: np.ndarray
    threshold: float | None = None
    repeat: int = 0
    fold: int = 0


def prediction_table(data: Dataset, parts: Sequence[Scored], **names: str) -> pa.Table:
    """Ordered by repeat and row. Each of `names` becomes a column with that one value."""

    def spread(values: Sequence[float | None], dtype: type) -> np.ndarray:
        return np.repeat(np.array(values, dtype), [len(part.index) for part in parts])

    index = np.concatenate([part.index for part in parts])
    repeat = spread([part.repeat for part in parts], np.int32)
    order = np.argsort(repeat * np.int64(len(data.y)) + index, kind="stable")
    index, y, task = index[order], data.y[index[order]], data.schema.task
    if task == "binary":
        y = y.astype(np.int8)
    columns = {
        "row": data.rows[index],
        "repeat": repeat[order],
        "fold": spread([part.fold for part in parts], np.int32)[order],
        "outcome": labels_of(y, data.schema) if task == "multiclass" else y,
        **prediction_columns(np.concatenate([part.p for part in parts])[order], data.schema),
    }
    if task == "binary":
        columns["threshold"] = spread([part.threshold for part in parts], np.float64)[order]
    for name in ("weight", "group", "subgroup"):
        if (values := getattr(data, name)) is not None:
            columns[name] = values.take(index)
    for name, value in names.items():
        columns[name] = pa.DictionaryArray.from_arrays(np.zeros(len(index), np.int32), [value])
    return pa.table(columns)


def joined(tables: Sequence[pa.Table]) -> pd.DataFrame:
    if not tables:
        return pd.DataFrame(columns=["row", "repeat", "fold", "outcome", "prediction", "method"])
    return pa.concat_tables(tables, promote_options="default").to_pandas()


def as_predictions(rows: pd.DataFrame, schema: Schema, test_share: float) -> Predictions:
    """The rows of one method, as the metrics take them."""

    def optional(name: str) -> np.ndarray | None:
        return rows[name].to_numpy() if name in rows and rows[name].notna().all() else None

    y, p = rows["outcome"].to_numpy(), rows["prediction"].to_numpy()
    if schema.task == "multiclass":
        y = pd.Index(schema.labels).get_indexer(y)
        p = rows[[f"{PROBABILITY}{label}" for label in schema.labels]].to_numpy()
    group = optional("group")
    return Predictions(
        task=schema.task,
        y=y,
        p=p,
        weight=optional("weight"),
        group=None if group is None else group.astype(np.int64),
        row=rows["row"].to_numpy(),
        repeat=rows["repeat"].to_numpy(),
        fold=rows["fold"].to_numpy(),
        threshold=optional("threshold"),
        test_share=test_share,
    )
