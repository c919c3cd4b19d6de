"""Every combination of the candidates."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from gputune.errors import InputError
from gputune.search.dimensions import Choice, Dimension, Dimensions, Params
from gputune.search.parameters import ROUNDS

MAX_GRID = 100_000


def grid_size(dimensions: Dimensions) -> int:
    size = math.prod(len(_candidates(name, d)) for name, d in dimensions.items())
    if size > MAX_GRID:
        raise InputError(f"The grid has {size:,} points, and the limit is {MAX_GRID:,}. Use --method random.")
    return size


def _candidates(name: str, dimension: Dimension) -> Sequence[Any]:
    if isinstance(dimension, Choice):
        return dimension.values
    if dimension.whole and not dimension.log:
        return range(int(dimension.low), int(dimension.high) + 1)
    raise InputError(f"A grid needs a list of candidates for {name}, not a range. Or use --method random.")


class Grid:
    """Round counts vary fastest, to share a fit. With `shuffle`, any first part is a fair sample."""

    seconds = 0.0

    def __init__(self, dimensions: Dimensions, seed: int, shuffle: bool) -> None:
        lists = {name: [{name: v} for v in _candidates(name, d)] for name, d in dimensions.items()}
        rounds = lists.pop(ROUNDS, [{}])
        points = list(product(*lists.values()))
        order = np.random.default_rng(seed).permutation(len(points)) if shuffle else range(len(points))
        self._points = ((*points[i], count) for i in order for count in rounds)

    def ask(self) -> Params:
        return {name: value for part in next(self._points) for name, value in part.items()}

    def tell(self, number: int, loss: float | None) -> None:
        """A grid does not learn."""
