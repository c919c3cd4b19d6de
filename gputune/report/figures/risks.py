"""ROC, calibration and decision curves."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gputune import metrics
from gputune.metrics import Band, Predictions
from gputune.report.figures import canvas
from gputune.report.figures.canvas import BLUE, GREY, GUIDE, SMALL
from gputune.results.measures import MEASURES, Json, number

ROC_POINTS, BINS = 150, 40
ROC_AXES = "1 − specificity", "Sensitivity"
CALIBRATION_AXES = "Predicted risk", "Observed proportion"


class Risks(NamedTuple):
    """One model's binary predictions, with its name for a key."""

    method: str
    name: str
    scored: Predictions
    assessment: Json


def _thinned_roc(risks: Risks) -> tuple[np.ndarray, np.ndarray]:
    s = risks.scored
    if risks.assessment["auc"]["value"] is None:
        return np.empty(0), np.empty(0)
    return metrics.roc_curve(s.y, s.p, s.weight, points=ROC_POINTS)[:2]


def _diagonal(axes: Axes, top: float = 1) -> None:
    axes.plot([0, top], [0, top], **GUIDE)
    axes.set(xlim=(0, top), ylim=(0, top))


def roc(models: list[Risks]) -> Figure:
    figure, axes = canvas.single(*ROC_AXES)
    _diagonal(axes)
    for m in models:
        label = f"{m.name}: {number(m.assessment['auc']['value'])}"
        axes.plot(*_thinned_roc(m), label=label, clip_on=False, **canvas.style_of(m.method))
    canvas.key(axes, "lower right")
    return figure


def roc_panels(models: list[Risks], beside: Risks | None = None) -> Figure:
    figure, grid = canvas.panels([m.name for m in models], *ROC_AXES)
    other = beside and _thinned_roc(beside)
    for axes, m in zip(grid, models, strict=True):
        _diagonal(axes)
        axes.plot(*_thinned_roc(m), clip_on=False, **canvas.TUNED)
        if beside and other:
            axes.plot(*other, label=beside.name, **canvas.DEFAULTS)
        _indices(axes, m.assessment, "auc")
    canvas.key_above(figure)
    return figure


def band_of(risks: Risks, resampled: bool = False, seed: int = 0) -> Band:
    return metrics.calibration_band(risks.scored, replicates=None if resampled else 0, seed=seed)


def _indices(axes: Axes, assessment: Json, *keys: str) -> None:
    lines = "\n".join(f"{MEASURES[key]} {number(assessment[key]['value'])}" for key in keys)
    axes.text(0.98, 0.03, lines, transform=axes.transAxes, ha="right", va="bottom", **SMALL)


def _draw_band(axes: Axes, band: Band, label: str = "") -> None:
    if np.isfinite(band.low).any():
        axes.fill_between(band.grid, band.low, band.high, color=BLUE, alpha=0.17, linewidth=0)
    axes.plot(band.grid, band.curve, label=label, **canvas.TUNED)


def _reach(band: Band) -> float:
    """The end of both axes: rare outcomes need no empty square."""
    highest = np.nanmax([0.001, *band.grid, *band.curve])
    return next((top for top in (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8) if highest <= top), 1)


def calibration(models: list[Risks], band: Band) -> Figure:
    """The first model has the band, and the spread of its risks below."""
    first, top, strip = models[0], _reach(band), 0.55
    figure, axes = canvas.single("", CALIBRATION_AXES[1], below=strip)
    _diagonal(axes, top)
    axes.set_xticks([])
    _draw_band(axes, band, first.name)
    for m in models[1:]:
        other = band_of(m)
        axes.plot(other.grid, other.curve, label=m.name, **canvas.style_of(m.method))
    canvas.key(axes, "upper left")
    _indices(axes, first.assessment, "ici", "e50", "e90", "emax")
    left, bottom, width, _ = axes.bbox.bounds / np.float64(figure.dpi)
    _spread(canvas.add_axes(figure, left, bottom - strip, width, strip - 0.06), first.scored, top)
    return figure


def _spread(axes: Axes, scored: Predictions, top: float) -> None:
    canvas.name_axes(axes, CALIBRATION_AXES[0])
    for event, sign, colour, name in (True, 1, BLUE, "Events"), (False, -1, canvas.PALE, "Others"):
        rows = (scored.y != 0) == event
        weight = None if scored.weight is None else scored.weight[rows]
        counts, edges = np.histogram(scored.p[rows], BINS, (0, top), weights=weight)
        axes.stairs(sign * counts / (counts.max() or 1), edges, fill=True, color=colour, linewidth=0)
        axes.text(-0.015 * top, sign / 2, name, ha="right", va="center", **SMALL)
    axes.set(xlim=(0, top), ylim=(-1.1, 1.1), yticks=[])
    axes.spines["left"].set_visible(False)


def calibration_panels(models: list[Risks], bands: list[Band], beside: Risks | None = None) -> Figure:
    figure, grid = canvas.panels([m.name for m in models], *CALIBRATION_AXES, shared=bool(beside))
    other = beside and band_of(beside)
    for axes, m, band in zip(grid, models, bands, strict=True):
        _diagonal(axes, max(map(_reach, bands)) if beside else _reach(band))
        _draw_band(axes, band)
        if beside and other:
            axes.plot(other.grid, other.curve, label=beside.name, **canvas.DEFAULTS)
        _indices(axes, m.assessment, "ici")
    canvas.key_above(figure)
    return figure


def decision(models: list[Risks], highest: float) -> Figure:
    """Net benefit at thresholds up to `highest`."""
    figure, axes = canvas.single("Risk threshold", "Net benefit")
    cuts = np.linspace(0, highest, 81)
    for m in models:
        benefit = metrics.net_benefit(m.scored.y, m.scored.p, cuts, m.scored.weight)
        axes.plot(cuts, benefit.model, label=m.name, **canvas.style_of(m.method))
    axes.plot(cuts, benefit.treat_all, label="Treat all", color=GREY, linewidth=0.9)
    axes.plot([0, highest], [0, 0], label="Treat none", **GUIDE)
    prevalence = float(benefit.treat_all[0]) or 1
    axes.set(xlim=(0, highest), ylim=(-0.12 * prevalence, 1.08 * prevalence))
    canvas.key(axes, "upper right")
    return figure
