"""From the curves of a trial's folds to its score and its rounds."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from gputune.engine.fit import Reading
from gputune.search.seam import Score, Trial

WORTH_EXTENDING = 1e-3  # the relative gain for which short curves are trained again


def _table(curves: Sequence[Reading], carry: bool) -> tuple[tuple[int, ...], np.ndarray]:
    """Checkpoints, and each fold's losses at them: as far as all curves go or, with `carry`, as far as any
    does, where a curve that stopped keeps its last loss."""
    if carry:
        rounds = max((c.rounds for c in curves), key=len)
        return rounds, np.array([c.losses + c.losses[-1:] * (len(rounds) - len(c.losses)) for c in curves])
    shared = sum(len(set(at)) == 1 for at in zip(*(c.rounds for c in curves), strict=False))
    return curves[0].rounds[:shared], np.array([c.losses[:shared] for c in curves])


def rounds_to_reach(trial: Trial, curves: Sequence[Reading]) -> int | None:
    """Where the mean curve seems to go on falling after the first fold has stopped: the round to train to."""
    if trial.rough or any(c.error or c.cut for c in curves):
        return None
    rounds, losses = _table(curves, carry=True)
    mean, reached = losses.mean(axis=0), _table(curves, carry=False)[1].mean(axis=0).min()
    return rounds[mean.argmin()] if reached - mean.min() > WORTH_EXTENDING * abs(reached) else None


def score_of(trial: Trial, curves: Sequence[Reading], folds: int) -> Score:
    """The lowest point of the mean curve. Curves that a time limit cut give an incomplete score."""
    failed = Score(trial, seconds=sum(c.seconds for c in curves))
    if error := next((c.error for c in curves if c.error), None):
        return replace(failed, error=error)
    whole = not any(c.cut for c in curves)
    curves = [c for c in curves if not c.cut] or [max(curves, key=lambda c: c.rounds[-1:])]
    if not curves[0].rounds:
        return failed
    rounds, losses = _table(curves, carry=trial.rough)
    best = int(losses.mean(axis=0).argmin())
    thresholds = [c.threshold for c in curves if c.threshold is not None]
    return replace(
        failed,
        loss=fmean(losses[:, best]),
        fold_losses=() if curves[0].cut else tuple(losses[:, best].tolist()),
        rounds=rounds[best],
        threshold=fmean(thresholds) if thresholds else None,
        complete=whole and len(curves) == folds and trial.rows is None and not trial.rough,
        cut=not whole,
    )
