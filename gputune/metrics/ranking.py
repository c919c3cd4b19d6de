"""Sorting, and the measures that depend on the order of the predictions alone.

Probabilities are never negative, so their bits sort as they do. That leaves room to pack a label or a row
number into one integer, and a sort of integers is several times faster than an argsort.
"""

from typing import NamedTuple

import numpy as np

from gputune.arrays import Array, module_of
from gputune.metrics import device
from gputune.metrics.division import ratio


class Rows(NamedTuple):
    """Rows in rising order of prediction, along the last axis."""

    x: Array
    event: Array
    weight: Array | None


class Tally(NamedTuple):
    """The distinct predictions in rising order, and the weight of each class at each.

    The weights may have a leading axis of bootstrap replicates.
    """

    x: Array
    negative: Array
    positive: Array


def _labelled_keys(event: Array, p: Array) -> Array:
    keys = p.view(f"u{p.itemsize}") << 1
    keys |= event
    keys.sort(axis=-1)
    return keys


def order_of(p: Array) -> Array:
    """The argsort along the last axis."""
    xp = module_of(p)
    if p.dtype != np.float32:
        return xp.argsort(p, axis=-1)
    keys = p.view(np.uint32).astype(np.uint64) << 33
    keys |= xp.arange(p.shape[-1], dtype=np.uint64)
    keys.sort(axis=-1)
    return (keys & np.uint64(0xFFFFFFFF)).view(np.int64)


def sort_rows(event: Array, p: Array, weight: Array | None) -> Rows:
    if weight is None:
        keys = _labelled_keys(event, p)
        return Rows((keys >> 1).view(p.dtype).astype(np.float64, copy=False), (keys & 1) == 1, None)
    order = order_of(p)
    x = module_of(p).take_along_axis(p, order, axis=-1)
    return Rows(x.astype(np.float64, copy=False), event[order], weight[order])


def tally(rows: Rows) -> Tally:
    xp = module_of(rows.x)
    last = xp.flatnonzero(xp.concatenate([rows.x[1:] != rows.x[:-1], xp.ones(1, dtype=bool)]))

    def total(chosen: Array) -> Array:
        mass = chosen.astype(np.float64) if rows.weight is None else chosen * rows.weight
        if len(last) == len(mass):
            return mass
        running = xp.cumsum(mass, axis=-1)[last]
        return xp.concatenate([running[:1], running[1:] - running[:-1]])

    return Tally(rows.x[last], total(~rows.event), total(rows.event))


def at_or_above(mass: Array) -> Array:
    return module_of(mass).cumsum(mass[..., ::-1], axis=-1)[..., ::-1]


def tally_auc(counts: Tally) -> Array:
    beaten_by = at_or_above(counts.positive) - counts.positive / 2
    pairs = counts.negative.sum(axis=-1) * counts.positive.sum(axis=-1)
    return ratio((counts.negative * beaten_by).sum(axis=-1), pairs)


def average_precision(counts: Tally) -> Array:
    found = at_or_above(counts.positive)
    flagged = module_of(found).maximum(found + at_or_above(counts.negative), 1e-300)
    return ratio((counts.positive * found / flagged).sum(axis=-1), found[..., 0])


class Auc:
    """The tie-exact AUC of any number of prediction vectors for one outcome, which has both classes."""

    def __init__(self, event: Array, weight: Array | None) -> None:
        self.event, self.weight = event, weight
        self.events = int(event.sum())
        self.pairs = self.events * (len(event) - self.events)
        if device.holds(event):
            xp = module_of(event)
            self.events_are_fewer = 2 * self.events <= len(event)
            fewer = event if self.events_are_fewer else ~event
            self.sides = xp.flatnonzero(fewer), xp.flatnonzero(~fewer)
            self.masses = None if weight is None else [device.whole(weight[side]) for side in self.sides]

    def __call__(self, p: Array) -> Array:
        """One value for each vector of p. It is NaN for a vector that holds a NaN."""
        if device.holds(p):
            return self._on_device(p.reshape(-1, p.shape[-1])).reshape(p.shape[:-1])
        return self._on_host(p) if p.ndim == 1 else np.array([self._on_host(vector) for vector in p])

    def _on_host(self, p: np.ndarray) -> float:
        if self.weight is not None:
            rows = sort_rows(self.event, p, self.weight)
            return np.nan if np.isnan(rows.x[-1]) else tally_auc(tally(rows))
        keys = _labelled_keys(self.event, p)
        if np.isnan((keys[-1] >> 1).view(p.dtype)):
            return np.nan
        ranks = (keys.astype(np.uint8) & 1).view(bool).nonzero()[0]
        wins = int(ranks.sum()) - self.events * (self.events - 1) // 2
        # Events sort last among equal predictions, so each tied pair has been counted as a whole win.
        meets = ranks[keys[ranks - 1] == keys[ranks] - 1]
        if len(meets):
            tied = keys[meets]
            wins -= ((meets - keys.searchsorted(tied - 1)) @ (keys.searchsorted(tied, "right") - meets)) / 2
        return wins / self.pairs

    def _on_device(self, p: Array) -> Array:
        """Sorts only the smaller class. The kernel finds each other row's place in it."""
        xp = module_of(p)
        (fewer, others), vectors = self.sides, len(p)
        ranked = xp.take(p, fewer, axis=1)
        if self.masses is None:
            ranked, running, mass, pairs = _sort_batch(ranked), None, None, float(self.pairs)
        else:
            order = order_of(ranked)
            ranked, running = xp.take_along_axis(ranked, order, axis=1), self.masses[0][order].cumsum(axis=1)
            mass = self.masses[1]
            pairs = running[:, -1] * mass.sum()
        chunks = device.chunks(len(others))
        wins = xp.empty((vectors, chunks))
        device.launch(
            "auc", f"wins_{p.dtype.name}", vectors * chunks,
            p, p.shape[1], others, mass, len(others), ranked, running, len(fewer), chunks, wins,
        )  # fmt: skip
        share = wins.sum(axis=1) / pairs
        return 1 - share if self.events_are_fewer else share


def _sort_batch(p: Array) -> Array:
    """Sorts each vector. CuPy has a radix sort only for flat arrays, so the vector's number leads the key."""
    xp = module_of(p)
    if len(p) == 1 or p.dtype != np.float32:
        return xp.stack([xp.sort(vector) for vector in p])
    keys = (xp.arange(len(p), dtype=np.uint64)[:, None] << 32) | (p.view(np.uint32) & 0x7FFFFFFF)
    return xp.sort(keys.ravel()).astype(np.uint32).view(np.float32).reshape(p.shape)
