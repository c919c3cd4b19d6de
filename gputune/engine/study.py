"""The nested procedure: a search and a refit for each outer split and the final model, all live at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean

import numpy as np
from threadpoolctl import threadpool_limits

from gputune.engine.clock import Clock
from gputune.engine.fit import Fit, Job, Read, Reading
from gputune.engine.scheduler import Scheduler
from gputune.engine.tuning import Tuned, Tuning, untuned
from gputune.errors import RunError
from gputune.options import Options
from gputune.resampling import Plan, Split
from gputune.search.dimensions import Params
from gputune.search.methods import Method
from gputune.search.parameters import ROUNDS
from gputune.search.samplers import Samplers
from gputune.search.seam import Problem

FINAL = -1  # stands where the number of an outer split would


@dataclass(frozen=True)
class Refit:
    tuned: Tuned
    reading: Reading

    @property
    def params(self) -> Params:
        return self.tuned.winner.params | {ROUNDS: self.reading.rounds[0]}


@dataclass
class Entry:
    """One method in a study, and its refits as they arrive."""

    method: Method
    baseline: bool = False  # a fixed candidate that needs no inner scores in the outer splits
    refits: dict[int, Refit] = field(default_factory=dict)
    winners: dict[int, Params] = field(default_factory=dict)  # known before the refits


@dataclass(frozen=True)
class Progress:
    fits: int
    share: float
    best: float | None  # the lowest inner loss so far
    seconds_left: float | None  # known only under a time limit


@dataclass(frozen=True)
class _Search:
    tuning: Tuning
    rows: int  # of an inner training set
    refit_sizes: list[float]  # in inner training sets

    @property
    def fit_seconds(self) -> float:
        """What a fit of the leader takes on a whole inner training set; 0 until that is known."""
        leader = self.tuning.leader
        if leader is None or leader.cut:
            return 0
        return leader.seconds / len(leader.fold_losses) * self.rows / (leader.trial.rows or self.rows)


def _delay(entry: Entry) -> float:
    """The final search goes last in each stage, so that outer refits can join its fits. Where searches
    seldom agree it goes first, since its fits and its model take longest."""
    return 0 if entry.baseline else -0.25 if entry.method.races else 0.5


def problem_of(job: Job, splits: Sequence[Split], clock: Clock | None) -> Problem:
    rarest = 1.0
    if job.schema.task != "regression":
        counts = np.bincount(job.y[job.sets[splits[0].train]].astype(np.intp))
        rarest = float(counts[counts > 0].min() / counts.sum())
    rows = round(fmean(job.sets.size(split.train) for split in splits))
    return Problem(rows, len(splits), rarest, clock.left_for_tuning if clock else None)


class Study:
    def __init__(
        self, job: Job, plan: Plan, options: Options, scheduler: Scheduler, end: float | None = None
    ) -> None:
        self._job, self._plan, self._options, self._scheduler = job, plan, options, scheduler
        self._searches: list[_Search] = []
        self._refitting: list[float] = []  # the expected seconds of refits under way
        self._clock = None if end is None else Clock(end, lambda: scheduler.workers.slots)
        if self._clock:
            scheduler.backlog.allowance = self._clock.allowance

    def run(self, entries: Sequence[Entry], watch: Callable[[Callable[[], Progress]], None]) -> None:
        """Fills in the entries. `watch` is called often, with a function that gives the progress."""

        def tick() -> None:
            self._keep_time()
            watch(self._progress)

        # Searches do small sums, after which the idle threads of a BLAS would spin on the workers' cores.
        with threadpool_limits(1, "blas"), Samplers() as samplers:
            for entry in entries:
                self._enter(entry, samplers)
            for search in self._searches:
                search.tuning.start()
            self._scheduler.run(tick)

    def _enter(self, entry: Entry, samplers: Samplers) -> None:
        plan, space = self._plan, entry.method.space
        served: dict[tuple[Split, ...], list[int]] = {}  # in a holdout, one search serves two refits
        for number, outer in enumerate(plan.outer):
            served.setdefault(() if entry.baseline else outer.inner, []).append(number)
        served.setdefault(plan.inner, []).append(FINAL)
        for splits, numbers in served.items():
            refit = partial(self._refit, entry, numbers)
            if self._clock:
                self._clock.refits += len(numbers)
            if not splits:
                refit(Tuned((), untuned(space), (), 0, 0))
                continue
            problem = problem_of(self._job, splits, self._clock)
            search = entry.method.start(problem, samplers, self._options.select == "one-se")
            delay = _delay(entry) if numbers == [FINAL] else 0
            tuning = Tuning(self._scheduler, search, space, splits, self._options, delay, refit)
            sizes = [plan.sets.size(self._rows(n)) / problem.rows for n in numbers]
            self._searches.append(_Search(tuning, problem.rows, sizes))

    def _rows(self, number: int) -> str:
        return self._plan.final if number == FINAL else self._plan.outer[number].split.train

    def _refit(self, entry: Entry, numbers: list[int], tuned: Tuned) -> None:
        winner = tuned.winner
        for number in numbers:
            read = Read("model", None, winner.rounds)
            if number != FINAL:
                read = Read("predictions", self._plan.outer[number].split.test, winner.rounds)
            seconds = 1.3 * winner.seconds / max(len(winner.fold_losses), 1)
            self._refitting.append(seconds)
            # The saved model is the longest fit, so it starts first.
            priority = -2 if number == FINAL else -1
            arrive = partial(self._arrive, entry, number, tuned, seconds)
            self._scheduler.request([(Fit.of(self._rows(number), winner.params), read)], priority, arrive)
            entry.winners[number] = winner.trial.params
        self._foresee(entry, winner.trial.params)

    def _foresee(self, entry: Entry, params: Params) -> None:
        """When every outer search has chosen the same, the final one will very likely do so too. That model
        starts now, so that it does not train alone at the end. It is used only if it is chosen."""
        agreed = len(entry.winners) == len(self._plan.outer) > 2 and all(
            chosen == params for chosen in entry.winners.values()
        )
        if agreed and ROUNDS in params and FINAL not in entry.winners and self._clock is None:
            model = Fit.of(self._plan.final, params), Read("model", None, params[ROUNDS])
            self._scheduler.request([model], -2, lambda _: None)

    def _arrive(
        self, entry: Entry, number: int, tuned: Tuned, seconds: float, readings: list[Reading]
    ) -> None:
        if readings[0].error:
            raise RunError(f"The refit of the chosen candidate failed: {readings[0].error}")
        self._refitting.remove(seconds)
        entry.refits[number] = Refit(tuned, readings[0])

    def _keep_time(self) -> None:
        if self._clock is None or not self._clock.is_due():
            return
        live = [search for search in self._searches if not search.tuning.ended]
        known = [search.fit_seconds for search in live if search.fit_seconds]
        if known:
            coming = [(s.fit_seconds or fmean(known)) * size for s in live for size in s.refit_sizes]
            self._clock.reserve_for(coming, self._refitting)
        if live and self._clock.left_for_tuning() <= 0:
            self._scheduler.abandon_tuning()
            for search in live:
                search.tuning.close()

    def _progress(self) -> Progress:
        tally, tunings = self._scheduler.tally, [search.tuning for search in self._searches]
        losses = [t.leader.loss for t in tunings if t.leader and t.leader.loss is not None]
        return Progress(
            fits=tally.trained,
            share=0.97 * fmean(min(t.progress, 1) for t in tunings),
            best=min(losses, default=None),
            seconds_left=self._clock.left() if self._clock else None,
        )
