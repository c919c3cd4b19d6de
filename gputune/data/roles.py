"""The columns that weigh and split the rows, and are never predictors."""

import numpy as np
import pyarrow as pa

from gputune.data.cells import Cells
from gputune.data.limits import MAX_SUBGROUPS, check_limit
from gputune.errors import InputError


def weights(cells: Cells) -> np.ndarray:
    values = cells.numbers("Weights must be numbers.").astype(np.float64)
    if (odd := ~((values >= 0) & (values < np.inf))).any():
        cells.refuse(odd, ", and --weight needs a finite number of at least 0 in every row.")
    if not values.any():
        raise InputError(f"The weights in {cells.name!r} are all zero.")
    return values


def groups(cells: Cells) -> np.ndarray:
    return _complete(cells, "--group").distinct[1]


def folds(cells: Cells) -> np.ndarray:
    return _complete(cells, "--folds").distinct[1]


def times(cells: Cells) -> np.ndarray:
    values = _complete(cells, "--time").values
    if values is None:
        cells.refuse(~cells.missing, ", and --time needs numbers, or dates such as 2024-01-31.")
    return np.unique(values, return_inverse=True)[1].astype(np.int64)


def subgroups(cells: Cells) -> pa.Array:
    values, codes = cells.distinct
    check_limit(len(values), MAX_SUBGROUPS, f"--subgroup {cells.name!r}", "levels", "Band its values first.")
    return pa.DictionaryArray.from_arrays(codes, pa.array(cells.levels(), pa.string()), mask=codes < 0)


def _complete(cells: Cells, flag: str) -> Cells:
    if cells.missing.any():
        cells.refuse(cells.missing, f", and {flag} needs one in every row. Fill it in, or remove the row.")
    return cells


READERS = {"weight": weights, "group": groups, "time": times, "folds": folds, "subgroup": subgroups}
