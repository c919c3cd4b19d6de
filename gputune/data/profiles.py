"""Summaries of the predictors for the report. They are unweighted, and show no value that few rows hold."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gputune.data.dataset import Dataset
from gputune.data.matrix import each, row_blocks

SMALLEST_CELL = 10  # rows
_MOST_LEVELS = 12


def profile(dataset: Dataset) -> list[dict[str, Any]]:
    """For each predictor: `name`, `kind` and the `missing` share; then `mean` and `sd` (dates in days since
    1970), or `n_levels`, the commonest `levels` as {level, share}, and the share of all `other` ones."""
    summary, entries = _summarise(dataset), []
    for i, column in enumerate(dataset.schema.columns):
        entry: dict[str, Any] = {"name": column.name, "kind": column.kind, "missing": summary.missing(i)}
        if column.kind == "category":
            counts = summary.counts[i]
            shown, filled = _shown(counts), max(int(counts.sum()), 1)
            entry["n_levels"] = len(column.levels)
            entry["levels"] = [{"level": column.levels[k], "share": int(counts[k]) / filled} for k in shown]
            entry["other"] = int(counts.sum() - counts[shown].sum()) / filled
        else:
            entry["mean"], entry["sd"] = summary.moments(i)
        entries.append(entry)
    return entries


def case_mix(dataset: Dataset, external: Dataset) -> list[dict[str, Any]]:
    """For each predictor: `name`, `kind`, `mean`, `external_mean`, `missing`, `external_missing` and the
    standardised `difference`. For a category the means are the shares of its commonest `level`."""
    ours, theirs, entries = _summarise(dataset), _summarise(external), []
    for i, column in enumerate(dataset.schema.columns):
        shown = _shown(ours.counts[i]) if column.kind == "category" else None
        level = int(shown[0]) if shown is not None and len(shown) else None
        (mean, sd), (other, other_sd) = ours.moments(i, level), theirs.moments(i, level)
        difference = None
        if mean is not None and sd is not None and other is not None and other_sd is not None:
            spread = ((sd**2 + other_sd**2) / 2) ** 0.5
            difference = (other - mean) / spread if spread else 0.0 if other == mean else None
        entries.append(
            {
                "name": column.name,
                "kind": column.kind,
                "level": None if level is None else column.levels[level],
                "mean": mean,
                "external_mean": other,
                "missing": ours.missing(i),
                "external_missing": theirs.missing(i),
                "difference": difference,
            }
        )
    return entries


@dataclass(frozen=True)
class _Summary:
    n_rows: int
    filled: np.ndarray
    mean: np.ndarray
    squares: np.ndarray  # about the mean
    counts: dict[int, np.ndarray]  # of each level, for categories

    def missing(self, i: int) -> float:
        return float(1 - self.filled[i] / self.n_rows)

    def moments(self, i: int, level: int | None = None) -> tuple[float | None, float | None]:
        """The mean and standard deviation of a column, or of the indicator of one of its levels."""
        if self.filled[i] < SMALLEST_CELL or (i in self.counts and level is None):
            return None, None
        if level is None:
            return float(self.mean[i]), float(self.squares[i] / (self.filled[i] - 1)) ** 0.5
        share = float(self.counts[i][level] / self.filled[i])
        return share, (share * (1 - share)) ** 0.5


def _summarise(dataset: Dataset) -> _Summary:
    x = dataset.x

    def moments(rows: slice) -> np.ndarray:
        block = x[rows].astype(np.float64)
        absent = np.isnan(block)
        filled = len(block) - (absent.sum(axis=0) if absent.any() else np.zeros(x.shape[1]))
        block[absent] = 0
        mean = block.sum(axis=0) / np.maximum(filled, 1)
        block -= mean
        block[absent] = 0
        return np.array([filled, mean, np.einsum("ij,ij->j", block, block)])

    filled, means, squares = np.stack(each(moments, row_blocks(*x.shape), x.size), axis=1)
    mean = (filled * means).sum(axis=0) / np.maximum(filled.sum(axis=0), 1)
    counts = {
        i: np.bincount(x[~np.isnan(x[:, i]), i].astype(np.intp), minlength=len(column.levels))
        for i, column in enumerate(dataset.schema.columns)
        if column.kind == "category"
    }
    return _Summary(
        len(x), filled.sum(axis=0), mean, (squares + filled * (means - mean) ** 2).sum(axis=0), counts
    )


def _shown(counts: np.ndarray) -> np.ndarray:
    """The commonest levels. A pool of the others that would be tiny takes in the last of them too."""
    shown = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    shown = shown[counts[shown] >= SMALLEST_CELL]
    return shown[:-1] if len(shown) > 1 and 0 < counts.sum() - counts[shown].sum() < SMALLEST_CELL else shown
