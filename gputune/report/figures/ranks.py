"""Figures with one named line for each predictor, method or subgroup."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from gputune.report.figures import canvas
from gputune.results.measures import Json


def _lines(names: Sequence[str], x: str) -> tuple[Figure, Axes]:
    labels, height = [canvas.legible(name) for name in names], 0.19 * len(names)
    left = 0.3 + 0.07 * max(map(len, labels))
    figure = canvas.blank(canvas.FULL, height + 0.75)
    axes = canvas.add_axes(figure, left, 0.45, canvas.FULL - left - 0.25, height)
    canvas.name_axes(axes, x)
    axes.set(ylim=(len(names) - 0.5, -0.5), yticks=[])
    for i, label in enumerate(labels):
        axes.text(
            -0.012, i, label, transform=axes.get_yaxis_transform(), ha="right", va="center", **canvas.TEXT
        )
    return figure, axes


def importance(shares: Mapping[str, float], others: Sequence[Json], others_name: str) -> Figure:
    figure, axes = _lines(list(shares), "Share of total gain")
    lines = np.arange(len(shares))
    axes.hlines(lines, 0, list(shares.values()), color="#8fc1e0", linewidth=9, label="Saved model")
    if others:
        x = [model[name] for model in others for name in shares]
        axes.plot(x, np.tile(lines, len(others)), "|", color=canvas.INK, ms=6, mew=0.7, label=others_name)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=None))
    canvas.key_above(figure)
    return figure


def forest(estimates: Sequence[tuple[str, Json]], x: str, line: float | None, line_name: str) -> Figure:
    """Values with their intervals, against a reference line."""
    figure, axes = _lines([name for name, _ in estimates], x)
    value, low, high = np.array([[e[k] for k in ("value", "low", "high")] for _, e in estimates], float).T
    lines = np.arange(len(value))
    axes.plot(np.c_[low, high, low * np.nan].ravel(), lines.repeat(3), color=canvas.BLUE, linewidth=1.1)
    axes.plot(value, lines, "o", color=canvas.BLUE, markersize=4)
    if line is not None:
        axes.axvline(line, label=line_name, **canvas.DEFAULTS)
    canvas.key_above(figure)
    return figure
