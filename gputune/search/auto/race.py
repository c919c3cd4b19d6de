"""Screens candidates cheaply, then scores the finalists in full.

Screening trains at a high learning rate, with few bins, on few folds and, on a large table, on a sample of
the rows. Only a finalist can win, and it is scored as it will be refitted, on every inner fold.
"""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from time import monotonic
from typing import TypeAlias, TypeVar

from gputune.search.auto.field import Field
from gputune.search.auto.priors import nearest
from gputune.search.dimensions import Params
from gputune.search.parameters import ROUNDS, complexity
from gputune.search.seam import Problem, Score, Stages, Trial
from gputune.search.selection import one_standard_error, select
from gputune.search.space import Space

T = TypeVar("T")
Step: TypeAlias = Generator[Sequence[Trial], list[Score], T]

RATE, BINS = "learning_rate", "max_bin"
TRIALS, MOST_TRIALS = 25, 300  # by default; and when a time limit is the only budget
OPENING, GENERATION = 8, 8
SCREENING_RATE, SCREENING_BINS, FINAL_BINS = 0.2, 64, 256
SCREENING_ROWS, SCREENING_EVENTS = 32_000, 800
SCORED_ROWS = 4000  # screening takes enough folds to score about this many rows
LOWEST_RATE, HIGHEST_RATE, FINAL_ROUNDS = 0.02, 0.4, 1000  # of a finalist, on a small table by default
STEPS, OUTLAST = 60, 2  # a screened fit ends at 60 / its rate, or later at twice the leader's rounds
SCREENING_SHARE = 0.45  # of the work


@dataclass(frozen=True)
class Phase:
    fits: int
    rows: int
    params: Params  # those that all its candidates share


