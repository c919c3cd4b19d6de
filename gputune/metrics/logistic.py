"""The calibration intercept and slope: two logistic regressions on the log odds of the predictions."""

import numpy as np

from gputune.arrays import Array, module_of
from gputune.metrics.division import ratio
from gputune.metrics.ranking import Tally

_EDGE = 1e-15  # predictions of 0 and 1 move this far in, to have log odds


def intercept_and_slope(counts: Tally) -> tuple[Array, Array]:
    """R's `glm(y ~ 1, offset = qlogis(p))` and `glm(y ~ qlogis(p))`, for each row of weights.

    The slope is NaN where it would be infinite or arbitrary: when the two classes do not overlap.
    """
    xp = module_of(counts.x)
    x = xp.clip(counts.x, _EDGE, 1 - _EDGE)
    odds = xp.log(x / (1 - x))
    negative, positive = counts.negative, counts.positive
    low = [xp.where(mass > 0, odds, np.inf).min(axis=1) for mass in (negative, positive)]
    high = [xp.where(mass > 0, odds, -np.inf).max(axis=1) for mass in (negative, positive)]
    both, overlap = (low[0] < np.inf) & (low[1] < np.inf), (low[0] < high[1]) & (low[1] < high[0])
    mass = negative + positive
    return _newton(odds, mass, positive, both, False)[0], _newton(odds, mass, positive, overlap, True)[1]


def _newton(odds: Array, mass: Array, events: Array, exists: Array, free_slope: bool) -> tuple[Array, Array]:
    """A step that moves some log odds by d is cut to log(1 + d), which always raises the likelihood."""
    xp = module_of(odds)
    centre = odds[len(odds) // 2]
    x = odds - centre
    powers = xp.stack([xp.ones(len(x)), x, x * x])
    observed = events @ powers[:2].T
    line = xp.where(exists[:, None], xp.stack([centre, xp.ones_like(centre)]), np.nan)
    active = xp.flatnonzero(exists)
    for _ in range(100):
        if len(active) == 0:
            break
        fitted = 1 / (1 + xp.exp(xp.minimum(-line[active] @ powers[:2], 700)))
        expected = fitted * mass[active]
        g0, g1 = (observed[active] - expected @ powers[:2].T).T
        h0, h1, h2 = powers @ (expected * (1 - fitted)).T
        tilt = ratio(h0 * g1 - h1 * g0, h0 * h2 - h1 * h1) if free_slope else xp.zeros_like(g0)
        shift = ratio(g0 - h1 * tilt, h0)
        size = xp.maximum(xp.abs(shift + tilt * x[0]), xp.abs(shift + tilt * x[-1])) + 1e-300
        line[active] += xp.stack([shift, tilt], axis=1) * (xp.log1p(size) / size)[:, None]
        active = active[size > 1e-6]
    line[active] = np.nan
    return line[:, 0] - centre * line[:, 1], line[:, 1]
