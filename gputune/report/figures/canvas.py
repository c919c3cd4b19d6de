"""Figures with fixed margins, so that none needs a layout pass, and nothing of pyplot or its settings."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.ticker import FuncFormatter, MaxNLocator

# Colours are Okabe and Ito's, and each has its own dashes, so that curves also differ in grey.
BLUE, ORANGE, GREEN, INK, GREY, PALE = "#0072b2", "#d55e00", "#009e73", "#222222", "#777777", "#bbbbbb"
TUNED: dict[str, Any] = {"color": BLUE, "linewidth": 1.7, "zorder": 3}
DEFAULTS: dict[str, Any] = {"color": ORANGE, "linewidth": 1.1, "linestyle": (0, (4, 2))}
LINEAR: dict[str, Any] = {"color": GREEN, "linewidth": 1.1, "linestyle": (0, (5, 1.5, 1, 1.5))}
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.7, "linestyle": (0, (1, 2)), "zorder": 1}
FONT = "DejaVu Sans"
TEXT: dict[str, Any] = {"fontsize": 8, "family": FONT, "color": INK, "parse_math": False, "usetex": False}
SMALL: dict[str, Any] = TEXT | {"fontsize": 7.5}
HALF, FULL = 3.5, 7.2  # inches: one column of a journal, and two
_LEFT, _BOTTOM, _EDGE = 0.68, 0.45, 0.14


def style_of(method: str) -> dict[str, Any]:
    return {"default": DEFAULTS, "linear": LINEAR}.get(method, TUNED)


@cache
def _glyphs() -> frozenset[int]:
    return frozenset(get_font(findfont(FONT)).get_charmap())


def legible(text: object, most: int = 30) -> str:
    """A user's text on one line, shortened in the middle, with a box for what the font cannot draw."""
    kept = "".join(c if c.isprintable() and ord(c) in _glyphs() else "□" for c in " ".join(str(text).split()))
    return kept if len(kept) <= most else f"{kept[: most - 9]}…{kept[-8:]}"


def blank(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout="none")  # type: ignore[arg-type]


def _tick(value: float, _: int) -> str:
    """Short enough for the fixed margin."""
    unit, suffix = next(((u, s) for u, s in ((1e9, "G"), (1e6, "M")) if abs(value) >= u), (1, ""))
    return f"{value / unit + 0:,.6g}{suffix}".replace("-", "−")


def add_axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Axes at a place given in inches."""
    across, up = figure.get_size_inches()
    axes = figure.add_axes((left / across, bottom / up, width / across, height / up), facecolor="none")
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set(color=GREY, linewidth=0.6)
    axes.tick_params(length=2.5, width=0.6, pad=2, color=GREY, labelcolor=INK, labelsize=7.5)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(_tick))
    return axes


def name_axes(axes: Axes, x: str = "", y: str = "") -> None:
    """Names at fixed distances: Matplotlib would otherwise measure every tick label to place them."""
    width, height = axes.bbox.width / axes.figure.dpi, axes.bbox.height / axes.figure.dpi
    axes.set_xlabel(x, **TEXT)
    axes.set_ylabel(y, **TEXT)
    axes.xaxis.set_label_coords(0.5, -0.24 / height)
    axes.yaxis.set_label_coords(-0.52 / width, 0.5)
    axes.set_title("", y=1)


def single(x: str, y: str, below: float = 0) -> tuple[Figure, Axes]:
    """One panel, with `below` inches of room under it."""
    figure = blank(HALF, 3.3)
    axes = add_axes(figure, _LEFT, _BOTTOM + below, HALF - _LEFT - _EDGE, 3.3 - _BOTTOM - below - _EDGE)
    name_axes(axes, x, y)
    return figure, axes


def panels(
    titles: Sequence[str], x: str, y: str, height: float | None = None, shared: bool = True
) -> tuple[Figure, list[Axes]]:
    """A grid with room for a key on top, of squares unless there is a `height`. With a `shared` vertical
    scale, only its first column has ticks."""
    count, gap = len(titles), 0.22 if shared else 0.42
    columns = count if count <= 4 else 3 if count in (5, 6, 9) else 4
    rows, width = -(-count // columns), (FULL - _LEFT - _EDGE + gap) / columns - gap
    if height is None:
        width = height = min(width, HALF - _LEFT - _EDGE)
    step, bottom, made = height + 0.5, _BOTTOM if x else 0.25, []
    figure = blank(_LEFT + columns * (width + gap) - gap + _EDGE, rows * step + bottom)
    for i, title in enumerate(titles):
        row, column = divmod(i, columns)
        axes = add_axes(
            figure, _LEFT + column * (width + gap), bottom + (rows - 1 - row) * step, width, height
        )
        name_axes(axes, x if i + columns >= len(titles) else "", "" if column else y)
        axes.text(0, 1 + 0.06 / height, legible(title, int(width * 15)), transform=axes.transAxes, **TEXT)
        if shared and column:
            axes.set_yticks([])
        made.append(axes)
    return figure, made


def key(axes: Axes, where: Literal["upper left", "upper right", "lower right"]) -> None:
    axes.legend(loc=where, frameon=False, fontsize=7.5, labelcolor=INK, handlelength=2.6, borderpad=0.1)


def key_above(figure: Figure) -> None:
    """One key for all panels."""
    entries = {
        label: line for a in figure.axes for line, label in zip(*a.get_legend_handles_labels(), strict=True)
    }
    if entries:
        figure.legend(
            entries.values(), entries, loc="upper right", ncols=len(entries), frameon=False, fontsize=7.5,
            labelcolor=INK, columnspacing=1.2, handletextpad=0.4, borderpad=0.1,
        )  # fmt: skip
