"""Loads and launches the CUDA kernels. Everything else about a GPU is plain CuPy."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from gputune.arrays import Array, module_of

THREADS = 128  # in every block
MOST_VERTICES = 64  # of a LOESS curve, which has about nine

_PACKAGE = Path(__file__).resolve().parents[1]


def holds(array: Array) -> bool:
    """Whether the array is on a GPU, so that a kernel and not its NumPy twin must read it."""
    return module_of(array) is not np


def source(file: str) -> str:
    """A kernel file's complete text. The folder is inside an installed package, and beside a checkout's."""
    installed = _PACKAGE / "kernels"
    folder = installed if (installed / "common.cuh").exists() else _PACKAGE.parent / "kernels"
    constants = f"#define THREADS {THREADS}\n#define MOST_VERTICES {MOST_VERTICES}\n"
    return constants + "".join((folder / name).read_text("utf-8") for name in ("common.cuh", f"{file}.cu"))


@cache
def kernel(file: str, name: str) -> Any:
    import cupy

    return cupy.RawKernel(source(file), name)


def launch(file: str, name: str, blocks: int, *arguments: Array | int | None) -> None:
    """Runs a kernel on the current stream. Whole numbers pass as 64 bits, and None as a null pointer."""
    xp = module_of(*arguments)
    packed = tuple(
        np.int64(a or 0) if a is None or isinstance(a, int) else xp.ascontiguousarray(a) for a in arguments
    )
    kernel(file, name)((blocks,), (THREADS,), packed)


def chunks(rows: int) -> int:
    """How many blocks share a sum. It depends on the rows alone, so the order of addition is fixed."""
    return min(1 + rows // (16 * THREADS), 512)


def finish(array: Array) -> None:
    """Waits for this thread's stream, so that other threads may read what it made."""
    xp = module_of(array)
    if xp is not np:
        xp.cuda.get_current_stream().synchronize()


def whole(weight: Array) -> Array:
    """Weights rescaled to whole numbers below 2**52 in all, whose sum is the same in any order."""
    return module_of(weight).rint(weight * (2.0**52 / weight.sum()))
