"""Every call to cuDF. Without cuDF, the GPU path holds the table as a CuPy matrix."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from gputune.arrays import Array
from gputune.engine.tables import DenseTable, Recoding, Table, recode_columns


class FrameTable:
    """A cuDF frame of float32 columns. Missing values stay NaN, so it needs no null masks."""

    def __init__(self, x: np.ndarray) -> None:
        import cudf
        import cupy

        columns = {str(i): cudf.Series(x[:, i].copy(), nan_as_null=False) for i in range(x.shape[1])}
        self.frame = cudf.DataFrame(columns, nan_as_null=False)
        cupy.cuda.Device().synchronize()

    def take(self, index: np.ndarray, recoding: Recoding) -> Array:
        import cupy

        rows = self.frame.take(index).to_cupy()  # one kernel; `na_value` would go column by column
        cupy.cuda.Device().synchronize()  # cuDF works on its own stream
        rows = cupy.ascontiguousarray(rows)  # prediction reads a row at a time
        return recode_columns(rows, recoding)


def matrix_table(x: np.ndarray) -> Table:
    import cupy

    table = DenseTable(cupy.asarray(x))
    cupy.cuda.get_current_stream().synchronize()
    return table


def table_maker() -> Callable[[np.ndarray], Table]:
    """What puts a table on the current GPU. This imports cuDF, where it is installed."""
    if find_spec("cudf") is None:
        return matrix_table
    import_module("cudf")
    return FrameTable
