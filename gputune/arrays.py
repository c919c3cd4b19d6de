"""Array logic is written once, over the array's own module: NumPy on the host, CuPy on a GPU."""

import sys
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any  # a NumPy or CuPy array


def module_of(*arrays: object) -> Any:
    """CuPy when any of the arrays is on a GPU, else NumPy. Never imports CuPy."""
    cupy = sys.modules.get("cupy")
    return cupy if cupy is not None and any(isinstance(a, cupy.ndarray) for a in arrays) else np


def to_host(array: Array) -> np.ndarray:
    return np.asarray(array) if module_of(array) is np else array.get()
