"""95% intervals, from a variance or from bootstrap replicates."""

from dataclasses import dataclass
from math import exp, inf, isfinite, sqrt

import numpy as np

from gputune.metrics import influence
from gputune.metrics.division import mean_of_defined, ratio
from gputune.metrics.draws import AT_THRESHOLD, NOISE, Draws
from gputune.metrics.predictions import Design, Part

_Z = 1.959963984540054
_ROUNDING = 1e-12  # a spread below this share of the value is no spread
_RANGES = {
    **dict.fromkeys(("auc", "pr_auc", *AT_THRESHOLD), (0.0, 1.0)),
    **dict.fromkeys((*influence.MEANS, "ici", "e50", "e90", "emax", "observed_expected"), (0.0, inf)),
    "r2": (-inf, 1.0),
}


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval, each None where the data cannot give one."""

    value: float | None
    low: float | None = None
    high: float | None = None


def estimate(key: str, value: float, low: float, high: float) -> Estimate:
    if not isfinite(value):
        return Estimate(None)
    if not _ROUNDING * abs(value) < high - low < inf:
        return Estimate(float(value))
    least, most = _RANGES.get(key, (-inf, inf))
    return Estimate(float(value), float(min(max(low, least), value)), float(max(min(high, most), value)))


def critical(design: Design) -> float:
    """The normal quantile, or with groups Student's, since there may be few."""
    if not design.grouped:
        return _Z
    from scipy.special import stdtrit

    return float(stdtrit(design.units - 1, 0.975))


def analytic(key: str, parts: list[Part], design: Design) -> Estimate:
    value, variance = influence.combine([influence.linear(key, part) for part in parts], parts, design)
    z = critical(design)
    if key in influence.PROPORTIONS and isfinite(value):
        size = value * (1 - value) / variance if variance > _ROUNDING**2 else _size(key, parts, design)
        return estimate(key, value, *_wilson(value, size, z))
    half = z * sqrt(variance)
    if key in influence.MEANS and value > 0:  # losses are skewed, so their interval is on the log scale
        return estimate(key, value, value * exp(-half / value), value * exp(half / value))
    return estimate(key, value, value - half, value + half)


def _size(key: str, parts: list[Part], design: Design) -> float:
    """Kish's effective number of units, for a proportion that shows no variance, such as 0 or 1."""
    mass = sum(np.bincount(part.unit, influence.successes(key, part)[1], design.units) for part in parts)
    return float(np.sum(mass) ** 2 / np.square(mass).sum()) / (1 + design.overlap)


def _wilson(share: float, size: float, z: float) -> tuple[float, float]:
    pull = z * z / size
    half = sqrt(pull * max(share * (1 - share), 0) + pull * pull / 4)
    return (share + pull / 2 - half) / (1 + pull), (share + pull / 2 + half) / (1 + pull)


def _variance(values: np.ndarray) -> np.ndarray:
    return mean_of_defined((values - mean_of_defined(values)[..., None]) ** 2)


def over_repeats(draws: np.ndarray, design: Design) -> tuple[float, np.ndarray, float]:
    """From repeats × draws: the value, the replicates' errors, and the factor that overlap widens them by.

    There are no errors if a fifth of the replicates are undefined.
    """
    draws = draws[np.isfinite(draws[:, 0])]
    value, errors = float(mean_of_defined(draws[:, 0])), draws[:, 1:] - draws[:, :1]
    joint = mean_of_defined(errors, axis=0)
    defined = joint[np.isfinite(joint)]
    if len(defined) <= 0.8 * len(joint):
        return value, defined[:0], 1.0
    added = design.overlap * np.nan_to_num(ratio(mean_of_defined(_variance(errors)), _variance(defined)))
    return value, defined, sqrt(1 + added)


def percentile(key: str, draws: np.ndarray, design: Design, noise: np.ndarray | None = None) -> Estimate:
    value, errors, widening = over_repeats(draws, design)
    if len(errors) == 0:
        return estimate(key, value, value, value)
    below, above = np.quantile(errors, [0.025, 0.975])
    if noise is not None:
        # Noise lifts a calibration index above its true value, by at most the index of the noise itself.
        below = -np.nanquantile(mean_of_defined(noise[:, 1:], axis=0), 0.95)
    widening *= critical(design) / _Z
    return estimate(key, value, value + widening * below, value + widening * above)


def bootstrapped(key: str, repeats: list[Draws], design: Design) -> Estimate:
    noise = np.array([one[NOISE + key] for one in repeats]) if NOISE + key in repeats[0] else None
    return percentile(key, np.array([one[key] for one in repeats]), design, noise)
