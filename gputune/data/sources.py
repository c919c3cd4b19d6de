"""Files, frames and arrays, each as a Table. Nothing here changes the caller's data."""

import csv
import os
import struct
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gputune.arrays import module_of, to_host
from gputune.data.delimited import read_delimited
from gputune.data.sheets import read_excel
from gputune.data.table import Request, Table
from gputune.errors import InputError, did_you_mean

_SMALL_BYTES = 1 << 28


def open_table(source: Any, request: Request) -> Table:
    if isinstance(source, str | os.PathLike):
        return _open_file(Path(source).expanduser(), request)
    if is_array(source):
        return _from_array(as_matrix(source))
    return _from_mapping(source) if isinstance(source, Mapping) else _from_frame(source)


def is_array(source: Any) -> bool:
    """Whether this has rows and columns but no column names."""
    if isinstance(source, list | tuple) or _is_sparse(source) or module_of(source) is not np:
        return True
    return hasattr(source, "__array__") and not hasattr(source, "columns")


def as_matrix(source: Any) -> Any:
    """A 2-D array on the host, dense or sparse by columns."""
    if module_of(source) is not np or type(source).__module__.startswith("cupyx"):
        source = source.get()
    if np.ma.isMaskedArray(source):
        source = np.where(np.ma.getmaskarray(source), np.nan, source.data)
    if not _is_sparse(source):
        source = np.asarray(source, dtype=object if isinstance(source, list | tuple) else None)
    if source.ndim != 2:
        raise InputError(
            f"The predictors must have rows and columns, not the shape {source.shape}. Reshape your data."
        )
    return source.tocsc() if _is_sparse(source) else source


def to_arrow(vector: Any) -> Any:
    """Any vector as an Arrow array. One of mixed types becomes text."""
    if isinstance(vector, pa.Array | pa.ChunkedArray):
        return vector
    if hasattr(vector, "to_arrow"):
        return vector.to_arrow()
    if not hasattr(vector, "iloc") or vector.ndim != 1 or hasattr(vector, "sparse"):
        vector = np.array(vector, object) if isinstance(vector, list | tuple) else to_host(vector)
        vector = vector[:, 0] if vector.shape[1:] == (1,) else vector
        if vector.ndim != 1:
            raise InputError(f"A column must hold one value a row, not an array of shape {vector.shape}.")
    if vector.dtype.kind == "c":
        raise InputError("Complex data not supported: columns must hold real numbers, dates or text.")
    try:
        values = pa.array(vector, from_pandas=vector.dtype.kind != "f")
        if not isinstance(getattr(values.type, "value_type", values.type), pa.BaseExtensionType):
            return values
    except (pa.ArrowException, OverflowError):
        pass
    texts = pa.array([None if cell is None else str(cell) for cell in vector], pa.string())
    return texts.dictionary_encode() if hasattr(vector, "cat") else texts


def _is_sparse(source: Any) -> bool:
    return hasattr(source, "tocsc")


def is_pandas(source: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(source, pandas.DataFrame)


def _from_array(matrix: Any) -> Table:
    def read(i: int) -> Any:
        return to_arrow(matrix[:, i : i + 1].toarray() if _is_sparse(matrix) else matrix[:, i])

    return Table("table", [f"x{i}" for i in range(matrix.shape[1])], matrix.shape[0], read)


def _from_mapping(source: Mapping[Any, Any]) -> Table:
    names, columns = [str(name) for name in source], [to_arrow(vector) for vector in source.values()]
    for name, column in zip(names, columns, strict=True):
        if len(column) != len(columns[0]):
            raise InputError(f"Column {name!r} has {len(column)} rows, and {names[0]!r} {len(columns[0])}.")
    return Table("table", names, len(columns[0]) if columns else 0, columns.__getitem__)


def _from_frame(source: Any) -> Table:
    if is_pandas(source):  # only pandas has mixed types in a column, and names that are not text
        series = [column for _, column in source.items()]
        return Table("table", [str(n) for n in source.columns], len(source), lambda i: to_arrow(series[i]))
    import narwhals as nw

    try:
        frame = nw.from_native(pa.table(source) if isinstance(source, pa.RecordBatch) else source)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Cannot read a {type(source).__name__} as a table. Pass a path, a pandas, Polars, Arrow or cuDF "
            "table with distinct column names, or a dict of columns."
        ) from error
    table = (frame.collect() if isinstance(frame, nw.LazyFrame) else frame).to_arrow()
    return Table("table", table.column_names, table.num_rows, table.column)


