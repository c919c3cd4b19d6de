"""The NumPy twins of kernels/loess.cu, for one sorted vector x."""

from bisect import bisect_left

import numpy as np

from gputune.metrics.device import MOST_VERTICES

_BLOCK = 8192  # rows at a time, so that the temporaries stay in the cache


def vertices(x: np.ndarray) -> list[float]:
    """The corners of R's k-d tree, in rising order."""
    margin = 0.005 * max(x[-1] - x[0], 1e-10)
    found = [x[0] - margin, x[-1] + margin]
    cells = [(0, len(x) - 1, found[0], found[1])]
    while cells and len(found) < MOST_VERTICES:
        first, last, low, high = cells.pop()
        if last - first + 1 <= max(int(len(x) * 0.75 * 0.2), 1):
            continue
        cut = _cut(x, first, last)
        if low < x[cut] < high:
            found.append(x[cut])
            cells += [(first, cut, low, x[cut]), (cut + 1, last, x[cut], high)]
    return sorted(found)


def _cut(x: np.ndarray, first: int, last: int) -> int:
    """The middle of a cell, or the nearest end of a run of ties if the search for one stays in the cell."""
    middle = (first + last) // 2
    if x[middle] != x[middle + 1]:
        return middle
    up, down = int(x.searchsorted(x[middle], "right")) - 1, int(x.searchsorted(x[middle])) - 1
    cut = up if up - middle <= middle - down else down
    return cut if first <= cut < last else middle


def radius(x: np.ndarray, vertex: float) -> float:
    """The distance to the farthest of the nearest three quarters, widened if ties leave nothing inside."""
    span = max(int(0.75 * len(x) + 1e-5), 1)
    start = bisect_left(range(len(x) - span), True, key=lambda i: vertex - x[i] <= x[i + span] - vertex)
    reach = max(vertex - x[start], x[start + span - 1] - vertex)
    nearest = max(x[0] - vertex, vertex - x[-1], 0.0)
    return reach if reach > nearest else max(2 * nearest, 1e-100)


def window_sums(
    x: np.ndarray, mass: np.ndarray | None, events: np.ndarray, vertex: float, reach: float
) -> np.ndarray:
    """For each row of `events`, the tricube-weighted sums of mass × t⁰..t⁴ and events × t⁰..t²."""
    start, stop = x.searchsorted(vertex - reach), x.searchsorted(vertex + reach, "right")
    centre = min(max(vertex, x[0]), x[-1])
    sums = np.zeros((len(events), 8))
    for first in range(start, stop, _BLOCK):
        part = slice(first, min(first + _BLOCK, stop))
        t = (x[part] - centre) / reach
        u = np.abs(t if centre == vertex else (x[part] - vertex) / reach)
        u = np.maximum(1 - u * u * u, 0)
        powers = np.empty((5, len(t)))
        np.multiply(u * u, u, out=powers[0])
        for k in range(4):
            np.multiply(powers[k], t, out=powers[k + 1])
        sums[:, :5] += powers.sum(axis=1) if mass is None else mass[:, part] @ powers.T
        sums[:, 5:] += events[:, part] @ powers[:3].T
    return sums


def interpolate(x: np.ndarray, vertex: np.ndarray, value: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """Cubic Hermite pieces through each row of values and slopes. Beyond the vertices it is NaN."""
    curve = np.full((len(value), len(x)), np.nan)
    ends = x.searchsorted(vertex, "right")
    ends[0] = x.searchsorted(vertex[0])
    for k in np.flatnonzero(np.diff(ends)):
        width = vertex[k + 1] - vertex[k]
        left, right = slope[:, k, None] * width, slope[:, k + 1, None] * width
        rise = value[:, k + 1, None] - value[:, k, None]
        square, cube = 3 * rise - 2 * left - right, left + right - 2 * rise
        for first in range(ends[k], ends[k + 1], _BLOCK):
            part = slice(first, min(first + _BLOCK, ends[k + 1]))
            t = (x[part] - vertex[k]) / width
            curve[:, part] = value[:, k, None] + t * (left + t * (square + t * cube))
    return curve
