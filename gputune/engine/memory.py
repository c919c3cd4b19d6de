"""What a table and its fits take on a GPU. A `Station` recovers where these estimates are too low."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gputune.data import Schema
from gputune.engine.backends import GPU_HISTOGRAM_NODES

MOST_FITS = 4  # at once on one GPU
USABLE = 0.9  # of the free memory; the rest is for loaded kernels and fragmentation
RAW_CELL, BINNED_CELL = 4, 2
ROW = 48  # a label, a weight, a margin, gradients and positions, for each output of a booster
NODE_COLUMN = 256 * 16  # a column's histogram in one node


@dataclass(frozen=True)
class Footprint:
    rows: int
    columns: int
    outputs: int = 1

    @classmethod
    def of(cls, x: np.ndarray, schema: Schema) -> Self:
        return cls(len(x), x.shape[1], len(schema.labels) if schema.task == "multiclass" else 1)

    @property
    def table(self) -> int:
        return self.rows * self.columns * RAW_CELL

    @property
    def least(self) -> int:
        """The table and one shallow fit, whose rows are gathered and then binned."""
        return self.table + self.rows * (self.columns * (RAW_CELL + BINNED_CELL) + ROW * self.outputs)

    def share(self, free: int, asked: int | None) -> tuple[int, int]:
        """How many fits run at once in so many free bytes, and the bytes left to cache matrices."""
        room = int(USABLE * free) - self.table
        deep_fit = self.least - self.table + GPU_HISTOGRAM_NODES * NODE_COLUMN * self.columns
        fits = max(1, min(asked or MOST_FITS, room // deep_fit))
        return fits, max(0, room - fits * deep_fit)

    def shortfall(self, memory: int) -> str:
        """Why a GPU with so many bytes cannot take the table. Empty when it can."""
        if self.least <= memory:
            return ""
        return (
            f"{self.rows:,} rows of {self.columns:,} columns need about {gib(self.least)} on a GPU, "
            f"{gib(self.table)} of it for the table, and the GPU has {gib(memory)}"
        )


def gib(size: int) -> str:
    return f"{size / 2**30:,.1f} GiB"
