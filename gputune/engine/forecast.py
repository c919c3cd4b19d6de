"""`--dry-run`: the fits, time and memory of a run, from a few short fits on a sample of the table."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from statistics import fmean

import numpy as np
import psutil
from joblib import cpu_count

from gputune.engine.aftermath import aftermath
from gputune.engine.fit import Fit, Read, Task
from gputune.engine.matrices import cache_bytes
from gputune.engine.readers import MOST_ROUNDS
from gputune.engine.setup import Setup
from gputune.engine.study import problem_of
from gputune.engine.trainer import Trainer
from gputune.resampling import Split
from gputune.search.auto import Race
from gputune.search.auto.priors import starts
from gputune.search.dimensions import Choice, Params
from gputune.search.methods import Method
from gputune.search.parameters import DEFAULT_RATE, ROUNDS
from gputune.search.samplers import method_of

PROBES, PROBE_CELLS, PROBE_ROUNDS, PROBE_RATE = 4, 6_000_000, 25, 0.3
COMMON_START = 10  # adaptive searches agree on about this many trials
SLOW_ASK = 0.08  # seconds


@dataclass(frozen=True)
class Forecast:
    requested: int
    trained: int
    seconds: float
    memory_bytes: int  # of this process, on the host

    def describe(self) -> list[str]:
        return [
            f"Fits: {self.requested:,} requested, about {self.trained:,} to train",
            f"Estimated time: {timedelta(seconds=round(self.seconds))} on this machine",
            f"Estimated memory: {self.memory_bytes / 1e9:.1f} GB",
        ]


@dataclass(frozen=True)
class _Probe:
    rows: int
    round_seconds: float
    steps: float  # learning rate times the rounds that a curve takes
    loss: float

    def seconds(self, params: Params, rows: float) -> float:
        growth = rows / self.rows
        open_ended = min(self.steps * growth**0.2 / params.get("learning_rate", DEFAULT_RATE), MOST_ROUNDS)
        return self.round_seconds * growth * params.get(ROUNDS, open_ended)


def forecast(setup: Setup) -> Forecast:
    return _Forecaster(setup).total()


class _Forecaster:
    def __init__(self, setup: Setup) -> None:
        plan, placement = setup.plan, setup.placement
        self.setup, self.size = setup, plan.sets.size
        self.trainer = Trainer(setup.job, f"cuda:{placement.gpus[0]}" if placement.gpus else "cpu")
        self.searches = [outer.inner for outer in plan.outer] + [plan.inner]
        self.refits = [outer.split.train for outer in plan.outer] + [plan.final]
        self.every = [split for inner in dict.fromkeys(self.searches) for split in inner]
        self.distinct = list({split.train: split for split in self.every}.values())
        self.probes: dict[Fit, _Probe] = {}
        self.quantising = 0.0  # seconds a row

    def total(self) -> Forecast:
        setup, process = self.setup, psutil.Process()
        loaded, spent = process.memory_info().rss, sum(process.cpu_times()[:2])
        methods = [*setup.methods, *[setup.default] * (setup.command == "compare")]
        parts = [self._auto(m) if m.races else self._sampled(m) for m in methods]
        requested, trained, work = (sum(column) for column in zip(*parts, strict=True))
        work += self.quantising * (2 * self._rows(self.distinct) + len(setup.data.y))
        slots = len(setup.placement.gpus) or min(setup.options.workers or cpu_count(), cpu_count())
        after = aftermath(setup)
        seconds = spent + work / min(slots, trained) + after.results + setup.options.report * after.report
        table = setup.data.x.nbytes
        cached = min(cache_bytes(table), 4 * setup.data.x.shape[1] * self._rows(self.distinct))
        memory = (
            loaded + cached + 0.6 * table * min(slots, len(self.distinct)) + 1e8 * (1 + setup.options.report)
        )
        return Forecast(
            round(requested), round(trained), min(seconds, setup.options.time_limit or seconds), int(memory)
        )

    def _rows(self, splits: Iterable[Split]) -> int:
        return sum(self.size(split.train) for split in splits)

    def _probe(self, params: Params) -> _Probe:
        split = self.setup.plan.inner[0]
        rows = min(self.size(split.train), max(PROBE_CELLS // max(self.setup.data.x.shape[1], 100), 5000))
        fixed = ROUNDS in params
        fit = Fit.of(split.train, params if fixed else params | {"learning_rate": PROBE_RATE}, rows)
        if fit not in self.probes:
            read = Read("score", split.test, PROBE_ROUNDS) if fixed else Read("curve", split.test, None)
            done = self.trainer.run(Task(fit, (read,)))
            effort, losses = done.effort, done.readings[0].losses
            sampled = rows / self.size(split.train)  # the whole part was scored, and only a sample trained
            self.quantising = max(self.quantising, effort.quantising / self.size(split.train))
            seconds = (effort.training + sampled * effort.scoring) / max(effort.rounds, 1)
            self.probes[fit] = _Probe(rows, seconds, effort.rounds * PROBE_RATE, min(losses, default=np.inf))
        return self.probes[fit]

    def _sampled(self, method: Method) -> tuple[float, float, float]:
        """Fits requested, fits trained, and seconds of one worker."""
        space, trials, rng = method.space, method.budget or 1, np.random.default_rng(0)
        # Latin squares: a small one to probe, and a large one for the rates and rounds, which need no probe.
        probed, drawn = (
            [
                space.fixed
                | {name: d.at(u) for (name, d), u in zip(space.dimensions.items(), row, strict=True)}
                for row in (rng.random((count, len(space.dimensions))).argsort(axis=0) + 0.5) / count
            ]
            for count in (PROBES, 32)
        )
        fitted, rounds = float(trials), space.dimensions.get(ROUNDS)
        if method.method == "grid" and isinstance(rounds, Choice):
            fitted, drawn = -(-trials // len(rounds.values)), [p | {ROUNDS: rounds.values[-1]} for p in drawn]
        sampler = None if method.method == "grid" else method_of(method.method)
        shared = min(fitted, COMMON_START) if sampler and sampler.adaptive else fitted
        probes = [self._probe(params) for params in probed]

        def seconds(sets: Iterable[str]) -> float:
            return sum(fmean(p.seconds(d, self.size(key)) for p in probes for d in drawn) for key in sets)

        work = shared * seconds(s.train for s in self.distinct) + seconds(self.refits)
        work += (fitted - shared) * seconds(s.train for s in self.every)
        work += SLOW_ASK * trials * len(set(self.searches)) * bool(sampler and sampler.slow)
        trained = shared * len(self.distinct) + (fitted - shared) * len(self.every) + len(self.refits)
        return trials * len(self.every) + len(self.refits), trained, work

    def _auto(self, method: Method) -> tuple[float, float, float]:
        guesses = [method.space.fixed | start for start in starts(method.space.dimensions)[:PROBES]]
        requested = work = 0.0
        for inner in dict.fromkeys(self.searches):
            problem = problem_of(self.setup.job, inner, None)
            screening, finals = Race(method.space, problem, method.trials, method.seed, False).outline()
            probes = [(guess, self._probe(guess | screening.params)) for guess in guesses]
            work += screening.fits * fmean(p.seconds(g | screening.params, screening.rows) for g, p in probes)
            leader = min(probes, key=lambda pair: pair[1].loss)[0] | finals.params
            refits = [key for key, other in zip(self.refits, self.searches, strict=True) if other == inner]
            sizes = [finals.rows] * finals.fits + [self.size(key) for key in refits]
            work += sum(self._probe(leader).seconds(leader, rows) for rows in sizes)
            requested += screening.fits + len(sizes)
        return requested, requested * (0.85 + 0.15 * len(self.distinct) / len(self.every)), work
