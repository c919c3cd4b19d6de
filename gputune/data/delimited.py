"""CSV and TSV. DuckDB works out the dialect from the top of the file, and Arrow parses all of it strictly."""

import codecs
import csv
import io
import tempfile
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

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
    names = column_names(names)
    layout = _Layout(path, request.encoding, delimiter, escape, ends[header], len(names))

    sample = [[cell.strip() for cell in row] for row in body if len(row) == len(names)]
    decimals = decimal_marks(pa.array(list({cell for row in sample for cell in row}), pa.string()))
    as_text = {tidy(name) for name in request.as_text}
    types = [
        _TEXT if name in as_text else _type_of({row[i] for row in sample}, decimals)
        for i, name in enumerate(names)
    ]
    try:
        columns = layout.parse(types)
    except pa.ArrowInvalid:  # an odd cell or line further down, which the slower reading can name
        columns = layout.parse_as_text()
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
    path, and skips odd lines only while it works these out."""
    import duckdb

    lines = [line for line in islice(io.StringIO(top, newline=None), 100) if line.strip()]
    offline: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=offline | {"threads": 1}) as db:
        copy = Path(folder, "top.csv")
        copy.write_text("".join(lines), encoding="utf-8")
        query = """SELECT Delimiter, Escape FROM sniff_csv(?, header=false, all_varchar=true, quote='"',
                   comment='', ignore_errors=true)"""
        try:
            delimiter, escape = db.execute(query, [str(copy)]).fetchall()[0]
        except duckdb.Error as error:
            raise csv.Error("its lines do not form a table") from error
    return delimiter, escape if escape == "\\" else ""


def _type_of(sample: set[str], decimals: frozenset[str]) -> pa.DataType:
    """Plain numbers are parsed as they are read; all else is kept as text, to be judged later."""
    texts = pa.array(list(sample.difference(MISSING)), pa.string())
    plain = r"^-?\d*\.?\d+([eE][-+]?\d+)?$"
    if not len(texts) or "," in decimals or not matches(texts, plain).all():
        return _TEXT
    return pa.float64() if matches(texts, r"^-?\d{7}").any() else pa.float32()


@dataclass(frozen=True)
class _Layout:
    path: Path
    encoding: str
    delimiter: str
    escape: str
    skip: int
    width: int

    def parse(self, types: list[pa.DataType], on_odd_line: Any = None) -> list[pa.ChunkedArray]:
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

    def parse_as_text(self) -> list[pa.ChunkedArray]:
        odd = []

        def on_odd_line(line: Any) -> str:
            if not line.text.replace(self.delimiter, "").strip(' \t"\x1a'):
                return "skip"
            odd.append(line)
            return "error"

        try:
            return self.parse([_TEXT] * self.width, on_odd_line)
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