def _read_columnar(path: Path, form: str) -> Table:
    """Parquet or Arrow: a file, or a folder of them whose key=value subfolders are columns too."""
    import pyarrow.dataset as ds
    from pyarrow.fs import LocalFileSystem

    where = {"format": form, "filesystem": LocalFileSystem(), "partitioning": "hive"}
    files = ds.dataset(str(path.resolve()), **where)
    schemas = [part.physical_schema for part in files.get_fragments()]
    if len({frozenset(schema.names) for schema in schemas}) > 1:
        raise InputError(f"The files in {path.name} do not all have the same columns.")
    if any(schema != schemas[0] for schema in schemas):  # such as whole numbers in one file only
        common = pa.unify_schemas([files.schema, *schemas], promote_options="permissive")
        files = ds.dataset(str(path.resolve()), common, **where)
    names = files.schema.names
    saved = (files.schema.pandas_metadata or {}).get("columns", ())
    categories = {column["field_name"] for column in saved if column["pandas_type"] == "categorical"}
    n_rows = files.count_rows()
    # Columns wider than float32 are read one at a time, unless the table is small.
    row_bytes = sum(t.bit_width // 8 if pa.types.is_primitive(t) else 16 for t in files.schema.types)
    at_once = row_bytes <= 4 * len(names) or row_bytes * n_rows < _SMALL_BYTES
    whole = files.to_table(batch_size=n_rows + 1) if at_once else None

    def read(i: int) -> Any:
        if whole is not None:
            column = whole.column(i)
        else:
            with _reading(path):
                only = {names[i]: ds.field(names[i])}
                column = files.to_table(only, use_threads=False, batch_size=n_rows).column(0)
        return column.dictionary_encode() if names[i] in categories else column

    return Table(path.name or "table", names, n_rows, read)


def _read_statistical(path: Path, request: Request) -> Table:
    """Stata and SAS. A labelled value is its label, and a labelled column is judged as any text is."""
    import pandas as pd

    if path.suffix.lower() == ".dta":
        frame = pd.read_stata(path.resolve())
    else:
        frame = pd.read_sas(path.resolve(), encoding=request.encoding)
    return replace(_from_frame(frame), name=path.name, typed=False)


_READERS: dict[str, Callable[[Path, Request], Table]] = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), lambda path, _: _read_columnar(path, "parquet")),
    **dict.fromkeys((".arrow", ".feather", ".ipc"), lambda path, _: _read_columnar(path, "ipc")),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_excel),
    **dict.fromkeys((".dta", ".sas7bdat", ".xpt"), _read_statistical),
}
_UNREAD = (".zip", ".xz", ".json", ".jsonl", ".sav", ".rds", ".rdata", ".pkl", ".pickle", ".npy", ".npz")


def _open_file(path: Path, request: Request) -> Table:
    with _reading(path):
        if not path.exists():
            near = did_you_mean(path.name, os.listdir(path.parent)) if path.parent.is_dir() else ""
            raise InputError(f"There is no file {str(path)!r}.{near}")
        if path.is_dir():
            return _read_columnar(path, "parquet")
        if not path.is_file() or path.suffix.lower() in _UNREAD:
            raise InputError(f"Cannot read {path.name} as a table. Save it as a CSV or Parquet file.")
        return _READERS.get(path.suffix.lower(), read_delimited)(path, request)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Whatever a library cannot read is a mistake in the input."""
    try:
        yield
    except InputError:
        raise
    except UnicodeError:
        raise InputError(
            f"{path.name} is not text in the expected encoding. Name its encoding with --encoding, such as "
            "cp1252 or utf-16, or save it as CSV UTF-8."
        ) from None
    except (OSError, ValueError, EOFError, csv.Error, struct.error, pa.ArrowException) as error:
        raise InputError(f"Cannot read {path.name}: {str(error).strip().splitlines()[0]}") from error
