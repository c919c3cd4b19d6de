"""Readers follow a booster as it grows. Each takes its own reading, at its own checkpoints."""

import math

import numpy as np
import xgboost as xgb

from gputune.arrays import Array, to_host
from gputune.engine.backends import Cpu
from gputune.engine.fit import Read, Reading
from gputune.engine.matrices import Matrices
from gputune.metrics import best_threshold

MOST_ROUNDS = 5000  # where a curve that never stalls ends
# The relative gains that count as progress: in the metric, and in the smooth loss.
PROGRESS = 2e-4, 2e-4
AUC_PROGRESS = 5e-4, 1e-2  # the AUC moves from the first round, and levels off before the log loss
GLANCE_PROGRESS = 5e-4  # at the least


def next_checkpoint(rounds: int, rate: float, glance: bool) -> int:
    """Checkpoints are a tenth apart, and early on about a quarter of a whole step (1 / learning rate).
    Those of a glance are a sixth and a whole step apart."""
    if glance:
        return rounds + max(1, min(int(1 / rate), 25), rounds // 6)
    return rounds + max(1, min(int(0.25 / rate), 25), rounds // 10)


def patience(best: int, rate: float) -> float:
    """How many rounds without progress end a curve."""
    return min(max(5, 1.5 / rate, 0.2 * best), 200)


class CurveReader:
    """Scores a held-out part. Without a round count it stops once neither the metric nor the smooth loss
    makes progress: a metric such as F1 is flat for many rounds before it moves."""

    def __init__(
        self, read: Read, booster: xgb.Booster, matrices: Matrices, backend: Cpu, rate: float
    ) -> None:
        assert read.part is not None
        self._read, self._job, self._rate = read, backend.job, rate
        self._part = matrices.part(read.part)
        self._predict = backend.predictor(booster, self._part.rows)
        self._end = read.rounds or MOST_ROUNDS
        self._rounds: list[int] = []
        self._losses: list[float] = []
        self._best: Array = None
        self._marks = [math.inf, math.inf]  # the metric and the smooth loss at their last progress
        self._progressed = 0
        self._glance = read.kind == "glance"
        gains = AUC_PROGRESS if self._job.metric.name == "auc" else PROGRESS
        self._progress = [max(gain, GLANCE_PROGRESS * self._glance) for gain in gains]
        self.due = self._end if read.kind == "score" else self._after(0)

    def _after(self, rounds: int) -> int:
        return min(next_checkpoint(rounds, self._rate, self._glance), self._end)

    def take(self, rounds: int, last: bool) -> Reading | None:
        """Look at the booster. Gives the reading when it is finished, or when this is the `last` look."""
        metric, p = self._job.metric, self._predict(rounds)
        loss = self._part.metric(p) * (-1 if metric.maximise else 1)
        if not math.isfinite(loss):
            return Reading(error=f"{metric.name} is {loss} after {rounds} rounds")
        if loss < min(self._losses, default=math.inf):
            self._best = p
        self._rounds.append(rounds)
        self._losses.append(loss)
        may_stall = self._glance or self._read.rounds is None
        finished = rounds >= self._end or (may_stall and self._stalled(rounds, loss, p))
        if finished or last:
            return Reading(tuple(self._rounds), tuple(self._losses), self._threshold(), cut=not finished)
        self.due = self._after(rounds)
        return None

    def _stalled(self, rounds: int, loss: float, p: Array) -> bool:
        smooth = self._part.smooth
        for i, value in enumerate([loss] if smooth is None else [loss, smooth(p)]):
            if value + self._progress[i] * abs(value) < self._marks[i]:
                self._marks[i], self._progressed = value, rounds
        return rounds - self._progressed >= patience(self._progressed, self._rate)

    def _threshold(self) -> float | None:
        part = self._part
        if self._job.schema.task != "binary" or not part.has_both_classes:
            return None
        return best_threshold(
            part.y, self._best, part.weight, "f1" if self._job.metric.name == "f1" else "youden"
        )


class RefitReader:
    """Takes the importances, and either the predictions on a part or the model itself."""

    def __init__(
        self, read: Read, booster: xgb.Booster, matrices: Matrices, backend: Cpu, rate: float
    ) -> None:
        assert read.rounds is not None
        self._booster, self._columns = booster, backend.job.x.shape[1]
        self._predict = (
            None if read.part is None else backend.predictor(booster, matrices.part(read.part).rows)
        )
        self.due = read.rounds

    def take(self, rounds: int, last: bool) -> Reading:
        gains = self._booster.get_score(importance_type="total_gain")
        gain = tuple(float(np.sum(gains.get(f"f{i}", 0))) for i in range(self._columns))
        payload = (
            self._booster.save_raw("ubj")
            if self._predict is None
            else to_host(self._predict(rounds)).tobytes()
        )
        return Reading((rounds,), gain=gain, payload=bytes(payload), cut=rounds < self.due)
