"""CSV and TSV. DuckDB works out the dialect from the top of the file, and Arrow parses all of it strictly."""

import codecs
import csv
import io
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gputune.data.cells import MISSING
from gputune.data.numerals import decimal_marks, matches
from gputune.data.sheets import column_names, find_header, sheet_table
from gputune.data.table import Request, Table, tidy
from gputune.data.wording import quoted
from gputune.errors import InputError

_TOP_BYTES = 1 << 21
_TOP_ROWS = 500
_TEXT = pa.dictionary(pa.int32(), pa.string())


def read_delimited(path: Path, request: Request) -> Table:
    top = _top(path, request.encoding)
    delimiter, escape = _dialect(top)
    lines = io.StringIO(top, newline="")
    records = csv.reader(lines, delimiter=delimiter, escapechar=escape or None, skipinitialspace=True)
    rows, ends = [], []
    for row in islice(records, _TOP_ROWS):
        rows.append(row)
        ends.append(records.line_num)
    header = find_header(path.name, rows, request.expected)
    body = [row for row in rows[header + 1 :] if "".join(row).strip()]
    names = rows[header]
    if body and all(len(row) == len(names) + 1 and not row[-1].strip() for row in body[:-1] or body):
        names = [*names, ""]  # every line but the header ends with a delimiter
    elif body and len(body[0]) == len(names) - 1 and not names[-1].strip():
        names = names[:-1]  # only the header does
    names = column_names(names)
    layout = _Layout(path, request.encoding, delimiter, escape, ends[header], len(names))

    sample = zip([""] * len(names), *(row for row in body if len(row) == len(names)), strict=True)
    seen = [{cell.strip() for cell in set(column)}.difference(MISSING) for column in sample]
    decimals = _decimals(pa.array(list(set().union(*seen)), pa.string()), delimiter)
    as_text = {tidy(name) for name in request.as_text}
    columns = layout.read(
        [
            _TEXT if name in as_text else _type_of(s, decimals, request.precise)
            for name, s in zip(names, seen, strict=True)
        ]
    )
    layout.check_quotes(names, columns)
    return sheet_table(path.name, names, columns, rows[:header], decimals)


def _top(path: Path, encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is not known. Try utf-8, cp1252 or utf-16.") from None
    with pa.input_stream(path) as stream:
        start = stream.read(_TOP_BYTES)
    text = codecs.getincrementaldecoder(encoding)().decode(start).removeprefix("\ufeff")
    if "\0" in text:
        raise UnicodeError
    return text


def _dialect(top: str) -> tuple[str, str]:
    """The delimiter and the escape character. DuckDB sees only a copy of the first lines, never the user's
    path, and reads none of the data."""
    import duckdb

    lines = [line for line in islice(io.StringIO(top, newline=None), 100) if line.strip()]
    offline: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=offline | {"threads": 1}) as db:
        copy = Path(folder, "top.csv")
        copy.write_text("".join(lines), encoding="utf-8")
        # One broken line makes a table look like one column. The lenient look lets the error name that line.
        for rules in ("quote='\"'", "quote='', ignore_errors=true"):
            query = f"""SELECT Delimiter, Escape, len(Columns)
                        FROM sniff_csv(?, header=false, all_varchar=true, comment='', {rules})"""
            with suppress(duckdb.Error):
                delimiter, escape, width = db.execute(query, [str(copy)]).fetchall()[0]
                if width > 1:
                    return delimiter, escape if escape == "\\" else ""
    return ",", ""


def _decimals(texts: pa.Array, delimiter: str) -> frozenset[str]:
    """The decimal marks that the file may use. With both, a cell such as 1.500 is refused."""
    marks = decimal_marks(texts)
    if delimiter == "," and "." in marks:
        return frozenset(".")
    if delimiter == ";" and not marks and matches(texts, r"^-?\d+\.\d+$").any():
        return frozenset(".,")
    return marks


