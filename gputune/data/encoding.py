"""New tables under a training schema, which alone decides what each column is."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gputune.data.cells import Cells
from gputune.data.matrix import as_floats, each, narrowed, stack
from gputune.data.schema import Column, Schema
from gputune.data.sources import as_matrix, is_array, is_pandas, open_table
from gputune.data.table import Request, Table
from gputune.data.wording import counted, listed
from gputune.errors import InputError, did_you_mean


def encode(source: Any, schema: Schema, encoding: str = "utf-8") -> tuple[np.ndarray, tuple[str, ...]]:
    """The matrix of every row of a table, matched by name, or of an array, by position; and the notices.
    It may share the caller's memory."""
    names = [column.name for column in schema.columns]
    notices: tuple[str, ...] = ()
    if is_array(source):
        source = as_matrix(source)
        if source.shape[1] != len(names):
            raise InputError(f"The array has {source.shape[1]} columns, and the model takes {len(names)}.")
    clean = _clean_array if is_array(source) else _clean_frame
    x = None if schema.na else clean(source, schema.columns)
    if x is None:
        if is_array(source):
            table = replace(open_table(source, Request()), names=names)
        else:
            table = open_table(source, Request(names, categories_of(schema), encoding))
        x, unseen = encode_table(table, schema)
        notices = table.notices + unseen
    if empty := np.count_nonzero(np.isnan(x[np.isnan(x[:, 0])]).all(axis=1)):
        notices += (f"Every predictor is missing in {counted(empty, 'row')}.",)
    return x, notices


def categories_of(schema: Schema) -> list[str]:
    return [column.name for column in schema.columns if column.kind == "category"]


def encode_table(
    table: Table, schema: Schema, rows: np.ndarray | None = None
) -> tuple[np.ndarray, tuple[str, ...]]:
    if absent := [column.name for column in schema.columns if table.find(column.name) is None]:
        unused = set(table.names) - {column.name for column in schema.columns}
        raise InputError(
            f"{table.title} lacks {counted(len(absent), 'column')} that the model needs: "
            f"{listed(absent, 30)}.{did_you_mean(absent[0], sorted(unused))}"
        )

    def convert(column: Column) -> tuple[np.ndarray, str | None]:
        return _encoded(table.cells(table.require(column.name, "the model"), schema.na, rows), column)

    n_rows = table.n_rows if rows is None else len(rows)
    done = each(convert, schema.columns, n_rows * len(schema.columns))
    return stack([values for values, _ in done], n_rows), tuple(notice for _, notice in done if notice)


def match_levels(texts: Sequence[str], levels: Sequence[str]) -> np.ndarray:
    """Each text's index among the levels, or -1. Where no spelling matches, 1.0 is 1 and TRUE is True."""
    exact = {level: i for i, level in enumerate(levels)}
    if all(text in exact for text in texts):
        return np.array([exact[text] for text in texts], np.int32)
    meanings = [_meaning(level) for level in levels]
    counts = Counter(meanings)
    loose = {meaning: i for i, meaning in enumerate(meanings) if counts[meaning] == 1}
    return np.array([exact.get(text, loose.get(_meaning(text), -1)) for text in texts], np.int32)


def _meaning(text: str) -> object:
    if text.lower() in ("false", "true"):
        return text.lower() == "true"
    try:
        return int(text) if text.isdecimal() else float(text.replace(",", "."))
    except ValueError:
        return text


def _clean_array(matrix: Any, columns: Sequence[Column]) -> np.ndarray | None:
    """An array that needs no judging: it holds finite numbers, and the model takes only numbers."""
    clean = all(column.kind == "number" for column in columns) and _is_finite(matrix)
    return np.asarray(matrix, np.float32) if clean else None


def _clean_frame(source: Any, columns: Sequence[Column]) -> np.ndarray | None:
    """The matrix of a pandas frame that needs no judging: it has each column once, with finite NumPy
    numbers, and categories as categoricals whose levels are spelt as in training."""
    if not is_pandas(source) or source.empty or not source.columns.is_unique:
        return None
    kinds = dict(zip(source.columns.tolist(), source.dtypes.tolist(), strict=True))
    numbers, codes = [], {}
    for i, column in enumerate(columns):
        kind = kinds.get(column.name)
        if column.kind == "number" and isinstance(kind, np.dtype) and kind.kind in "biuf":
            numbers.append(i)
        elif column.kind == "category" and kind is not None and hasattr(kind, "categories"):
            index = {level: code for code, level in enumerate(column.levels)}
            found = [index.get(level) for level in kind.categories.tolist()]
            if None in found:
                return None
            codes[i] = np.array([*found, np.nan], np.float32)  # pandas codes a missing value as -1
        else:
            return None
    names = [columns[i].name for i in numbers]
    with np.errstate(over="ignore"):
        values = (source if list(kinds) == names else source[names]).to_numpy(np.float32)
    floats = [i for i, name in enumerate(names) if kinds[name].kind == "f"]  # whole numbers always fit
    if floats and not _is_finite(values if 4 * len(floats) > len(names) else values[:, floats]):
        return None
    if not codes:
        return values
    x = np.empty((len(source), len(columns)), np.float32, order="F")
    x[:, numbers] = values
    for i, code in codes.items():
        x[:, i] = code.take(source[columns[i].name].array.codes)
    return x


def _is_finite(matrix: object) -> bool:
    """Whether this is an array of numbers that XGBoost can take as they are."""
    if not isinstance(matrix, np.ndarray) or matrix.dtype.kind not in "biuf" or not matrix.size:
        return False
    return max(float(np.fmax.reduce(matrix, None)), -float(np.fmin.reduce(matrix, None))) < 3.4e38


def _encoded(cells: Cells, column: Column) -> tuple[np.ndarray, str | None]:
    advice = f"It held {column.kind}s in training: correct the cell, or leave it empty."
    if column.kind != "category":
        return narrowed(
            cells, cells.instants(advice) if column.kind == "date" else cells.numbers(advice)
        ), None
    texts, codes = cells.spellings()
    matched = match_levels(texts, column.levels)
    known = np.append(matched, np.int32(-1))[codes]
    unseen = sorted(text for text, index in zip(texts, matched, strict=True) if index < 0)
    if not unseen:
        return as_floats(known), None
    count = counted(np.count_nonzero((known < 0) & (codes >= 0)), "row")
    return as_floats(known), (
        f"Column {column.name!r} has a level not seen in training in {count}, treated as missing: "
        f"{listed(unseen, 5)}."
    )
