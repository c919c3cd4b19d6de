"""Dates as people write them. An order of day and month that the column does not settle is never guessed."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gputune.data.numerals import matches

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}\.?"
_CLOCK = r"([T :,]+\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])? ?(Z|UTC|[-+]\d\d(:?\d\d)?)?)?$"
_YEAR = r"[12]\d{3}"
_YEAR_FIRST = rf"^\d{{4}}[-/.]\d\d?[-/.]\d\d?{_CLOCK}|^{_YEAR}-(0[1-9]|1[0-2])$"
_YEAR_LAST = rf"^\d\d?[-/.]\d\d?[-/.]{_YEAR}{_CLOCK}"
_NAMED = rf"^((\d\d?[- ]?)?{_MONTH}|{_MONTH} \d\d?),?[- ]?{_YEAR}{_CLOCK}"
SHORT_YEAR = rf"^(\d\d?/\d\d?/|\d\d-\d\d-|\d\d\.\d\d\.|\d\d?[- ]?{_MONTH}[- ]?)\d\d{_CLOCK}"
DATE = "|".join((_YEAR_FIRST, _YEAR_LAST, _NAMED, SHORT_YEAR))


def readings(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The instants in UTC with the day first, and with the month first. NaT where a text is no such date."""
    if not matches(texts, _YEAR_LAST).any():
        return (_instants(texts),) * 2
    parts = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})"
    day_first, month_first = (
        pc.replace_substring_regex(texts, parts, iso) for iso in (r"\3-\2-\1", r"\3-\1-\2")
    )
    return _instants(day_first), _instants(month_first)


def _instants(texts: pa.Array) -> np.ndarray:
    import pandas as pd

    style = "mixed" if matches(texts, rf"{_NAMED}|[AaPp][Mm]|UTC").any() else "ISO8601"
    parsed = pd.to_datetime(texts.to_pandas(), format=style, utc=True, errors="coerce")
    instants = parsed.dt.tz_localize(None).to_numpy("datetime64[us]")
    # The lenient style would swap a month past 12 with the day.
    return np.where(matches(texts, r"^\d{4}[-/.](1[3-9]|[2-9]\d)"), np.datetime64("NaT", "us"), instants)


def to_days(instants: np.ndarray) -> np.ndarray:
    return (instants - np.datetime64(0, "us")) / np.timedelta64(1, "D")
