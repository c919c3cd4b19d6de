"""What is known before any fit: candidates that suit many tables, and what a candidate costs."""

from typing import Any

from gputune.search.dimensions import Dimension, Dimensions, Params, Range
from gputune.search.parameters import DEFAULT_DEPTH, ROUNDS
from gputune.search.space import ONE_HOT, Space

_NAMES = (
    "max_depth", "min_child_weight", "subsample", "colsample_bytree", "reg_lambda", "reg_alpha",
    "max_cat_to_onehot",
)  # fmt: skip
# From few, weak interactions among many noisy columns to a smooth function of a few; the most trusted first.
_STARTS = (
    (4, 2.0, 0.7, 0.5, 3.0, 0.05, ONE_HOT),
    (7, 1.0, 0.7, 0.8, 1.0, 0.05, ONE_HOT),
    (2, 1.0, 0.7, 0.4, 3.0, 0.05, ONE_HOT),
    (4, 0.5, 0.9, 0.9, 0.3, 0.01, 4),
    (6, 8.0, 0.7, 0.35, 20.0, 1.0, ONE_HOT),
    (3, 8.0, 0.6, 0.7, 20.0, 0.5, 4),
    (6, 0.5, 0.9, 0.35, 1.0, 0.3, 4),
    (9, 4.0, 0.7, 0.6, 5.0, 0.3, 4),
)
_ALSO: Params = {"learning_rate": 0.05, ROUNDS: 400, "gamma": 0.01, "scale_pos_weight": 1, "max_bin": 256}
SLOWING, SAMPLING = 0.4, 0.003  # in `gain_from_slowing`
# How far, as a share of its built-in range, a parameter moves before the loss is much changed.
REACH = {
    "max_depth": 0.45,
    "colsample_bytree": 0.9,
    "min_child_weight": 0.7,
    "learning_rate": 0.4,
    ROUNDS: 0.6,
}
USUAL_REACH = 1.0
SWITCH_REACH = 2.0


def nearest(dimension: Dimension, value: Any) -> Any:
    """The value itself where the dimension holds it, else the nearest that it does."""
    if isinstance(dimension, Range) and isinstance(value, int | float):
        inside = min(max(value, dimension.low), dimension.high)
        return round(inside) if dimension.whole else float(inside)
    return dimension.at(dimension.position(value))


def starts(dimensions: Dimensions) -> list[Params]:
    """Strong candidates, moved into the space. A parameter with no known good value starts in its middle."""
    known: list[Params] = [_ALSO | dict(zip(_NAMES, values, strict=True)) for values in _STARTS]
    return [
        {name: nearest(d, k[name]) if name in k else d.at(0.499) for name, d in dimensions.items()}
        for k in known
    ]


def first_guess(space: Space) -> Params:
    return space.fixed | starts(space.dimensions)[0]


def cost(params: Params, rows: int) -> float:
    """Work in proportion to a fit's time: each level passes over the rows, and each node over the bins."""
    depth = params.get("max_depth", DEFAULT_DEPTH) or 12
    nodes = min(2**depth, rows / (10 + 10 * params.get("min_child_weight", 1)))
    searched = params.get("max_bin", 256) * params.get("colsample_bytree", 1)
    return params[ROUNDS] * params.get("num_parallel_tree", 1) * (rows * (2 + depth) + 8 * nodes * searched)


def gain_from_slowing(params: Params) -> float:
    """The share of its loss that a candidate should shed at a low learning rate. One that needed few rounds
    took coarse steps and gains most, and the noise of row sampling averages out."""
    sampling = min(4 * (1 - params.get("subsample", 1)), 1)
    return SLOWING * (0.6 + 0.6 * sampling) / max(params[ROUNDS], 35) + SAMPLING * sampling
