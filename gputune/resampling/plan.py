"""The values that a plan is made of. Sets of rows are named by their content, so equal sets share fits."""

import hashlib
from dataclasses import dataclass

import numpy as np


class RowSets:
    """Sets of row numbers, kept as one bit a row unless a row repeats."""

    def __init__(self, rows: int) -> None:
        self.rows = rows
        self._stored: dict[str, np.ndarray] = {}
        self._sizes: dict[str, int] = {}

    def add(self, index: np.ndarray) -> str:
        mask = np.zeros(self.rows, bool)
        mask[index] = True
        repeats = np.count_nonzero(mask) < len(index)
        stored = np.sort(index).astype(np.int64) if repeats else np.packbits(mask)
        key = hashlib.sha256(stored.data).hexdigest()[:16]
        self._stored[key], self._sizes[key] = stored, len(index)
        return key

    def __getitem__(self, key: str) -> np.ndarray:
        """The row numbers, in rising order."""
        stored = self._stored[key]
        return np.flatnonzero(np.unpackbits(stored).view(bool)) if stored.dtype == np.uint8 else stored

    def size(self, key: str) -> int:
        return self._sizes[key]

    def sample(self, key: str, most: int | None, seed: int) -> np.ndarray:
        """At most so many rows of a set. The draw looks at nothing but their number and the seed."""
        index = self[key]
        if most is None or most >= len(index):
            return index
        return index[np.sort(np.random.default_rng(seed).permutation(len(index))[:most])]


@dataclass(frozen=True)
class Split:
    train: str
    test: str


@dataclass(frozen=True)
class Outer:
    """One outer split, and the inner splits that tune its model."""

    repeat: int
    fold: int
    split: Split
    inner: tuple[Split, ...]


@dataclass(frozen=True)
class Plan:
    sets: RowSets
    outer: tuple[Outer, ...]
    inner: tuple[Split, ...]  # the splits that tune the final model
    final: str  # the rows that it is trained on
    description: str

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr((self.outer, self.inner, self.final)).encode()).hexdigest()[:16]

    @property
    def test_share(self) -> float:
        """Test rows for each training row, where several outer splits overlap. Else 0."""
        if len(self.outer) < 2:
            return 0.0
        test = sum(self.sets.size(o.split.test) for o in self.outer)
        return test / sum(self.sets.size(o.split.train) for o in self.outer)
