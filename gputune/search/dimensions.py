"""The two kinds of dimension in a search space. Both map to and from the unit interval."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

Params: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Choice:
    """Two or more candidates. Numbers are held in rising order."""

    values: tuple[Any, ...]

    @property
    def ordered(self) -> bool:
        return all(isinstance(v, int | float) and not isinstance(v, bool) for v in self.values)

    def at(self, position: float) -> Any:
        return self.values[min(max(int(position * len(self.values)), 0), len(self.values) - 1)]

    def position(self, value: Any) -> float:
        """Where the value lies; for a number that is no candidate, where the nearest one does."""
        if self.ordered:
            value = min(self.values, key=lambda v: abs(v - value))
        return (self.values.index(value) + 0.5) / len(self.values) if value in self.values else 0.5

    def __contains__(self, value: Any) -> bool:
        return value in self.values


@dataclass(frozen=True)
class Range:
    """The numbers from low to high, both included."""

    low: float
    high: float
    log: bool = False
    whole: bool = False

    def _scaled(self, value: float) -> float:
        return math.log(max(value, 1e-300)) if self.log else value

    def _ends(self) -> tuple[float, float]:
        margin = 0.5 if self.whole else 0  # so that the end values are drawn as often as the others
        return self._scaled(self.low - margin), self._scaled(self.high + margin)

    def at(self, position: float) -> Any:
        start, end = self._ends()
        value = start + float(position) * (end - start)
        value = math.exp(value) if self.log else value
        if self.whole:
            return int(min(max(round(value), self.low), self.high))
        return float(min(max(float(f"{value:.6g}"), self.low), self.high))

    def position(self, value: float) -> float:
        start, end = self._ends()
        return min(max((self._scaled(value) - start) / (end - start), 0.0), 1.0)

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high and (not self.whole or isinstance(value, int))


Dimension: TypeAlias = Choice | Range
Dimensions: TypeAlias = Mapping[str, Dimension]
