"""A table as the engine takes it."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from gputune.data.matrix import each, row_blocks
from gputune.data.schema import Schema
from gputune.data.wording import counted, listed, quoted


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    x: np.ndarray  # float32 in C order: NaN is missing, categories are codes, dates are days since 1970
    y: np.ndarray  # float32: 0 or 1, the class index, or the value
    schema: Schema
    rows: np.ndarray  # each row's position in the source
    weight: np.ndarray | None = None
    group: np.ndarray | None = None  # codes from 0
    time: np.ndarray | None = None  # ranks from 0; equal times have equal ranks
    folds: np.ndarray | None = None  # codes from 0, in the order of the user's values
    subgroup: pa.Array | None = None  # a dictionary of strings, null where missing
    name: str = "table"
    notices: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that a fit can depend on."""
        digest = hashlib.sha256(json.dumps(self.schema.to_json()).encode())
        blocks = row_blocks(*self.x.shape)
        for part in each(lambda rows: hashlib.sha256(self.x[rows].data).digest(), blocks, self.x.size):
            digest.update(part)
        for vector in (self.y, self.weight, self.group, self.time, self.folds):
            digest.update(b"-" if vector is None else b"+" + vector.astype("<f8").tobytes())
        return digest.hexdigest()[:32]

    def describe(self) -> list[str]:
        """What was understood, a line each. The last lines are the notices."""
        kinds: Counter[str] = Counter(column.kind for column in self.schema.columns)
        plurals = {"number": "numbers", "category": "categories", "date": "dates"}
        mix = ", ".join(counted(kinds[kind], kind, plural) for kind, plural in plurals.items() if kinds[kind])
        size = counted(len(self.y), "row")
        if self.group is not None:
            size += f" in {counted(int(self.group.max()) + 1, 'group')}"
        return [
            f"{self.name}: {size}, {counted(self.x.shape[1], 'predictor')} ({mix})",
            f"Outcome {self.schema.target!r}: {self._outcome()}",
            f"Missing values: {self._missing()}",
            *self.notices,
        ]

    def _outcome(self) -> str:
        schema, y = self.schema, self.y
        if schema.task == "regression":
            return f"regression, mean {y.mean(dtype=np.float64):.4g}, from {y.min():.6g} to {y.max():.6g}"
        counts = np.bincount(y.astype(np.intp), minlength=len(schema.labels))
        if schema.task == "binary":
            return (
                f"{counted(counts[1], 'event')} ({counts[1] / len(y):.1%}); the event is "
                f"{quoted(schema.event)}, against {listed(schema.rest or schema.labels[:1])}"
            )
        sizes = [f"{quoted(label)} {count:,}" for label, count in zip(schema.labels, counts, strict=True)]
        return f"{len(sizes)} classes ({', '.join(sizes[:12])}{', …' * (len(sizes) > 12)})"

    def _missing(self) -> str:
        def count(rows: slice) -> np.ndarray:
            absent = np.isnan(self.x[rows])
            return absent.sum(axis=0) if absent.any() else np.zeros(self.x.shape[1], np.int64)

        counts = np.sum(each(count, row_blocks(*self.x.shape), self.x.size), axis=0)
        if not counts.any():
            return "none"
        share = counts.sum() / self.x.size
        return (
            f"{counts.sum():,} ({share:.1%} of cells) in {counted(np.count_nonzero(counts), 'column')}, most "
            f"in {self.schema.columns[counts.argmax()].name!r} ({counts.max() / len(self.y):.1%})"
        )
