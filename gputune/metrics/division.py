"""Division that gives NaN, and no warning, where there is nothing to divide by."""

import numpy as np

from gputune.arrays import Array, module_of


def ratio(top: Array, bottom: Array) -> Array:
    return top / module_of(top, bottom).where(bottom > 0, bottom, np.nan)


def mean_of_defined(values: Array, axis: int = -1) -> Array:
    xp = module_of(values)
    return ratio(xp.nansum(values, axis=axis), (~xp.isnan(values)).sum(axis=axis))
