"""The values that pass between the scheduler and its workers."""

import json
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from gputune.data import Dataset, Schema
from gputune.metrics import Metric
from gputune.resampling import RowSets
from gputune.search.dimensions import Params
from gputune.search.parameters import ROUNDS


class Fit(NamedTuple):
    """Training rows and parameters. With the run's seed they settle every tree, however many are grown."""

    rows: str
    most_rows: int | None
    settings: str  # JSON with sorted keys, without the rounds

    @classmethod
    def of(cls, rows: str, params: Params, most_rows: int | None = None) -> Self:
        return cls(
            rows, most_rows, json.dumps({k: v for k, v in params.items() if k != ROUNDS}, sort_keys=True)
        )

    @property
    def params(self) -> Params:
        return json.loads(self.settings)

    @property
    def home(self) -> tuple[str, int | None]:
        """Fits with one home train on the same rows, so they can use the same matrix."""
        return self.rows, self.most_rows


class Read(NamedTuple):
    """What a search wants from a fit. Its reading never depends on what else is read from that fit.

    A `curve` is the loss on a held-out part at checkpoints, up to `rounds` or else until it stalls. A
    `glance` is a curve with fewer checkpoints, that ends when it stalls or at `rounds`. A `score` is the loss
    at `rounds` alone. `predictions` and `model` are taken at `rounds`, with the importances.
    """

    kind: Literal["curve", "glance", "score", "predictions", "model"]
    part: str | None
    rounds: int | None

    @property
    def tunes(self) -> bool:
        return self.kind in ("curve", "glance", "score")


@dataclass(frozen=True)
class Reading:
    rounds: tuple[int, ...] = ()
    losses: tuple[float, ...] = ()  # the metric, negated where more is better
    threshold: float | None = None  # the best one on this part, at its best checkpoint
    gain: tuple[float, ...] = ()  # total gain of each column
    payload: bytes = b""  # float32 predictions, or the model in UBJSON
    seconds: float = 0  # the worker time that it would have taken alone
    error: str | None = None
    cut: bool = False  # a time limit ended it early, so the ledger does not keep it


@dataclass(frozen=True)
class Task:
    fit: Fit
    reads: tuple[Read, ...]
    seconds: float | None = None  # cut the fit after this long


@dataclass(frozen=True)
class Effort:
    """What a task took. Times are seconds of one worker; a fit on two cores counts twice."""

    rounds: int = 0
    row_rounds: int = 0
    quantising: float = 0
    training: float = 0
    scoring: float = 0

    def __add__(self, other: "Effort") -> "Effort":
        return Effort(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def seconds(self) -> float:
        return self.quantising + self.training + self.scoring


@dataclass(frozen=True)
class Done:
    task: Task
    readings: tuple[Reading, ...]  # one for each of the task's reads
    effort: Effort = Effort()


@dataclass(frozen=True)
class Job:
    """All that a worker needs for any task of a run. It goes to each worker once."""

    x: np.ndarray
    y: np.ndarray
    weight: np.ndarray | None
    schema: Schema
    sets: RowSets
    metric: Metric
    threshold: float | None
    seed: int

    @classmethod
    def of(cls, data: Dataset, sets: RowSets, metric: Metric, threshold: float | None, seed: int) -> Self:
        return cls(data.x, data.y, data.weight, data.schema, sets, metric, threshold, seed)
