"""What tables saved from a spreadsheet have in common: a title above the header and empty rows below."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from gputune.data.numerals import decimal_marks
from gputune.data.table import Request, Table, tidy
from gputune.data.wording import counted, quoted
from gputune.errors import InputError

_TITLE_ROWS = 50  # how far down the header may be


def find_header(name: str, rows: Sequence[Sequence[str]], expected: Sequence[str]) -> int:
    """The first full row, unless that is a title or a note and a row of names holds an expected one."""
    top = [{(i, tidy(cell)) for i, cell in enumerate(row) if cell.strip()} for row in rows[:_TITLE_ROWS]]
    if not any(top):
        raise InputError(f"{name} is empty.")
    widest, wanted = max(map(len, top)), set(map(tidy, expected))
    first_full = next(i for i, row in enumerate(top) if 2 * len(row) > widest)
    named = [i for i, row in enumerate(top) if any(cell in wanted for _, cell in row)]
    if first_full in named:
        return first_full
    for i in named:
        # A row of data that happens to hold the name has numbers in it, or cells that other rows repeat.
        repeated = any(top[i] & other for other in top[i + 1 :] + top[first_full + 1 : i])
        if not repeated and not any(cell.lstrip("-")[:1].isdigit() for _, cell in top[i]):
            return i
    return first_full


def column_names(header: Sequence[str]) -> list[str]:
    return [tidy(cell) or f"Unnamed: {i}" for i, cell in enumerate(header)]


def sheet_table(
    name: str,
    names: list[str],
    columns: list[pa.ChunkedArray],
    above: Sequence[Sequence[str]],
    decimals: frozenset[str],
    notices: tuple[str, ...] = (),
) -> Table:
    if titles := [text for row in above if (text := " ".join(row).strip())]:
        notices += (f"Skipped {counted(len(titles), 'line')} above the header, from {quoted(titles[0])}.",)
    n_rows = end = len(columns[0])
    while end and all(_is_blank(column[end - 1].as_py()) for column in columns):
        end -= 1
    if 0 < end < n_rows:
        notices += (f"Skipped {counted(n_rows - end, 'empty row')} at the end of {name}.",)
        n_rows = end
    return Table(name, names, n_rows, lambda i: columns[i][:n_rows], False, decimals, notices)


def _is_blank(cell: object) -> bool:
    return not cell.strip() if isinstance(cell, str) else cell is None or cell != cell


def read_excel(path: Path, request: Request) -> Table:
    """The first sheet that names an expected column, or else the first that holds anything."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
                for name in book.sheet_names
            }
    except CalamineError as error:
        raise ValueError(error) from error
    filled = [name for name, rows in sheets.items() if rows] or list(sheets)
    wanted = set(map(tidy, request.expected))
    named = (n for n in filled if any(tidy(c) in wanted for row in sheets[n][:_TITLE_ROWS] for c in row))
    chosen = next(named, filled[0])
    notices = (f"Read only the sheet {chosen!r} of {path.name}.",) if len(filled) > 1 else ()
    rows = [[_text(cell) for cell in row] for row in sheets[chosen]]
    header = find_header(path.name, rows, request.expected)
    body = rows[header + 1 :]
    columns = [pa.chunked_array([[row[i] for row in body]], pa.string()) for i in range(len(rows[header]))]
    typed = {cell for row in sheets[chosen][header + 1 :] for cell in row if isinstance(cell, str)}
    decimals = decimal_marks(pa.array(list(typed), pa.string()))
    decimals |= {"."} if decimals else set()  # as the cells that hold true numbers are written here
    return sheet_table(path.name, column_names(rows[header]), columns, rows[:header], decimals, notices)


def _text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