def _type_of(sample: set[str], decimals: frozenset[str], precise: bool) -> pa.DataType:
    """Plain numbers are parsed as they are read; all else is kept as text, to be judged later."""
    if sample and not precise and sample <= {"0", "1"}:
        return pa.int8()
    texts = pa.array(list(sample), pa.string())
    plain = r"^-?\d*\.?\d+([eE][-+]?\d+)?$"
    if not len(texts) or "," in decimals or not matches(texts, plain).all():
        return _TEXT
    return pa.float64() if precise or matches(texts, r"^-?\d{7}").any() else pa.float32()


def _joined(columns: list[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
    """Each column of numbers in one piece that NumPy can view, so that it is never held twice."""
    for i, column in enumerate(columns):
        if column.type != _TEXT:
            whole = column.combine_chunks()
            columns[i] = pa.chunked_array([whole if whole.type == pa.int8() else whole.fill_null(np.nan)])
    pa.default_memory_pool().release_unused()
    return columns


@dataclass(frozen=True)
class _Layout:
    path: Path
    encoding: str
    delimiter: str
    escape: str
    skip: int
    width: int

    def read(self, types: list[pa.DataType]) -> list[pa.ChunkedArray]:
        """The columns in the types that the top of the file suggests, or wider ones if the rest differs."""
        wider = [pa.float32() if kind == pa.int8() else kind for kind in types]
        for attempt in (types, wider) if wider != types else (types,):
            with suppress(pa.ArrowInvalid):
                return _joined(self._parse(attempt))
        return self._parse_as_text()

    def _parse(self, types: list[pa.DataType], on_odd_line: Any = None) -> list[pa.ChunkedArray]:
        keys = [str(i) for i in range(self.width)]
        reading = pyarrow.csv.ReadOptions(
            column_names=keys,
            skip_rows=self.skip,
            encoding=self.encoding,
            block_size=1 << 22,
            use_threads=on_odd_line is None,
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.delimiter,
            escape_char=self.escape or False,
            newlines_in_values=_TEXT in types,
            ignore_empty_lines=self.width > 1,
            invalid_row_handler=on_odd_line,
        )
        converting = pyarrow.csv.ConvertOptions(
            column_types=dict(zip(keys, types, strict=True)), null_values=MISSING
        )
        with pa.input_stream(self.path) as stream:
            return pyarrow.csv.read_csv(stream, reading, parsing, converting).columns

    def _parse_as_text(self) -> list[pa.ChunkedArray]:
        odd = []

        def on_odd_line(line: Any) -> str:
            if not line.text.replace(self.delimiter, "").strip(' \t"\x1a'):
                return "skip"
            odd.append(line)
            return "error"

        try:
            return self._parse([_TEXT] * self.width, on_odd_line)
        except pa.ArrowInvalid as error:
            if odd:
                raise InputError(
                    f"A line of {self.path.name} has {odd[0].actual_columns} cells where the header has "
                    f"{self.width}: {quoted(odd[0].text)}, near line {odd[0].number}. Remove it if it is a "
                    f"note, and quote any cell that holds {self.delimiter!r}."
                ) from None
            if "UTF8" in str(error):
                raise UnicodeError from None
            if "Empty CSV" in str(error) or "Could not skip" in str(error):
                raise InputError(f"{self.path.name} has no rows.") from None
            raise

    def check_quotes(self, names: list[str], columns: list[pa.ChunkedArray]) -> None:
        """A quote that is never closed swallows the lines after it, and they would be lost unseen."""
        line = rf"[\r\n]([^\r\n]*[{self.delimiter}]){{{min(self.width - 1, 100)}}}"
        for name, column in zip(names, columns, strict=True):
            for chunk in column.chunks if column.type == _TEXT else ():
                broken = chunk.dictionary.filter(pc.match_substring(chunk.dictionary, self.delimiter))
                if len(broken) and (swallowed := broken.filter(matches(broken, line))):
                    raise InputError(
                        f"A cell of column {name!r} in {self.path.name} holds whole lines of the table: "
                        f"{quoted(swallowed[0].as_py())}. Close or remove the quote at its start."
                    )
