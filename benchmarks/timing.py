"""Timing and printing, shared by the benchmarks."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")


def timed(work: Callable[..., T], *args: Any, **keywords: Any) -> tuple[float, T]:
    start = time.perf_counter()
    result = work(*args, **keywords)
    return time.perf_counter() - start, result


def fastest(runs: int, work: Callable[..., T], *args: Any, **keywords: Any) -> tuple[float, T]:
    return min((timed(work, *args, **keywords) for _ in range(runs)), key=lambda run: run[0])


def program_seconds(module: str, *words: Any) -> float:
    """The seconds of a whole process, so that imports count."""
    line = [sys.executable, "-m", module, *map(str, words)]
    return timed(subprocess.run, line, check=True, capture_output=True)[0]


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def cell_text(cell: Any) -> str:
    return format(cell, ".3g" if cell < 999 else ",.0f") if isinstance(cell, float) else str(cell)


def print_row(*cells: Any) -> None:
    """A line of a Markdown table, at once, so that a long benchmark shows how far it is."""
    print("|", " | ".join(map(cell_text, cells)), "|", flush=True)


def print_table(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print_header(*names)
    for row in rows:
        print_row(*row)
