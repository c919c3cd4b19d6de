"""What a page is made of. Every string is plain text, which the template escapes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from matplotlib.figure import Figure

from gputune.results.measures import Json, limits, measure_name, number, p_value


class Cell(NamedTuple):
    """A value, with its interval or another aside in lighter type."""

    text: str
    aside: str = ""


Rows: TypeAlias = Sequence[Sequence[str | Cell]]


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Rows
    note: str = ""
    prose: bool = False  # the cells are words, and so wrap and align left


@dataclass(frozen=True)
class Chart:
    name: str  # of its files, so never made from a user's text
    figure: Figure
    caption: str


@dataclass(frozen=True)
class Charts:
    charts: Sequence[Chart]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Code:
    text: str


Block: TypeAlias = str | Table | Charts | Heading | Code
Blocks: TypeAlias = Iterator[Block]


def estimate(found: Json | None) -> Cell:
    return Cell(number(found["value"]), limits(found)) if found else Cell(number(None))


def tested(difference: Json | None, p: str) -> tuple[Cell, str]:
    """A difference, and the p-value under the key `p`."""
    return estimate(difference), p_value(difference[p] if difference else None)


def in_words(metric: str) -> str:
    """A measure's name within a sentence."""
    name = measure_name(metric)
    return name.lower() if name[1:].islower() and metric not in ("brier", "emax") else name


def percent(share: float | None) -> str:
    return number(None) if share is None else "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def setting(value: object) -> str:
    """A parameter's value, or a mean."""
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"
    return number(None) if value is None else str(value)
