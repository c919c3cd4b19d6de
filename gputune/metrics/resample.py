"""The Poisson bootstrap, as sums over rows that are sorted once.

A unit's count in a replicate is a hash of the seed, the replicate and the unit. So no counts are stored, a
CPU and a GPU draw the same ones, and a unit keeps its count in every repeat, class and model.
"""

from functools import cache
from itertools import pairwise
from math import factorial
from typing import NamedTuple

import numpy as np

from gputune.arrays import Array, module_of
from gputune.metrics import device

MOST_CELLS = 640
_LIMITS = np.rint(2**16 * np.cumsum([np.exp(-1) / factorial(k) for k in range(8)])).astype(np.int64)
_BLOCK = 8192  # hashes at a time; each gives four counts


class Resampler(NamedTuple):
    replicates: int
    seed: int

    def sums(self, columns: Array, unit: Array, starts: Array) -> Array:
        """Sums of each column over the rows from one start to the next: columns × (1 + replicates) × cells.

        Replicate 0 is the sample itself.
        """
        xp, quads = module_of(columns), self.replicates // 4 + 1
        keys = np.random.SeedSequence(self.seed % 2**64).generate_state(quads, np.uint64)
        cells, rows = len(starts) - 1, len(unit)
        sums = xp.zeros((len(columns), 4 * quads, cells))
        if device.holds(columns):
            device.launch(
                "resample", "cell_sums", sums.size // 4,
                columns, unit, rows, starts, cells, xp.asarray(keys), quads, xp.asarray(_LIMITS), sums,
            )  # fmt: skip
        else:
            _cell_sums(columns, unit, starts, keys, sums)
        return sums[:, : 1 + self.replicates]


@cache
def _count_of() -> np.ndarray:
    return _LIMITS.searchsorted(np.arange(2**16), "right").astype(np.float64)


def _cell_sums(
    columns: np.ndarray, unit: np.ndarray, starts: np.ndarray, keys: np.ndarray, sums: np.ndarray
) -> None:
    """The twin of kernels/resample.cu. The hash is SplitMix64."""
    step, count_of = max(_BLOCK // len(keys), 1), _count_of()
    spread = unit.astype(np.uint64) * 0x9E3779B97F4A7C15
    for cell, (start, stop) in enumerate(pairwise(starts.tolist())):
        total = np.zeros(sums.shape[:2])
        for first in range(start, stop, step):
            part = slice(first, min(first + step, stop))
            z = spread[part, None] + keys
            z ^= z >> 30
            z *= 0xBF58476D1CE4E5B9
            z ^= z >> 27
            z *= 0x94D049BB133111EB
            z ^= z >> 31
            counts = count_of.take(z.view(np.uint16), mode="wrap")
            counts[:, 0] = 1
            total += columns[:, part] @ counts
        sums[:, :, cell] = total


def cells_of(x: Array) -> Array:
    """Where each cell of sorted probabilities starts, and then their number.

    A cell is one distinct value if those are few. Otherwise cells are narrow in rank, in probability and in
    log odds at once, which keeps both the bulk and the tails sharp.
    """
    xp, rows = module_of(x), len(x)
    starts = xp.flatnonzero(x[1:] != x[:-1]) + 1
    if len(starts) >= MOST_CELLS:
        low, high = np.clip([float(x[0]), float(x[-1])], 1e-15, 1 - 1e-15)
        odds = np.geomspace(low / (1 - low), high / (1 - high), MOST_CELLS // 5)
        by_value = xp.asarray(np.r_[np.linspace(low, high, MOST_CELLS // 5), odds / (1 + odds)])
        ranks = 3 * MOST_CELLS // 5
        starts = xp.searchsorted(x, xp.concatenate([x[xp.arange(ranks) * rows // ranks], by_value]))
    return xp.unique(xp.concatenate([starts, xp.asarray([0, rows])]))
