"""What a column's cells mean: numbers, dates or levels. Each distinct text is judged once."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gputune.data import dates
from gputune.data.numerals import fits, matches, number_text, to_numbers
from gputune.data.wording import quoted
from gputune.errors import InputError

MISSING = ("", "?", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NaT", "NULL", "null")
_TRUTH = "^(?i:true|false)$"
_MONEY_OR_SHARE = r"^-?[$€£] ?-?\d[\d., ]*$|^-?\d[\d., ]*\pZ?[%$€£]$"
_WITH_UNIT = r"^-?\d[\d.,]* ?[\pL/°]{1,8}$|^\(\d[\d.,]*\)$|^\d[\d.,]*-$"
_FEW_LEVELS = 12  # more distinct values than this, such as "70 kg", are measurements


class Cells:
    """A column. Text is held as distinct `texts` and each row's code; anything else as a NumPy array."""

    def __init__(
        self,
        name: str,
        values: Any,
        na: Sequence[str] = (),
        rows: np.ndarray | None = None,
        decimals: frozenset[str] = frozenset(),
        declared: bool = False,
    ) -> None:
        self.name, self.declared, self._rows, self._decimals = name, declared, rows, decimals
        self._marks = _numbers_among(na)
        values = _plain(name, values if rows is None else values.take(rows))
        self.texts: pa.Array | None = None
        if pa.types.is_dictionary(values.type):
            self.texts, self._stored = _tidied(values, [*MISSING, *na], self._marks)
        else:
            self._stored = _unmarked(values.to_numpy(zero_copy_only=False), self._marks)

    def refuse(self, where: np.ndarray, problem: str) -> NoReturn:
        """Raise an error about the first of these cells. Rows count from 1, below the header."""
        first = int(np.argmax(where))
        row = first if self._rows is None else self._rows[first]
        cell = self._stored[first]
        if self.missing[first]:
            shown = "no value"
        else:
            shown = str(cell) if self.texts is None else quoted(self.texts[cell].as_py())
        raise InputError(f"Column {self.name!r} has {shown} in row {row + 1}{problem}")

    def per_row(self, per_text: np.ndarray) -> np.ndarray:
        """Which rows hold one of the flagged texts."""
        return np.append(per_text, False)[self._stored]

    @cached_property
    def missing(self) -> np.ndarray:
        return self._stored < 0 if self.texts is not None else np.isnan(self._stored)

    @cached_property
    def values(self) -> np.ndarray | None:
        """Each row's number, truth value or instant, NaN or NaT where missing. None for a column of words."""
        if self.texts is None:
            return self._stored
        parsed = self._numbers if self._numbers is not None else self._dates()
        if parsed is None:
            self._refuse_mixture()
            return None
        if self.missing.any():
            parsed = np.append(parsed, np.datetime64("NaT", "us") if parsed.dtype.kind == "M" else np.nan)
        return parsed[self._stored]

    def numbers(self, advice: str) -> np.ndarray:
        """The values of a column that has to hold numbers."""
        if self.texts is None and self._stored.dtype.kind == "M":
            self.refuse(~self.missing, f", which is not a number. {advice}")
        if self.texts is not None and self._numbers is None:
            self.refuse(self.per_row(~self._numeric), f", which is not a number. {advice}")
        assert self.values is not None
        return self.values

    def instants(self, advice: str) -> np.ndarray:
        """The values of a column that has to hold dates."""
        if self.missing.all():
            return np.full(len(self.missing), np.datetime64("NaT", "us"))
        odd = ~self.missing if self.texts is None else self.per_row(~matches(self.texts, dates.DATE))
        if self._stored.dtype.kind != "M" and odd.any():
            self.refuse(odd, f", which is not a date. {advice}")
        assert self.values is not None
        return self.values

    @cached_property
    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct values in order, and each row's index among them or -1. Texts count as numbers only
        when that loses nothing: the codes 007 and 7, or 250.1 and 250.10, stay apart."""
        if self.texts is None:
            codes = np.full(len(self._stored), -1, np.int32)
            filled = self._stored[~self.missing]
            values = np.unique(filled)
            codes[~self.missing] = values.searchsorted(filled)
            return values, codes
        with suppress(InputError):
            if self._numbers is not None and not matches(self.texts, r"^0\d|^\d{19}").any():
                values, ranks = np.unique(self._numbers, return_inverse=True)
                if len(values) == len(ranks) or (values == values.round()).all():
                    return values, np.append(ranks, -1).astype(np.int32)[self._stored]
        order = pc.sort_indices(self.texts).to_numpy()
        ranks = np.append(np.argsort(order), -1).astype(np.int32)
        return self.texts.take(order).to_numpy(zero_copy_only=False), ranks[self._stored]

    def levels(self) -> list[str]:
        """The distinct values as text."""
        values = self.distinct[0]
        if values.dtype.kind == "M":
            return np.datetime_as_string(values, unit="auto").tolist()
        return [number_text(value) for value in values]

    def spellings(self) -> tuple[list[str], np.ndarray]:
        """The distinct cells as they were written, and each row's index among them or -1."""
        return (
            (self.levels(), self.distinct[1])
            if self.texts is None
            else (self.texts.to_pylist(), self._stored)
        )

    @cached_property
    def _fits(self) -> dict[str, np.ndarray]:
        return fits(self.texts)

    @property
    def _numeric(self) -> np.ndarray:
        """Which texts are numbers, under the decimal mark that suits most of them."""
        return max(self._fits.values(), key=np.count_nonzero)

    @cached_property
    def _numbers(self) -> np.ndarray | None:
        """The value of each text, if all are numbers or all are truth values."""
        assert self.texts is not None
        marks = {mark for mark, fit in self._fits.items() if fit.all()}
        if not marks:
            return matches(self.texts, "^[tT]") if matches(self.texts, _TRUTH).all() else None
        if len(marks) == 2 and (unclear := matches(self.texts, "[.,]")).any():
            # Such as 1,500 or 1.500. The rest of the table decides; a point needs no proof.
            marks = set(self._decimals) or (marks if matches(self.texts, ",").any() else {"."})
            if len(marks) == 2:
                self.refuse(
                    self.per_row(unclear),
                    ", where the mark could set off decimals or thousands. Save the table with decimal "
                    "points and no thousands separators.",
                )
        if marks == {","} and self._decimals == {"."}:
            self.refuse(
                self.per_row(~self._fits["."]),
                ", but the table has decimal points. Use them here too, or name it with --categorical.",
            )
        return to_numbers(self.texts, max(marks))

    def _dates(self) -> np.ndarray | None:
        if not matches(self.texts, dates.DATE).all():
            return None
        advice = "Write dates as 2024-01-31, or leave the column out with --drop."
        if (short := matches(self.texts, dates.SHORT_YEAR)).any():
            self.refuse(self.per_row(short), f", a date whose year has only two digits. {advice}")
        best, other = sorted(dates.readings(self.texts), key=lambda reading: np.isnat(reading).sum())
        if np.isnat(best).any():
            self.refuse(self.per_row(np.isnat(best)), f", which is no date like its others. {advice}")
        if not np.isnat(other).any() and (best != other).any():
            self.refuse(self.per_row(best != other), f", where day and month could be swapped. {advice}")
        return best

    @property
    def mostly_numbers(self) -> bool:
        return self._mostly(self._numeric)

    def _mostly(self, fit: np.ndarray) -> bool:
        """Whether these texts fill half the cells, or are half of several distinct ones."""
        return bool(2 * self.per_row(fit).sum() >= (~self.missing).sum() or fit.sum() >= max(3, len(fit) / 2))

    def _refuse_mixture(self) -> None:
        """Numbers or dates with some text among them never turn into categories unasked."""
        assert self.texts is not None
        for kind, fit in (("numbers", self._numeric), ("dates", matches(self.texts, dates.DATE))):
            if self._mostly(fit):
                self.refuse(
                    self.per_row(~fit),
                    f", among {kind}. Correct it, or name it with --na if it marks a missing value; if the "
                    "values are codes, name the column with --categorical.",
                )
        dressed = matches(self.texts, _MONEY_OR_SHARE)
        if len(self.texts) > _FEW_LEVELS:
            dressed = dressed | matches(self.texts, _WITH_UNIT)
        if (dressed | self._numeric).mean() > 0.9:
            self.refuse(
                self.per_row(dressed),
                ", which is not a plain number. Remove units and the like, or name it with --categorical.",
            )


