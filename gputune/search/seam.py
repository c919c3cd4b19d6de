"""The seam between searches and the engine: ask for a trial, tell its score."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from time import thread_time
from typing import Protocol, TypeAlias

from gputune.search.dimensions import Params
from gputune.search.parameters import ROUNDS


@dataclass(frozen=True)
class Trial:
    """A candidate to score. Without `n_estimators`, its rounds are read off the inner curves.

    A race asks for the same number again with more folds; the folds already scored cost nothing.
    """

    number: int
    params: Params
    folds: int | None = None  # the first so many inner folds; None is all
    rows: int | None = None  # train on at most this many rows
    rough: bool = False  # an estimate of the loss will do, so a short curve is not trained again
    most_rounds: int | None = (
        None  # of a rough trial: its curves are only glanced at, and end here at the latest
    )
    stage: int = 0  # lower stages run first across all searches, which keeps them in step for sharing
    share: float = 0  # of its search's planned work, for the progress display


@dataclass(frozen=True)
class Score:
    trial: Trial
    loss: float | None = None  # the mean over folds; lower is better, and None is a failure
    fold_losses: tuple[float, ...] = ()
    rounds: int = 0
    threshold: float | None = None
    complete: bool = False  # scored exactly, on every inner fold and all their rows
    cut: bool = False  # a time limit ended some of its fits
    seconds: float = 0  # measured, so only a search under a time limit may read it
    error: str | None = None

    @property
    def params(self) -> Params:
        return self.trial.params | ({ROUNDS: self.rounds} if self.rounds else {})


@dataclass(frozen=True)
class Problem:
    """All that a search may know of its data. Every figure comes from its own training rows."""

    rows: int  # in an inner training set
    folds: int
    rarest: float  # the share of the rarest class; 1 in regression
    clock: Callable[[], float] | None = None  # under a time limit: the seconds left for tuning


class Search(Protocol):
    in_flight: int  # the engine asks while fewer trials than this are waiting to be told
    slow: bool  # its calls block for long, so the engine makes them from a side thread

    @property
    def seconds(self) -> float:
        """The processor time that it has spent thinking."""

    def ask(self) -> Trial | None:
        """The next trial, or None for now. A search that gives None with nothing in flight has ended."""

    def tell(self, score: Score) -> None:
        """Called in the order asked, whatever the order in which the fits ended."""


Stages: TypeAlias = Generator[Sequence[Trial], list[Score], None]


class Staged:
    """A search written as a generator, which yields a batch of trials and is sent their scores."""

    in_flight = 1_000_000
    slow = False

    def __init__(self, stages: Stages) -> None:
        self._stages, self.seconds = stages, 0.0
        self._start(next(stages, ()))

    def _start(self, batch: Sequence[Trial]) -> None:
        self._size, self._unasked = len(batch), iter(batch)
        self._scores: list[Score] = []

    def ask(self) -> Trial | None:
        return next(self._unasked, None)

    def tell(self, score: Score) -> None:
        self._scores.append(score)
        if len(self._scores) == self._size:
            began = thread_time()
            try:
                self._start(self._stages.send(self._scores))
            except StopIteration:
                self._start(())
            self.seconds += thread_time() - began
