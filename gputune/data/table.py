"""A table from any source, read one Arrow column at a time."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from gputune.data.cells import Cells
from gputune.data.limits import MAX_COLUMNS, check_limit
from gputune.data.wording import listed
from gputune.errors import InputError, did_you_mean


def tidy(name: object) -> str:
    return unicodedata.normalize("NFC", str(name)).strip()


@dataclass(frozen=True)
class Request:
    """What a reader of files needs to be told."""

    expected: Sequence[str] = ()  # the header is the first row that holds one of these names
    as_text: Sequence[str] = ()  # columns whose cells must arrive as they were written
    encoding: str = "utf-8"
    precise: bool = False  # whether numbers need more than float32


@dataclass(frozen=True)
class Table:
    name: str
    names: Sequence[str]
    n_rows: int
    read: Callable[[int], Any]  # the Arrow array at a position
    typed: bool = True  # whether a dictionary column is one that the user declared to be a category
    decimals: frozenset[str] = field(default_factory=frozenset)  # the decimal marks that its text shows
    notices: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_limit(len(self.names), MAX_COLUMNS, self.title, "columns", "Select the predictors first.")
        if not self.n_rows:
            raise InputError(f"{self.title} has no rows.")

    @property
    def title(self) -> str:
        return "The table" if self.name == "table" else self.name

    @cached_property
    def _positions(self) -> dict[str, int]:
        """A name matches as it is, or else without its padding."""
        return {tidy(n): i for i, n in enumerate(self.names)} | {n: i for i, n in enumerate(self.names)}

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(self.names)

    def find(self, name: object) -> str | None:
        """The table's own spelling of a column's name."""
        position = self._positions.get(str(name), self._positions.get(tidy(name)))
        return None if position is None else self.names[position]

    def require(self, name: object, flag: str) -> str:
        found = self.find(name)
        if found is None:
            hint = did_you_mean(str(name), self.names) or f" Its columns are {listed(self.names)}."
            raise InputError(f"{self.title} has no column {name!r}, which {flag} names.{hint}")
        return found

    def cells(self, name: str, na: Sequence[str], rows: np.ndarray | None = None) -> Cells:
        """The cells of a column in these rows, or in all."""
        if self._counts[name] > 1:
            raise InputError(f"{self.title} has {self._counts[name]} columns named {name!r}. Rename them.")
        values = self.read(self._positions[name])
        declared = self.typed and pa.types.is_dictionary(values.type)
        rows = None if rows is None or len(rows) == self.n_rows else rows
        return Cells(name, values, na, rows, self.decimals, declared)