class Race:
    def __init__(self, space: Space, problem: Problem, trials: int | None, seed: int, one_se: bool) -> None:
        self._space, self._problem, self._one_se = space, problem, one_se
        self._timed = trials is None and problem.clock is not None
        self._trials = MOST_TRIALS if self._timed else trials or TRIALS
        dimensions = dict(space.dimensions)
        # A learning rate can be traded for rounds only where the rounds are free.
        self._rates = None if space.values(ROUNDS) else dimensions.pop(RATE, None)
        self._bins = dimensions.pop(BINS, None)
        self._rows = self._screening_rows()
        self._growth = problem.rows / (self._rows or problem.rows)
        self._field = Field(dimensions, self._rows or problem.rows, self._growth, seed, bool(self._rates))
        self._screening: Params = {}
        if self._rates:
            self._screening[RATE] = nearest(self._rates, SCREENING_RATE)
        if self._bins:
            self._screening[BINS] = nearest(self._bins, SCREENING_BINS)
        self._finalists = max(self._trials // TRIALS, 1) if self._screening else 3
        self._screened = self._trials - (self._finalists if self._screening else 0)
        self._few = min(problem.folds, 3, math.ceil(SCORED_ROWS * max(problem.folds - 1, 1) / problem.rows))
        self._stage = self._numbered = 0
        self._began, self._work = monotonic(), 0.0

    def _screening_rows(self) -> int | None:
        rows = SCREENING_ROWS
        while rows * self._problem.rarest < SCREENING_EVENTS or 16 * rows < self._problem.rows:
            rows *= 2
        return rows if 1.5 * rows < self._problem.rows else None

    def outline(self) -> tuple[Phase, Phase]:
        """About what the screening and the finals will ask for."""
        rows, folds = self._problem.rows, self._problem.folds
        screened = self._screened * self._few + 4 * (min(folds, 2 * self._few + 1) - self._few)
        rate = {RATE: nearest(self._rates, self._final_rate(0, 1))} if self._rates else {}
        screening = Phase(screened if self._field.dimensions else 0, self._rows or rows, self._screening)
        return screening, Phase(self._finalists * folds, rows, rate)

    def stages(self) -> Stages:
        if not self._field.dimensions or self._trials < 3:
            self._field.opening(self._trials if self._field.dimensions else 1)
            yield from self._finals(list(range(len(self._field.candidates))))
            return
        yield from self._screen(self._screened)
        ranking = self._field.ranking()
        if not ranking:
            return
        if self._timed:
            yield from self._finals_until_time(ranking[0])
        else:
            variants = self._finalists - 1 if self._screening else 0
            leaders = ranking[: self._finalists - variants]
            yield from self._finals(list(dict.fromkeys(leaders + self._simplest(ranking))), variants)

    def _screen(self, count: int) -> Step[None]:
        field, problem, few = self._field, self._problem, self._few
        numbers = field.opening(min(OPENING, count))
        if problem.clock is not None:  # a first look shows how much the time allows
            yield from self._score(numbers[:3], few)
            if self._screening_is_over():
                return
        while numbers:
            yield from self._score(numbers, few, share=0.7 * len(numbers) / count)
            if self._screening_is_over():
                break
            if len(field.candidates) % (3 * GENERATION) == 0 and len(field.candidates) < count:
                yield from self._score(field.contenders(4), problem.folds)
            entered = len(field.candidates)
            numbers = field.neighbours(min(GENERATION, count - entered), first=entered <= OPENING)
        if not self._screening_is_over(grace=0.08):
            yield from self._score(field.contenders(4), min(problem.folds, 2 * few + 1), share=0.3)

    def _score(self, numbers: list[int], folds: int, share: float = 0) -> Step[None]:
        known = self._field.scores
        numbers = [n for n in numbers if n not in known or len(known[n].fold_losses) < folds]
        most = self._most_rounds()
        trials = [
            replace(known[n].trial, folds=folds)
            if n in known
            else Trial(n, self._params(n) | self._screening, folds, self._rows, rough=True, most_rounds=most)
            for n in numbers
        ]
        before = sum(known[n].seconds for n in numbers if n in known)
        known.update(zip(numbers, (yield from self._run(trials, share * SCREENING_SHARE)), strict=True))
        self._work -= before

    def _most_rounds(self) -> int | None:
        """A candidate that needs far more rounds than the leader is not worth the wait."""
        if not self._rates:
            return None
        leaders = [self._field.scores[n].rounds for n in self._field.ranking()[:1]]
        return max(round(STEPS / self._screening[RATE]), OUTLAST * max(leaders, default=0))

    def _run(self, trials: list[Trial], share: float = 0) -> Step[list[Score]]:
        if not trials:
            return []
        self._stage += 1
        scores = yield [replace(trial, stage=self._stage, share=share / len(trials)) for trial in trials]
        self._work += sum(score.seconds for score in scores)
        return scores

    def _params(self, number: int) -> Params:
        return self._space.fixed | self._field.candidates[number]

    def _next_number(self) -> int:
        self._numbered = max(self._numbered, len(self._field.candidates) if self._field.scores else 0) + 1
        return self._numbered - 1

    def _simplest(self, ranking: list[int]) -> list[int]:
        """For `--select one-se`: the two simplest that may be within a standard error of the leader."""
        if not self._one_se:
            return []
        scores, leader = self._field.scores, self._field.scores[ranking[0]]

        def gap(n: int) -> float:
            pairs = list(zip(scores[n].fold_losses, leader.fold_losses, strict=False))
            return sum(a - b for a, b in pairs) / len(pairs)

        near = [n for n in ranking if gap(n) <= one_standard_error(leader)]
        return sorted(near, key=lambda n: complexity(scores[n].params))[:2]

    def _finalist(self, number: int, finalists: int) -> Params:
        params = self._params(number) | ({BINS: nearest(self._bins, FINAL_BINS)} if self._bins else {})
        if self._rates:
            params[RATE] = nearest(self._rates, float(f"{self._final_rate(number, finalists):.2g}"))
        return params

    def _finals(self, numbers: list[int], variants: int = 0) -> Step[list[Score]]:
        """Screening favours shallow trees, so a larger budget also tries variants of the leader in full."""
        chosen = [self._finalist(n, len(numbers) + variants) for n in numbers]
        trials = [
            Trial(self._next_number() if self._screening else n, p)
            for n, p in zip(numbers, chosen, strict=True)
        ]
        if variants:
            moved = (self._field.moved(chosen[0], *move) for move in self._field.moves())
            trials += [
                Trial(self._next_number(), p) for p in [p for p in moved if p not in chosen][:variants]
            ]
        return (yield from self._run(trials, 1 - SCREENING_SHARE))

    def _finals_until_time(self, leader: int) -> Step[None]:
        """Moves one parameter of the best finalist at a time, and keeps enough time to halve its rate."""
        assert self._problem.clock is not None
        clock, began = self._problem.clock, monotonic()
        (best,) = yield from self._finals([leader])
        pace, tried = (monotonic() - began) / max(best.seconds, 1e-6), [best.trial.params]

        def attempt(params: Params, room: float) -> Step[None]:
            nonlocal best
            if params not in tried and clock() > room * pace * best.seconds:
                tried.append(params)
                (score,) = yield from self._run([Trial(self._next_number(), params)])
                best = select([best, score]) or best

        known = 0
        while known < len(tried):
            known = len(tried)
            for move in self._field.moves():
                yield from attempt(
                    self._field.moved(best.trial.params, *move), room=4.5 if self._rates else 1.5
                )
        for _ in range(2 if self._rates else 0):
            assert self._rates is not None
            params = best.trial.params
            yield from attempt(params | {RATE: nearest(self._rates, params[RATE] / 2)}, room=2.8)

    def _final_rate(self, number: int, finalists: int) -> float:
        """The rate at which a finalist takes about the rounds that are worth their time. Small steps gain
        less the more rows there are, and a larger budget buys smaller ones."""
        effort = 1 if self._timed else math.sqrt(self._trials / TRIALS)
        size = max(self._problem.rows / 10_000, 1)
        rate = LOWEST_RATE * size**0.4 / effort
        if (screened := self._field.scores.get(number)) is None:
            return rate
        steps = screened.rounds * self._screening[RATE] * self._growth**0.2
        rate = max(rate, steps / (FINAL_ROUNDS * size**-0.25 * effort))
        if self._problem.clock is not None:
            seconds = finalists * self._final_seconds(screened)
            rate = max(rate, self._screening[RATE] * seconds / max(0.7 * self._problem.clock(), 1e-3))
        return min(rate, HIGHEST_RATE)

    def _final_seconds(self, screened: Score) -> float:
        """What a finalist and its refit would take at the screening rate, at this search's pace so far."""
        pace = (monotonic() - self._began) / max(self._work, 1e-6)
        fit = screened.seconds / len(screened.fold_losses) * self._growth**1.2 * (2.2 if self._bins else 1.3)
        return (self._problem.folds + 3) * fit * pace

    def _screening_is_over(self, grace: float = 0) -> bool:
        """Under a time limit, screening ends sooner where the finals would otherwise be rushed."""
        if self._problem.clock is None:
            return False
        spent, left = monotonic() - self._began, self._problem.clock()
        leaders = [self._field.scores[n] for n in self._field.ranking()[:1]]
        rushed = any(self._final_seconds(s) * (4 if self._rates else 1) > left for s in leaders)
        return spent > ((0.12 if rushed else 0.22) + grace) * (spent + left)
