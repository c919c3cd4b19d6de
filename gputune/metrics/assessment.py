"""Every measure of a set of predictions, with intervals that allow for groups, repeats and overlap."""

from typing import Any

from gputune.arrays import module_of
from gputune.metrics import checks, intervals
from gputune.metrics.draws import AT_THRESHOLD, draws_of
from gputune.metrics.influence import ANALYTIC
from gputune.metrics.intervals import Estimate
from gputune.metrics.loess import INDICES
from gputune.metrics.predictions import Design, Part, Predictions, codes, split
from gputune.metrics.resample import Resampler
from gputune.options import Task

_KEYS = {
    "binary": (
        "auc", "pr_auc", "logloss", "brier", *INDICES,
        "calibration_intercept", "calibration_slope", "observed_expected",
    ),
    "multiclass": ("logloss", "brier", "auc", "accuracy", "balanced_accuracy", "f1", "ici"),
    "regression": ("mse", "rmse", "mae", "r2", "calibration_slope"),
}  # fmt: skip


def keys_of(task: Task, threshold: object) -> tuple[str, ...]:
    return _KEYS[task] + (AT_THRESHOLD if task == "binary" and threshold is not None else ())


def resampler_for(parts: list[Part], replicates: int | None, seed: int) -> Resampler:
    if replicates is None:
        sorts = sum(part.p.size // len(part.y) for part in parts)
        replicates = 500 if sorts <= 3 and sum(part.p.size for part in parts) <= 200_000 else 200
    return Resampler(checks.replicate_count(replicates), int(seed))


def _assess(
    task: Task, keys: tuple[str, ...], parts: list[Part], design: Design, resampler: Resampler, device: str
) -> dict[str, Estimate]:
    if not parts:
        return dict.fromkeys(keys, Estimate(None))
    repeats = [draws_of(task, part.on(device), resampler) for part in parts]
    return {
        key: intervals.analytic(key, parts, design)
        if key in ANALYTIC
        else intervals.bootstrapped(key, repeats, design)
        for key in keys
    }


def assess(
    predictions: Predictions, *, replicates: int | None = None, seed: int = 0, device: str = "cpu"
) -> dict[str, Estimate]:
    """Each measure is the mean over repeats. Within one, AUC is the mean over folds and the rest are pooled.

    With `replicates=0` only the AUC, the losses and the proportions have intervals. The predictions are
    trusted: pass a user's through `check` first.
    """
    parts, design = split(predictions)
    keys = keys_of(predictions.task, predictions.threshold)
    return _assess(predictions.task, keys, parts, design, resampler_for(parts, replicates, seed), device)


def assess_classes(
    predictions: Predictions, *, replicates: int | None = None, seed: int = 0, device: str = "cpu"
) -> list[dict[str, Estimate]]:
    """The binary measures of each class against the rest."""
    parts, design = split(predictions)
    resampler = resampler_for(parts, replicates, seed)
    return [
        _assess(
            "binary", _KEYS["binary"], [part.against_rest(k) for part in parts], design, resampler, device
        )
        for k in range(predictions.p.shape[1])
    ]


def bootstrap(
    y: Any,
    p: Any,
    weight: Any = None,
    group: Any = None,
    *,
    task: Task = "binary",
    threshold: float | None = None,
    replicates: int | None = None,
    seed: int = 0,
) -> dict[str, Estimate]:
    """Bootstrap intervals for every measure of one frozen model, computed where the arrays are."""
    y, p, weight = checks.validated(y, p, weight, task, batch=False)
    xp, rows = module_of(y), len(y)
    unit = xp.arange(rows) if group is None else xp.asarray(codes(group, rows, "group"))
    cut = None if threshold is None else xp.full(rows, float(checks.thresholds(threshold)))
    part = Part(y, p, weight, unit, None, cut)
    if weight is not None:
        part = part.select(weight > 0)
    design = Design(rows if group is None else len(xp.unique(part.unit)), group is not None)
    draws = draws_of(task, part, resampler_for([part], replicates, seed))
    return {key: intervals.bootstrapped(key, [draws], design) for key in keys_of(task, threshold)}
