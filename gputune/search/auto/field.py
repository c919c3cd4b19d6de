"""The candidates of a race, how they stand, and where to look next."""

import math

import numpy as np

from gputune.search.auto.priors import REACH, SWITCH_REACH, USUAL_REACH, cost, gain_from_slowing, starts
from gputune.search.auto.surrogate import Surrogate
from gputune.search.dimensions import Choice, Dimensions, Params
from gputune.search.seam import Score

THRIFT = 0.002  # a candidate that costs e times as much must have this much less loss, relatively
DAMPING = 0.02  # relative losses beyond this are damped, so that a poor region does not bend the surface
MOST_SCORES = 240  # the surrogate sees this many fold scores, those of the best candidates
DRAWS, STEP, DARING = 300, 0.22, 0.7
MOVE = 0.3  # of a parameter's reach


class Field:
    def __init__(self, dimensions: Dimensions, rows: int, growth: float, seed: int, slowed: bool) -> None:
        """The finalists will have `growth` times these rows and, if `slowed`, a lower learning rate."""
        # A sample flatters shallow candidates that take many rounds, so there their cost counts for more.
        self._slowed, self._thrift = slowed, THRIFT * (1 + math.log(growth))
        self.dimensions, self._rows, self._rng = dimensions, rows, np.random.default_rng(seed)
        self.candidates: list[Params] = []
        self.scores: dict[int, Score] = {}
        self._reach = np.array([
            SWITCH_REACH if isinstance(d, Choice) and len(d.values) == 2 else REACH.get(name, USUAL_REACH)
            for name, d in dimensions.items()
        ])  # fmt: skip

    def enter(self, candidates: list[Params]) -> list[int]:
        """The numbers of those that are new."""
        first = len(self.candidates)
        for candidate in candidates:
            if candidate not in self.candidates:
                self.candidates.append(candidate)
        return list(range(first, len(self.candidates)))

    def opening(self, count: int) -> list[int]:
        """The strong starts, and random candidates where the space makes some of them equal."""
        numbers = self.enter(starts(self.dimensions)[:count])
        return numbers + self.enter(
            self._unseen(self._rng.random((DRAWS, len(self._reach))))[: count - len(numbers)]
        )

    def neighbours(self, count: int, first: bool) -> list[int]:
        """New candidates, mostly near the leaders, where the surrogate has hope."""
        leaders = self.ranking()[:3]
        draws = self._rng.random((DRAWS, len(self._reach)))
        if leaders:
            positions = self._positions([self.candidates[n] for n in leaders])
            near = positions[self._rng.integers(len(leaders), size=DRAWS)]
            steps = STEP * self._reach * self._rng.normal(size=near.shape)
            near += steps * (self._rng.random(near.shape) < 0.6)
            draws = np.vstack([near.clip(0, 1), draws[: DRAWS // 10]])
        pool = self._unseen(draws)
        if not pool or not leaders:
            return self.enter(pool[:count])
        points = self._points(pool)
        regions = [np.ones(len(pool), bool)] * count
        if first:  # the surrogate knows too little yet to put every pick near one leader
            centres = self._points([self.candidates[n] for n in leaders])
            nearest = np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
            regions = [nearest == k for k in range(len(leaders))] * 2 + regions
        return self.enter([pool[i] for i in self._surrogate().promising(points, regions[:count], DARING)])

    def ranking(self) -> list[int]:
        """The candidates that have a loss, the most promising first."""
        scored = [n for n, score in self.scores.items() if score.fold_losses]
        if len(scored) < 2:
            return scored
        means = self._surrogate().mean(self._points([self.candidates[n] for n in scored]))
        return [scored[i] for i in np.argsort(means.round(12), kind="stable")]

    def contenders(self, count: int) -> list[int]:
        """The leaders, but no more than two of one depth: near twins would teach little about each other."""
        by_depth: dict[object, list[int]] = {}
        ranking = self.ranking()
        for n in ranking:
            by_depth.setdefault(self.candidates[n].get("max_depth"), []).append(n)
        twins = {n for alike in by_depth.values() for n in alike[2:]}
        return sorted(ranking, key=lambda n: n in twins)[:count]

    def moves(self) -> list[tuple[str, int]]:
        """A step each way along each parameter: the most telling parameters first, and upwards first."""
        names = sorted(self.dimensions, key=lambda name: REACH.get(name, USUAL_REACH))
        return [(name, way) for name in names for way in (1, -1)]

    def moved(self, params: Params, name: str, way: int) -> Params:
        dimension = self.dimensions[name]
        step = 1 / len(dimension.values) if isinstance(dimension, Choice) else 0
        step = max(step, MOVE * REACH.get(name, USUAL_REACH))
        return params | {name: dimension.at(dimension.position(params[name]) + way * step)}

    def _surrogate(self) -> Surrogate:
        usable = {n: score for n, score in self.scores.items() if score.fold_losses}
        folds = max(len(score.fold_losses) for score in usable.values())
        best = [
            min(s.fold_losses[f] for s in usable.values() if len(s.fold_losses) > f) for f in range(folds)
        ]
        # Where more is better, as with AUC, the gap to a perfect score sets the scale.
        size = max(abs(float(np.mean(best))) if best[0] >= 0 else 1 + float(np.mean(best)), 1e-9)
        # A fold's level is how much more loss it gives than fold 0, for the candidates that reached it.
        level = [
            float(
                np.mean(
                    [s.fold_losses[f] - s.fold_losses[0] for s in usable.values() if len(s.fold_losses) > f]
                )
            )
            for f in range(folds)
        ]
        seen = []
        for n, score in usable.items():
            price = self._thrift * math.log(cost(score.params, self._rows))
            price -= self._slowed * gain_from_slowing(score.params)
            for f, loss in enumerate(score.fold_losses):
                damped = DAMPING * math.asinh((loss - level[f] - best[0]) / size / DAMPING)
                seen.append((damped + price, f, n))
        if len(seen) > MOST_SCORES:
            first = {n: y for y, f, n in seen if f == 0}
            seen.sort(key=lambda entry: (-len(usable[entry[2]].fold_losses), first[entry[2]]))
            del seen[MOST_SCORES:]
        losses, fold, numbers = zip(*seen, strict=True)
        return Surrogate(
            self._points([self.candidates[n] for n in numbers]), np.array(fold), np.array(losses)
        )

    def _positions(self, candidates: list[Params]) -> np.ndarray:
        return np.array([[d.position(c[name]) for name, d in self.dimensions.items()] for c in candidates])

    def _points(self, candidates: list[Params]) -> np.ndarray:
        return self._positions(candidates) / self._reach

    def _unseen(self, draws: np.ndarray) -> list[Params]:
        found = (
            {name: d.at(u) for (name, d), u in zip(self.dimensions.items(), draw, strict=True)}
            for draw in draws
        )
        known = {repr(candidate) for candidate in self.candidates}
        return [c for key, c in {repr(c): c for c in found}.items() if key not in known]
