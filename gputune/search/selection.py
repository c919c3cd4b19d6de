"""Choosing the winner of a search, and looking beyond a range whose edge wins."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from gputune.search.dimensions import Choice, Dimension, Params, Range
from gputune.search.parameters import NUMBERS, complexity
from gputune.search.seam import Score, Stages, Trial
from gputune.search.space import Space

EDGE = 0.02  # the share of a range, at either end, that counts as its edge
WIDENINGS = 3
# No finding at these values: a stump, or a penalty too small to act.
NOTHING_BELOW = {"max_depth": 1, "reg_alpha": 1e-3, "reg_lambda": 1e-2, "gamma": 1e-3}
SWITCHES = ("max_cat_to_onehot", "max_bin")  # these choose a mode, so an end is no finding


def loss_of(score: Score) -> float:
    return math.inf if score.loss is None else score.loss


def select(scores: Iterable[Score], rule: str = "best") -> Score | None:
    """The winner among the trials scored in full or, short of any, most fully. Ties go to the first."""
    usable = [s for s in scores if s.loss is not None]
    if not usable:
        return None
    fullest = max(map(_evidence, usable))
    usable = [s for s in usable if _evidence(s) == fullest]
    best = min(usable, key=loss_of)
    if rule == "best":
        return best
    within = loss_of(best) + one_standard_error(best)
    return min((s for s in usable if loss_of(s) <= within), key=lambda s: (complexity(s.params), s.loss))


def one_standard_error(score: Score) -> float:
    folds = score.fold_losses
    return statistics.stdev(folds) / math.sqrt(len(folds)) if len(folds) > 1 else 0


def _evidence(score: Score) -> tuple[bool, bool, float, int]:
    return score.complete, bool(score.fold_losses), score.trial.rows or math.inf, len(score.fold_losses)


@dataclass(frozen=True)
class Edge:
    name: str
    value: float
    upper: bool

    def __str__(self) -> str:
        end, way = ("upper", "higher") if self.upper else ("lower", "lower")
        return (
            f"{self.name} = {self.value:g} is at the {end} edge of its range, and a {way} value may do better"
        )


def edges(params: Params, dimensions: dict[str, Dimension]) -> list[Edge]:
    """The parameters that lie at an end of their range, where that end is not the parameter's own limit."""
    found = []
    for name, dimension in dimensions.items():
        if name not in NUMBERS or name in SWITCHES or name not in params:
            continue
        span, value = _span(dimension), params[name]
        low, high = _limits(name)
        margin = 0 if isinstance(dimension, Choice) else EDGE
        if span.high < high and (value >= span.high or span.position(value) > 1 - margin):
            found.append(Edge(name, value, upper=True))
        elif span.low > low and (value <= span.low or span.position(value) < margin):
            found.append(Edge(name, value, upper=False))
    return found


def _limits(name: str) -> tuple[float, float]:
    return NOTHING_BELOW.get(name, NUMBERS[name].low), NUMBERS[name].high


def _span(dimension: Dimension) -> Range:
    if isinstance(dimension, Range):
        return dimension
    low, high = dimension.values[0], dimension.values[-1]
    return Range(low, high, log=0 < 5 * low <= high, whole=isinstance(low + high, int))


class Extension:
    """Widens each range whose edge wins by half its width, and tries the new part around the leader."""

    def __init__(self, space: Space) -> None:
        self.dimensions = dict(space.dimensions)

    def stages(self, scores: list[Score]) -> Stages:
        number = max(s.trial.number for s in scores) + 1
        for _ in range(WIDENINGS):
            leader = select(scores)
            if leader is None:
                return
            params = leader.trial.params
            found = edges(params, self.dimensions)
            points = [params | {edge.name: value} for edge in found for value in self._widen(edge)]
            if not points:
                return
            stage = leader.trial.stage
            scores = scores + (yield [Trial(number + i, p, stage=stage) for i, p in enumerate(points)])
            number += len(points)

    def _widen(self, edge: Edge) -> list[float]:
        span = _span(self.dimensions[edge.name])
        whole = NUMBERS[edge.name].whole
        low, high = _limits(edge.name)
        end = span.high if edge.upper else span.low
        values = []
        for step in (1 / 6, 1 / 3, 1 / 2) if edge.upper else (-1 / 6, -1 / 3, -1 / 2):
            value = end * (span.high / span.low) ** step if span.log else end + (span.high - span.low) * step
            if value <= 0 < span.low and not whole:  # a share or a rate only approaches zero
                value = end * (1 + step)
            value = (math.ceil if edge.upper else math.floor)(value) if whole else float(f"{value:.6g}")
            values.append(min(max(value, low), high))
        self.dimensions[edge.name] = Range(min(span.low, *values), max(span.high, *values), span.log, whole)
        return sorted(set(values))
