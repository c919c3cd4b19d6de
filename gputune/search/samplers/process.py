"""Slow methods think in a child process, since a thread that holds the GIL stalls the training threads."""

import itertools
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeAlias

from gputune.errors import RunError
from gputune.search.dimensions import Dimensions, Params
from gputune.search.samplers.adapter import Library

Call: TypeAlias = tuple[str, tuple[Any, ...]]  # "open" or a method of Library, and its arguments

THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class ThinkingProcess:
    """The child that hosts every search of one method. Any thread may call it; it answers one at a time."""

    def __init__(self, method: str) -> None:
        self._method = method
        self._lock = threading.Lock()
        self.keys = itertools.count()
        paths = [*map(os.path.abspath, sys.path), str(Path(__file__).parents[3])]
        environment = {
            **os.environ,
            **dict.fromkeys(THREAD_LIMITS, "1"),
            "PYTHONPATH": os.pathsep.join(paths),
            "PYTHONHASHSEED": "0",  # SMAC and ATPE iterate over sets of strings
            "CUDA_VISIBLE_DEVICES": "",
        }
        self._child: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.thinker", method],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the parent
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._child.kill()  # which also wakes a thread that waits for an answer
        self._child.wait()
        with self._lock, suppress(BrokenPipeError):
            self._child.stdout.close()
            self._child.stdin.close()

    def run(self, key: int, calls: list[Call]) -> tuple[Any, float]:
        """Make calls on one search. Gives the result of the last, and the CPU seconds of all."""
        with self._lock:
            try:
                pickle.dump((key, calls), self._child.stdin)
                self._child.stdin.flush()
                answer = pickle.load(self._child.stdout)
            except (OSError, EOFError, ValueError, pickle.UnpicklingError):
                raise RunError(
                    f"The process in which {self._method} thinks ended with status {self._child.wait()}. "
                    "If memory ran out, free some; the same command resumes the run."
                ) from None
        if isinstance(answer, str):
            raise RunError(f"The method {self._method} failed: {answer}")
        return answer


class RemoteLibrary(Library):
    """A search in the child. Only `suggest` waits for it: the other calls travel with the next one."""

    def __init__(self, process: ThinkingProcess, space: Dimensions, seed: int) -> None:
        self._process = process
        self._key = next(process.keys)
        self._calls: list[Call] = [("open", (space, seed))]

    def suggest(self) -> Params | None:
        calls, self._calls = self._calls, []
        point, seconds = self._process.run(self._key, [*calls, ("suggest", ())])
        self.seconds_elsewhere += seconds
        return point

    def substitute(self, point: Params) -> None:
        self._calls.append(("substitute", (point,)))

    def tell(self, number: int, loss: float | None) -> None:
        self._calls.append(("tell", (number, loss)))
