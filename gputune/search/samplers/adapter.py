"""What every library shares: how it sees the space, and what happens to repeated and failed trials."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import thread_time

import numpy as np

from gputune.search.dimensions import Choice, Dimension, Dimensions, Params, Range

DRAWS = 1000  # a space counts as used up when this many random points in a row have all been tried


class Library:
    """A search over a `coded` space, built from `(space, seed)`."""

    seconds_elsewhere = 0.0  # CPU time spent in another process

    def suggest(self) -> Params | None:
        """The point for the next trial, or None when the library finds none."""
        raise NotImplementedError

    def substitute(self, point: Params) -> None:
        """The latest trial runs this point instead of the suggested one."""

    def tell(self, number: int, loss: float | None) -> None:
        """None is a failure at a time when no trial has succeeded, so that there is no worst loss yet."""


class Random(Library):
    def __init__(self, space: Dimensions, seed: int) -> None:
        self._space = space
        self._generator = np.random.default_rng(seed)

    def suggest(self) -> Params:
        return {name: dimension.at(self._generator.random()) for name, dimension in self._space.items()}


def coded(dimensions: Dimensions) -> dict[str, Dimension]:
    """The space with each candidate replaced by its index: a whole number if ordered, else a category."""

    def code(choice: Choice) -> Dimension:
        count = len(choice.values)
        return Range(0, count - 1, whole=True) if choice.ordered else Choice(tuple(range(count)))

    return {name: code(d) if isinstance(d, Choice) else d for name, d in dimensions.items()}


def decoded(point: Params, dimensions: Dimensions) -> Params:
    return {n: d.values[point[n]] if isinstance(d, Choice) else point[n] for n, d in dimensions.items()}


def plain(point: Params, space: Dimensions) -> Params:
    """A library's numbers as Python's own, in the order of the coded space and inside it."""
    return {
        name: d.at(d.position(float(point[name]))) if isinstance(d, Range) else int(point[name])
        for name, d in space.items()
    }


class Timed:
    """A Sampler that counts the CPU seconds that it spends thinking."""

    seconds = 0.0

    def ask(self) -> Params:
        raise NotImplementedError

    def tell(self, number: int, loss: float | None) -> None:
        raise NotImplementedError

    @contextmanager
    def _thinking(self) -> Iterator[None]:
        start = thread_time()
        yield
        self.seconds += thread_time() - start


class Adapter(Timed):
    """A library as a Sampler.

    A fit always gives the same score, so a point that was asked before gives way to a random new one while
    any is left. A failed trial counts as the worst so far: a model that never hears of it goes back there.
    """

    def __init__(self, build: Callable[[], Library], dimensions: Dimensions, seed: int) -> None:
        self._build = build
        self._library: Library | None = None
        self._dimensions = dimensions
        self._space = coded(dimensions)
        self._spare = Random(self._space, seed + 1)
        self._seen: set[tuple[float, ...]] = set()
        self._used_up = False
        self._worst: float | None = None

    def ask(self) -> Params:
        library = self._library = self._library or self._build()
        before = library.seconds_elsewhere
        with self._thinking():
            point = self._spare.suggest() if self._used_up else self._new_point(library)
        self.seconds += library.seconds_elsewhere - before
        self._seen.add(tuple(point.values()))
        return decoded(point, self._dimensions)

    def tell(self, number: int, loss: float | None) -> None:
        if loss is None or not math.isfinite(loss):
            loss = self._worst
        elif self._worst is None or loss > self._worst:
            self._worst = loss
        if self._library and not self._used_up:
            with self._thinking():
                self._library.tell(number, loss)

    def _new_point(self, library: Library) -> Params:
        suggested = library.suggest()
        if suggested and tuple((point := plain(suggested, self._space)).values()) not in self._seen:
            return point
        for _ in range(DRAWS):
            point = self._spare.suggest()
            if tuple(point.values()) not in self._seen:
                library.substitute(point)
                return point
        self._used_up = True
        return point
