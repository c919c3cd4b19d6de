"""Counts and lists as messages give them."""

from collections.abc import Sequence
from typing import Any


def counted(count: Any, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def quoted(value: object) -> str:
    """A user's value, short and with control characters escaped."""
    return repr(value[:80] + "…" if isinstance(value, str) and len(value) > 80 else value)


def listed(values: Sequence[object], most: int = 8) -> str:
    shown = ", ".join(quoted(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
