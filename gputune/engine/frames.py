"""Every call to cuDF. Without cuDF, the GPU path holds the table as a CuPy matrix."""

from importlib.util import find_spec

import numpy as np

from gputune.arrays import Array
from gputune.engine.tables import DenseTable, Recoding, Table, recode_columns


class FrameTable:
    """A cuDF frame of float32 columns. Missing values stay NaN, so it needs no null masks."""

    def __init__(self, x: np.ndarray) -> None:
        import cudf

        columns = {str(i): cudf.Series(x[:, i].copy(), nan_as_null=False) for i in range(x.shape[1])}
        self.frame = cudf.DataFrame(columns, nan_as_null=False)

    def take(self, index: np.ndarray, recoding: Recoding) -> Array:
        import cupy

        rows = self.frame.take(index).to_cupy(dtype="float32", na_value=np.nan, copy=True)
        cupy.cuda.Device().synchronize()  # cuDF works on its own stream
        return recode_columns(
            cupy.ascontiguousarray(rows), recoding
        )  # XGBoost would copy it at each prediction


def upload(x: np.ndarray) -> Table:
    """The table on the current GPU."""
    import cupy

    table = FrameTable(x) if find_spec("cudf") else DenseTable(cupy.asarray(x))
    cupy.cuda.Device().synchronize()
    return table
