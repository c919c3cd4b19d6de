"""Ways to divide some rows. Each looks only at the rows that it is given."""

from typing import TypeAlias

import numpy as np

from gputune.data import Dataset
from gputune.errors import InputError

Pair: TypeAlias = tuple[np.ndarray, np.ndarray]  # training rows, scored rows


def units(data: Dataset, rows: np.ndarray) -> np.ndarray:
    """For each row, the number of what must stay whole: its group, or else the row itself."""
    return np.arange(len(rows)) if data.group is None else np.unique(data.group[rows], return_inverse=True)[1]


def deal(
    data: Dataset, rows: np.ndarray, unit: np.ndarray, parts: int, rng: np.random.Generator
) -> np.ndarray:
    """A part for each row. Shuffled units are dealt like cards: by their rarest class, large first."""
    sizes = np.bincount(unit)
    stratum = np.zeros(len(sizes), np.int16)
    if data.schema.task != "regression":
        y = data.y[rows].astype(np.intp)
        rarity = np.argsort(np.argsort(np.bincount(y), kind="stable")).astype(np.int16)
        stratum[:] = len(rarity)
        np.minimum.at(stratum, unit, rarity[y])
    order = rng.permutation(len(sizes))
    if sizes.max() > 1:
        order = order[np.argsort(-sizes[order], kind="stable")]
    order = order[np.argsort(stratum[order], kind="stable")]
    lap, seat = np.divmod(np.arange(len(sizes)), parts)
    part = np.empty(len(sizes), np.intp)
    # Dealing groups to and fro evens the sizes of the parts.
    part[order] = np.where(lap % 2, parts - 1 - seat, seat) if sizes.max() > 1 else seat
    return part[unit]


def leave_out(rows: np.ndarray, part: np.ndarray, scored: int, *also: int) -> Pair:
    return rows[~np.isin(part, [scored, *also], kind="sort")], rows[part == scored]


def bootstrap(rows: np.ndarray, unit: np.ndarray, rng: np.random.Generator) -> Pair:
    """Units drawn with replacement, and those never drawn."""
    count = int(unit.max()) + 1
    copies = np.bincount(rng.integers(count, size=count), minlength=count)[unit]
    return np.repeat(rows, copies), rows[copies == 0]


def time_blocks(time: np.ndarray, blocks: int) -> np.ndarray:
    """A block for each row, in order of time, as even in size as they can be without dividing equal times."""
    _, moment, counts = np.unique(time, return_inverse=True, return_counts=True)
    if len(counts) < blocks:
        raise InputError(
            f"The plan needs {blocks} blocks of time, but --time has {len(counts)} distinct values there. "
            "Use fewer folds: nested assessment takes two more blocks than --outer, and tuning one more than "
            "--inner."
        )
    ends, starts = np.cumsum(counts), [0]
    for block in range(1, blocks):
        even = int(np.abs(ends - len(time) * block / blocks).argmin()) + 1
        starts.append(min(max(even, starts[-1] + 1), len(counts) - (blocks - block)))
    return np.searchsorted(starts, moment, side="right") - 1


def forward(data: Dataset, rows: np.ndarray, block: np.ndarray, scored: int) -> Pair:
    """Earlier blocks train, less the groups that the scored block holds."""
    return without_groups(data, rows[block < scored], rows[block == scored]), rows[block == scored]


def without_groups(data: Dataset, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    return rows if data.group is None else rows[~np.isin(data.group[rows], data.group[others])]
