"""What each column of a training table is: a number, a date, a category, or no predictor at all."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from gputune.data.cells import Cells
from gputune.data.limits import MAX_LEVELS, check_limit
from gputune.data.matrix import as_floats, narrowed
from gputune.data.schema import Column
from gputune.data.wording import quoted
from gputune.errors import InputError

NAMELESS = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__|")  # as pandas, Arrow and R save an index
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|pid|nbr|mrn|rownames)$|^(index|row|(patient|subject|row)_?(id|no))$)|[a-z]I[dD]$"
)
_ENOUGH = 10  # fewer values than this can all differ by chance


@dataclass(frozen=True)
class Predictor:
    column: Column
    values: np.ndarray
    warning: str | None = None


def understand(cells: Cells, categorical: bool, numbers_may_identify: bool) -> Predictor | str:
    """The predictor in these cells, or a notice that says why they are left out."""
    name = cells.name
    values = None if categorical or cells.declared else cells.values
    if values is None:
        levels, codes = cells.distinct
        if not categorical and levels.dtype == object and _names_rows(name, codes):
            return f"Left out {name!r}: its text differs in every row, as an identifier's does."
        check_limit(len(levels), MAX_LEVELS, f"Column {name!r}", "levels", "Pool them, or use --drop.")
        if not len(levels):
            return Predictor(Column(name), as_floats(codes))
        column = Column(name, "category", tuple(cells.levels()))
        warning = None if categorical else _repeated_identifier(name, codes[codes >= 0]) or _slip(column)
        return Predictor(column, as_floats(codes), warning)
    if values.dtype.kind == "M":
        return Predictor(Column(name, "date"), narrowed(cells, values))
    if not numbers_may_identify:
        return Predictor(Column(name), narrowed(cells, values))
    if _numbers_rows(name, values):
        return f"Left out {name!r}: it only numbers the rows."
    return Predictor(Column(name), narrowed(cells, values), _repeated_identifier(name, values))


def _slip(column: Column) -> str | None:
    """Levels such as Male and MALE are never merged, since a and A may differ, but they are pointed out."""
    seen: dict[str, str] = {}
    for level in column.levels:
        twin = seen.setdefault(unicodedata.normalize("NFKC", level).casefold().rstrip("."), level)
        if twin != level:
            return (
                f"Column {column.name!r} has both {quoted(twin)} and {quoted(level)} as levels. Spell them "
                "alike if they are the same, or name the column with --categorical if they differ."
            )
    return None


def _names_rows(name: str, codes: np.ndarray) -> bool:
    counts = np.bincount(codes[codes >= 0])
    n_values, n_filled = len(counts), counts.sum()
    if n_values == n_filled:
        return n_values >= _ENOUGH
    few_rows = 10 if n_values >= 30 else 5 if n_values >= 15 else 0
    if n_filled <= few_rows * n_values and counts.max() <= n_filled / 4:
        raise InputError(
            f"Column {name!r} looks like an identifier that repeats: {n_values:,} values in {n_filled:,} "
            "rows. Keep its rows together with --group, leave it out with --drop, or keep it as a predictor "
            "with --categorical."
        )
    return False


def _numbers_rows(name: str, values: np.ndarray) -> bool:
    """Whole numbers that all differ, and that either have no gaps or are named as an identifier is."""
    if len(values) < _ENOUGH or len(set(values[:_ENOUGH].tolist())) < _ENOUGH:
        return False
    if _ID_NAME.search(name):
        values = values[~np.isnan(values)]
    elif float(values.max()) - float(values.min()) != len(values) - 1:
        return False
    whole = np.isfinite(values).all() and (values == values.round()).all()
    return bool(len(values) >= _ENOUGH and whole and np.diff(np.sort(values)).all())


def _repeated_identifier(name: str, values: np.ndarray) -> str | None:
    if not _ID_NAME.search(name):
        return None
    distinct = np.unique(values)
    if len(distinct) < max(50, len(values) / 100) or (distinct != distinct.round()).any():
        return None
    return (
        f"Column {name!r} is a predictor, but looks like an identifier that repeats. If rows with one value "
        "are related, name it with --group, or the assessment will be too good."
    )
