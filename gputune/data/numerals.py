"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5 or 1 234,5."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_GAPS = " '’\u00a0\u202f"  # other marks between thousands


def _pattern(decimal: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}{_GAPS}]\d{{3}})+)"
    return rf"^[-+−]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?$|^[-+]?(?i:inf|infinity)$"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def fits(texts: pa.Array) -> dict[str, np.ndarray]:
    """For each decimal mark, which texts are numbers under it."""
    return {mark: matches(texts, pattern) for mark, pattern in _PATTERNS.items()}


def decimal_marks(texts: pa.Array) -> frozenset[str]:
    """The marks that some text can only mean as a decimal mark: 1,5 shows the comma, 1,500 nothing."""
    point, comma = fits(texts).values()
    return frozenset(mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any())


def to_numbers(texts: pa.Array, decimal: str) -> np.ndarray:
    """The values of texts that fit this decimal mark. Whole numbers stay exact."""
    if matches(texts, r"[^-\d.e]" if decimal == "." else r"[^-\d]").any():
        texts = pc.replace_substring_regex(texts, rf"^\+|[{',' if decimal == '.' else '.'}{_GAPS}]", "")
        texts = pc.replace_substring(pc.replace_substring(texts, "−", "-"), ",", ".")
    whole = matches(texts, r"^-?\d{1,18}$").all()
    return texts.cast(pa.int64() if whole else pa.float64()).to_numpy()


def number_text(value: np.generic) -> str:
    """One spelling for a number, whatever its type: 1 and 1.0 are both "1"."""
    return str(int(value)) if isinstance(value, np.floating) and float(value).is_integer() else str(value)