def _numbers_among(marks: Sequence[str]) -> list[float]:
    numbers = []
    for mark in marks:
        with suppress(ValueError):
            numbers.append(float(mark))
    return numbers


def _unmarked(values: np.ndarray, marks: list[float]) -> np.ndarray:
    if marks and values.dtype.kind in "iuf":
        with np.errstate(over="ignore"):
            marked = np.logical_or.reduce([values == mark for mark in marks])
        if marked.any():
            return np.where(marked, np.nan, values)
    return values


def _plain(name: str, values: Any) -> Any:
    """The column as numbers, instants, or one dictionary of strings."""
    kind, types = values.type, pa.types
    if types.is_integer(kind) or types.is_floating(kind):
        return values
    if types.is_boolean(kind) and not values.null_count:
        return values
    if types.is_null(kind):
        return values.cast(pa.float32())
    if types.is_decimal(kind):
        return values.cast(pa.string()).cast(pa.float64())
    if types.is_timestamp(kind) or types.is_date(kind):
        return values.cast(pa.timestamp("us"), safe=False)
    if types.is_duration(kind):
        return pa.array(values.to_numpy(zero_copy_only=False) / np.timedelta64(1, "D"))
    if types.is_dictionary(kind) and kind.value_type not in (
        pa.string(),
        pa.large_string(),
        pa.string_view(),
    ):
        return _plain(name, values.cast(kind.value_type))
    try:
        if not types.is_dictionary(kind):
            values = values.cast(pa.large_string()).dictionary_encode()
        values = values.cast(pa.dictionary(pa.int32(), pa.large_string()))
    except pa.ArrowException:
        raise InputError(
            f"Column {name!r} holds {kind}, not numbers, dates or text. Leave it out with --drop."
        ) from None
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def _tidied(values: Any, missing: list[str], marks: list[float]) -> tuple[pa.Array, np.ndarray]:
    """The distinct texts that occur, without padding or marks of a missing value, and each row's code."""
    indices = values.indices.fill_null(len(values.dictionary)).to_numpy()
    texts = pc.utf8_trim_whitespace(values.dictionary.fill_null(""))
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        texts = pc.utf8_normalize(texts, "NFC")
    absent = np.bincount(indices, minlength=len(texts) + 1)[:-1] == 0
    absent |= pc.is_in(texts, pa.array(missing, texts.type)).to_numpy(zero_copy_only=False)
    if marks:
        plain = matches(texts, r"^-?\d+([.,]0+)?$")
        absent[plain] |= np.isin(pc.replace_substring(texts.filter(plain), ",", ".").cast("f8"), marks)
    merged = pc.if_else(absent, None, texts).dictionary_encode()
    return merged.dictionary, np.append(merged.indices.fill_null(-1).to_numpy(), np.int32(-1))[indices]
