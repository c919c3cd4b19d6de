"""Measures of a classification, from the weights in its confusion table."""

from typing import NamedTuple

import numpy as np

from gputune.arrays import Array, module_of
from gputune.metrics import device
from gputune.metrics.division import mean_of_defined, ratio
from gputune.metrics.ranking import Tally, at_or_above


class Confusion(NamedTuple):
    """Two by two tables, of any shape. A measure is NaN where its denominator is zero."""

    tn: Array
    fp: Array
    fn: Array
    tp: Array

    @property
    def total(self) -> Array:
        return self.tn + self.fp + self.fn + self.tp

    @property
    def accuracy(self) -> Array:
        return ratio(self.tp + self.tn, self.total)

    @property
    def sensitivity(self) -> Array:
        return ratio(self.tp, self.tp + self.fn)

    @property
    def specificity(self) -> Array:
        return ratio(self.tn, self.tn + self.fp)

    @property
    def balanced_accuracy(self) -> Array:
        return (self.sensitivity + self.specificity) / 2

    @property
    def ppv(self) -> Array:
        return ratio(self.tp, self.tp + self.fp)

    @property
    def npv(self) -> Array:
        return ratio(self.tn, self.tn + self.fn)

    @property
    def f1(self) -> Array:
        return ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)


def at_every_threshold(counts: Tally) -> Confusion:
    """One table for each distinct prediction, and a last one that flags nobody."""
    xp = module_of(counts.x)
    fp, tp = (xp.concatenate([at_or_above(mass), xp.zeros(1)]) for mass in (counts.negative, counts.positive))
    return Confusion(fp[0] - fp, fp, tp[0] - tp, tp)


def classify(p: Array, threshold: Array | None) -> Array:
    """The predicted class: the most probable one, or with a threshold whether p reaches it."""
    if threshold is None:
        return p.argmax(axis=-1)
    return p.astype(np.float64, copy=False) >= threshold


def table_of(y: Array, predicted: Array, weight: Array | None, classes: int) -> Array:
    """The confusion table, flat, with the true class first."""
    if weight is not None and device.holds(weight):
        weight = device.whole(weight)
    cell = y.astype(np.int64) * classes + predicted
    return module_of(y).bincount(cell, weights=weight, minlength=classes**2).astype(np.float64)


def macro_measures(table: Array, classes: int) -> dict[str, Array]:
    """Accuracy, and the means over classes of recall and F1, from flat tables."""
    square = table.reshape(*table.shape[:-1], classes, classes)
    right, true, called = table[..., :: classes + 1], square.sum(axis=-1), square.sum(axis=-2)
    return {
        "accuracy": ratio(right.sum(axis=-1), true.sum(axis=-1)),
        "balanced_accuracy": mean_of_defined(ratio(right, true)),
        "f1": mean_of_defined(ratio(2 * right, true + called)),
    }
