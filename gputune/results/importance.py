"""Total-gain importance, and how well several models agree on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

import numpy as np
import pandas as pd

TOP = 10


@dataclass(frozen=True)
class Stability:
    """Means over all pairs of models."""

    rank_agreement: float | None  # Spearman's correlation of their importances
    top: int
    top_overlap: float  # the share of the `top` most important columns that both have


def shares(gain: Sequence[float], names: Sequence[str]) -> dict[str, float]:
    """Each column's share of the total gain, largest first."""
    total = sum(gain) or 1
    return dict(
        sorted(((name, g / total) for name, g in zip(names, gain, strict=True)), key=lambda item: -item[1])
    )


def stability(models: Sequence[Mapping[str, float]]) -> Stability | None:
    if len(models) < 2:
        return None
    top = max(1, min(TOP, len(models[0]) // 2))  # with few columns, a top ten would always agree
    leaders = [set(list(model)[:top]) for model in models]
    overlap = fmean(len(a & b) / top for a, b in combinations(leaders, 2))
    pairs = pd.DataFrame(list(models)).T.corr("spearman").to_numpy()[np.triu_indices(len(models), 1)]
    pairs = pairs[~np.isnan(pairs)]
    return Stability(float(pairs.mean()) if len(pairs) else None, top, overlap)
