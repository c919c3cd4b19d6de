"""CSV that a spreadsheet can open safely."""

import csv
import io
import os
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

_FORMULA = r"^\s*[-+=@]|^[\t\r]"
_HARMLESS = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$|^[-+]+$"  # numbers, and labels such as - and ++


def write_csv(table: pa.Table, destination: str | os.PathLike[str] | BinaryIO) -> None:
    """Write UTF-8. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(destination, str | os.PathLike):
        with pa.output_stream(os.fspath(destination)) as stream:
            return write_csv(table, stream)
    header = io.StringIO()
    csv.writer(header).writerow(_defused(pa.array(table.column_names, pa.string())).to_pylist())
    destination.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
    safe = pa.table([_defused(column) for column in table.columns], names=table.column_names)
    pyarrow.csv.write_csv(
        safe, destination, pyarrow.csv.WriteOptions(include_header=False, batch_size=1 << 15)
    )


def _defused(values: Any) -> Any:
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if values.type not in (pa.string(), pa.large_string(), pa.string_view()):
        return values
    texts = values.cast(pa.string())
    risky = pc.and_not(pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _HARMLESS))
    return pc.if_else(risky, pc.binary_join_element_wise("'", texts, ""), texts)
