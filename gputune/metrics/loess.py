"""R's `loess(y ~ p)` with its defaults, and the calibration indices that come from it.

Arrays have a leading axis of prediction vectors or of bootstrap replicates. Replicates share one vector.
"""

from typing import NamedTuple

import numpy as np

from gputune.arrays import Array, module_of
from gputune.metrics import device, loess_host
from gputune.metrics.division import ratio
from gputune.metrics.losses import mean
from gputune.metrics.ranking import Rows

INDICES = ("ici", "e50", "e90", "emax")


class Windows(NamedTuple):
    """Where the local fits are made. Rows with fewer vertices repeat their last."""

    vertex: Array
    radius: Array


class Curve(NamedTuple):
    vertex: Array
    value: Array
    slope: Array

    def at(self, x: Array) -> Array:
        """The curves at sorted points: one row of x for each row of vertices."""
        if device.holds(x):
            curves, points = len(self.value), x.shape[1]
            fitted, chunks = module_of(x).empty((curves, points)), device.chunks(points)
            device.launch("loess", "interpolate", curves * chunks, x, len(x), points, *self, chunks, fitted)
            return fitted
        if len(x) == 1:
            return loess_host.interpolate(x[0], self.vertex[0], self.value, self.slope)
        each = zip(x, self.vertex, self.value[:, None], self.slope[:, None], strict=True)
        return np.concatenate([loess_host.interpolate(*one) for one in each])


def windows_of(x: Array) -> Windows:
    if device.holds(x):
        found = Windows(*module_of(x).empty((2, len(x), device.MOST_VERTICES)))
        device.launch("loess", "windows", -(-len(x) // device.THREADS), x, *x.shape, *found)
        return found
    each = [[(v, loess_host.radius(vector, v)) for v in loess_host.vertices(vector)] for vector in x]
    most = max(map(len, each))
    return Windows(*np.array([one + one[-1:] * (most - len(one)) for one in each]).transpose(2, 0, 1))


def _window_sums(x: Array, mass: Array | None, events: Array, windows: Windows) -> Array:
    if device.holds(x):
        chunks = min(device.chunks(x.shape[1]), 32)
        sums = module_of(x).empty((len(events), device.MOST_VERTICES, chunks, 8))
        device.launch(
            "loess", "window_sums", sums.size // 8, x, *x.shape, mass, events, *windows, chunks, sums
        )
        return sums.sum(axis=2)
    sums = np.empty((len(events), windows.vertex.shape[1], 8))
    for (i, k), vertex in np.ndenumerate(windows.vertex):
        own = slice(None) if len(x) == 1 else slice(i, i + 1)
        own_mass = None if mass is None else mass[own]
        sums[own, k] = loess_host.window_sums(x[i], own_mass, events[own], vertex, windows.radius[i, k])
    return sums


def fit(x: Array, mass: Array | None, events: Array, windows: Windows) -> Curve:
    """Local quadratics, by orthogonal polynomials. A term that ties leave undetermined is left out."""
    xp = module_of(x)
    sums = _window_sums(x, mass, events, windows)
    _, m1, m2, m3, m4, y0, y1, y2 = xp.moveaxis(ratio(sums, sums[..., :1]), -1, 0)
    spread, skew = m2 - m1 * m1, m3 - m1 * m2
    spread = xp.where(spread > 1e-10 * m2, spread, np.inf)
    linear, lean = (y1 - m1 * y0) / spread, skew / spread
    bend = m4 - m2 * m2 - lean * skew
    square = (y2 - m2 * y0 - linear * skew) / xp.where((bend > 1e-10 * m4) & (spread < np.inf), bend, np.inf)
    linear = linear - square * lean
    # The sums are about the nearest point of the data, which keeps the outer vertices well conditioned.
    t = (windows.vertex - xp.clip(windows.vertex, x[:, :1], x[:, -1:])) / windows.radius
    value = y0 + linear * (t - m1) + square * (t * t - m2)
    return Curve(windows.vertex, value, (linear + 2 * square * t) / windows.radius)


def smooth(rows: Rows) -> tuple[Curve, Array]:
    """The curve of each vector, and its distance from the diagonal at every row."""
    xp = module_of(rows.x)
    x, events = xp.atleast_2d(rows.x), xp.atleast_2d(rows.event).astype(np.float64)
    mass = None if rows.weight is None else xp.atleast_2d(rows.weight)
    curve = fit(x, mass, events if mass is None else events * mass, windows_of(x))
    return curve, xp.abs(curve.at(x) - x)


def indices(gaps: Array, mass: Array | None, rows: int) -> Array:
    """ICI, E50, E90 and Emax along the first axis. `mass` stands for that many rows.

    A weighted quantile is the mean of the sorted gaps over a stretch one average row wide. With equal
    weights that is NumPy's and R's default.
    """
    xp = module_of(gaps)
    if mass is None:
        ranked = xp.sort(gaps, axis=-1)
        quantiles = []
        for share in (0.5, 0.9):
            below, part = divmod(share * (rows - 1), 1)
            pair = ranked[:, int(below) : int(below) + 2]
            quantiles.append(pair[:, 0] + part * (pair[:, -1] - pair[:, 0]))
        return xp.stack([mean(gaps, None), *quantiles, ranked[:, -1]])
    mass, order = xp.broadcast_to(mass, gaps.shape), xp.argsort(gaps, axis=-1)
    ranked, mass = xp.take_along_axis(gaps, order, axis=-1), xp.take_along_axis(mass, order, axis=-1)
    mass = ratio(mass * rows, mass.sum(axis=-1, keepdims=True))
    before = xp.cumsum(mass, axis=-1) - mass
    steps = xp.concatenate([ranked[:, :1], ranked[:, 1:] - ranked[:, :-1]], axis=-1)
    quantiles = [
        (steps * xp.clip(share * (rows - 1) + 1 - before, 0, 1)).sum(axis=-1) for share in (0.5, 0.9)
    ]
    return xp.stack([mean(ranked, mass), *quantiles, (ranked * (mass > 0)).max(axis=-1)])
