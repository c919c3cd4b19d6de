"""Drives one search on one set of inner splits, to its winner."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from gputune.engine.curves import rounds_to_reach, score_of
from gputune.engine.fit import Fit, Read, Reading
from gputune.engine.scheduler import Scheduler
from gputune.errors import InputError
from gputune.options import Options
from gputune.resampling import Split
from gputune.search.auto import first_guess
from gputune.search.parameters import ROUNDS
from gputune.search.seam import Score, Search, Staged, Trial
from gputune.search.selection import Edge, Extension, edges, select
from gputune.search.space import Space


@dataclass(frozen=True)
class Tuned:
    scores: tuple[Score, ...]  # the fullest score of each trial
    winner: Score
    edges: tuple[Edge, ...]
    requested: int  # the fits of its trials, counted as if none were shared
    thinking: float


class Tuning:
    """The search is told in the order it asked, and asks again only as each answer frees a place in flight.
    So what it proposes cannot depend on the order in which fits end."""

    def __init__(
        self, scheduler: Scheduler, search: Search, space: Space, splits: Sequence[Split], options: Options,
        delay: float, then: Callable[[Tuned], None],
    ) -> None:  # fmt: skip
        self.scores: dict[int, Score] = {}
        self.leader: Score | None = None
        self.progress, self.ended = 0.0, False
        self._scheduler, self._search, self._space, self._splits = scheduler, search, space, splits
        self._options, self._delay, self._then = options, delay, then
        self._first, self._extension = search, Extension(space)
        self._flight: deque[list[Score]] = deque()  # a slot for each trial asked, empty until it is scored
        self._folds: dict[int, int] = {}
        self._busy = self._closing = False

    def start(self) -> None:
        self._step(None)

    def close(self) -> None:
        """Out of time: ask for nothing more, and choose among what is or will shortly be scored."""
        self._closing = True
        if not self._flight and not self.ended:
            self._finish()

    def _step(self, score: Score | None) -> None:
        work = partial(self._tell_and_ask, score, self._search.in_flight - len(self._flight))
        self._busy = True
        if self._search.slow:
            self._scheduler.think(work, self._launch)
        else:
            self._launch(work(), advance=score is None)

    def _tell_and_ask(self, score: Score | None, room: int) -> list[Trial]:
        if score is not None:
            self._search.tell(score)
        trials: list[Trial] = []
        while len(trials) < room and (trial := self._search.ask()):
            trials.append(trial)
        return trials

    def _launch(self, trials: list[Trial], advance: bool = True) -> None:
        self._busy = False
        for trial in [] if self._closing else trials:
            splits = self._splits[: trial.folds]
            wanted = [(Fit.of(s.train, trial.params, trial.rows), _read_of(trial, s.test)) for s in splits]
            slot: list[Score] = []
            self._flight.append(slot)
            self._folds[trial.number] = len(splits)
            then = partial(self._read, trial, wanted, slot)
            each = partial(self._count, trial.share / len(splits))
            self._scheduler.request(wanted, trial.stage + self._delay, then, each)
        if advance:
            self._advance()

    def _count(self, share: float) -> None:
        self.progress += share

    def _read(
        self, trial: Trial, wanted: list[tuple[Fit, Read]], slot: list[Score], curves: list[Reading]
    ) -> None:
        reach = None if self._closing else rounds_to_reach(trial, curves)
        if reach is None:
            return self._scored(trial, slot, curves, curves)
        longer = [
            (fit, read._replace(rounds=reach) if curve.rounds[-1] < reach else read)
            for (fit, read), curve in zip(wanted, curves, strict=True)
        ]
        self._scheduler.request(longer, trial.stage + self._delay, partial(self._scored, trial, slot, curves))

    def _scored(self, trial: Trial, slot: list[Score], first: list[Reading], longer: list[Reading]) -> None:
        curves = [a if b.cut else b for a, b in zip(first, longer, strict=True)]
        slot.append(score := score_of(trial, curves, len(self._splits)))
        if score.error or (score.loss is not None and not (score.cut and trial.number in self.scores)):
            self.scores[trial.number] = score
            self.leader = select([score] if self.leader is None else [self.leader, score])
        self._advance()

    def _advance(self) -> None:
        while not self._busy and self._flight and self._flight[0]:
            score = self._flight.popleft()[0]
            if not self._closing:
                self._step(score)
        if self._flight or self.ended or (self._busy and not self._closing):
            return
        if self._options.extend and self._search is self._first and self.scores and not self._closing:
            self._search = Staged(self._extension.stages(self._in_order()))
            self._step(None)
        else:
            self._finish()

    def _in_order(self) -> list[Score]:
        return [self.scores[number] for number in sorted(self.scores)]

    def _finish(self) -> None:
        self.ended, self.progress = True, 1.0
        scores = self._in_order()
        winner = select(scores, self._options.select)
        if winner is None and scores and not self._closing:
            raise InputError(
                f"All {len(scores)} trials of a search failed. The first cause: {scores[0].error}"
            )
        winner = winner or untuned(self._space)
        found = tuple(edges(winner.params, self._extension.dimensions))
        requested = sum(self._folds[number] for number in self.scores)
        self._then(Tuned(tuple(scores), winner, found, requested, self._first.seconds))


def _read_of(trial: Trial, part: str) -> Read:
    if ROUNDS in trial.params:
        return Read("score", part, trial.params[ROUNDS])
    return Read("glance" if trial.most_rounds else "curve", part, trial.most_rounds)


def untuned(space: Space) -> Score:
    """The candidate of a space that has only one, or a guess when time ran out before any was scored."""
    params = first_guess(space)
    return Score(Trial(0, params), rounds=params.get(ROUNDS, 100))
