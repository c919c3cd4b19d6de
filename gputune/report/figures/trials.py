"""Figures of a search: its course, and the score against each parameter."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator

from gputune.report.blocks import setting
from gputune.report.figures import canvas
from gputune.report.figures.canvas import BLUE, GREY, INK
from gputune.results.measures import Json

MOST_POINTS = 400  # of one kind in one panel
MOST_TICKS = 5
_MARKS: dict[str, dict[str, Any]] = {
    "Dropped early": {"marker": "o", "ms": 3.4, "mfc": "none", "mec": "#555555", "mew": 0.7},
    "Scored in full": {"marker": "o", "ms": 4, "color": BLUE, "mew": 0, "alpha": 0.8, "zorder": 3},
    "Off the scale": {"marker": "s", "ms": 2.5, "color": GREY},
    "Failed": {"marker": "x", "ms": 4, "color": canvas.ORANGE},
    "Chosen": {"marker": "D", "ms": 7, "mfc": "none", "mec": INK, "zorder": 4},
}


class Scale(NamedTuple):
    """The score's axis."""

    name: str
    maximise: bool
    low: float
    high: float


def scale_of(trials: pd.DataFrame, name: str, maximise: bool, default: float | None = None) -> Scale:
    """A few very poor trials would flatten the rest, so the axis ends before them."""
    sign = -1 if maximise else 1
    losses = sign * trials["score"].dropna().to_numpy()
    best, upper = np.percentile(losses, [0, 75])
    wanted = [
        *losses[losses <= upper + 4 * (upper - best)],
        *sign * trials.loc[trials["selected"], "score"].dropna(),
    ]
    scores = [sign * loss for loss in wanted] + [default] * (default is not None)
    low, high = min(scores), max(scores)
    margin = 0.07 * (high - low or abs(high) or 1)
    return Scale(name, maximise, low - margin, high + margin)


def best_so_far(trials: pd.DataFrame, maximise: bool) -> pd.Series:
    """Over the trials that were scored in full. It is NaN before the first of them."""
    scores = trials["score"].where(trials["complete"])
    return (scores.cummax() if maximise else scores.cummin()).ffill()


def _points(axes: Axes, trials: pd.DataFrame, x: pd.Series, scale: Scale) -> None:
    score, complete = trials["score"], trials["complete"]
    inside, worst = score.between(scale.low, scale.high), scale.low if scale.maximise else scale.high
    kinds = {
        "Dropped early": inside & ~complete,
        "Scored in full": inside & complete,
        "Off the scale": score.notna() & ~inside,
        "Failed": score.isna(),
        "Chosen": trials["selected"] & inside,
    }
    y = score.where(inside, worst).to_numpy()
    for label, wanted in kinds.items():
        rows = np.flatnonzero(wanted & x.notna())
        if len(rows):
            rows = rows[:: -(-len(rows) // MOST_POINTS)]
            axes.plot(x.to_numpy()[rows], y[rows], ls="none", label=label, clip_on=False, **_MARKS[label])
    axes.set_ylim(scale.low, scale.high)


def course(searches: Mapping[str, pd.DataFrame], scale: Scale, default: float | None) -> Figure:
    """A panel for each method."""
    figure, grid = canvas.panels(list(searches), "Trial", scale.name, height=2 if len(searches) < 3 else 1.4)
    for axes, trials in zip(grid, searches.values(), strict=True):
        order = trials["trial"] + 1
        _points(axes, trials, order, scale)
        best = best_so_far(trials, scale.maximise)
        if best.count() > 1:
            axes.plot(order, best, drawstyle="steps-post", color=INK, linewidth=1, label="Best so far")
        if default is not None:
            axes.axhline(default, label="XGBoost defaults", **canvas.DEFAULTS)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    canvas.key_above(figure)
    return figure


def parameters(trials: pd.DataFrame, names: list[str], space: Json, scale: Scale) -> Figure:
    figure, grid = canvas.panels(names, "", scale.name, height=1.25)
    for axes, name in zip(grid, names, strict=True):
        x, written = trials[name], space.get(name)
        if isinstance(written, list) or not pd.api.types.is_numeric_dtype(x):
            codes, levels = pd.factorize(x, sort=pd.api.types.is_numeric_dtype(x))
            x, ticks = pd.Series(codes, x.index).where(x.notna()), range(0, len(levels), -(-len(levels) // 4))
            labels = [canvas.legible(setting(levels[i]), 11) for i in ticks]
            axes.set_xticks(ticks, labels, **canvas.SMALL)
            axes.set_xlim(-0.5, len(levels) - 0.5)
        elif isinstance(written, Mapping) and written.get("log") and x.max() > 4 * x.min():
            axes.set_xscale("log")
            axes.xaxis.set(major_locator=_log_ticks(x.min(), x.max()), minor_locator=NullLocator())
            axes.xaxis.set_major_formatter("{x:g}")
        else:
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=bool((x.dropna() % 1 == 0).all())))
        _points(axes, trials, x, scale)
    canvas.key_above(figure)
    return figure


def _log_ticks(low: float, high: float) -> FixedLocator:
    """The finest round values that fit."""
    decades = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high) + 1)
    for steps in np.arange(1, 10), [1, 2, 5], [1, 3], [1]:
        ticks = [t for t in np.outer(decades, steps).ravel() if 0.95 * low <= t <= 1.05 * high]
        if len(ticks) < MOST_TICKS:
            break
    return FixedLocator(ticks[:: len(ticks) // MOST_TICKS + 1] or [low, high])
