"""Simulated predictions, and the samples that R has scored."""

import json
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from gputune.metrics import Predictions

_FOLDER = Path(__file__).with_name("reference")
R = json.loads((_FOLDER / "expected.json").read_text())["files"]

quick = settings(
    max_examples=25, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)


def reference(name):
    return np.loadtxt(_FOLDER / name, delimiter=",", skiprows=1).T.copy()


def calibrated(rows, seed=0):
    rng = np.random.default_rng(seed)
    p = rng.beta(1.5, 4, rows)
    return (rng.random(rows) < p).astype(np.float32), p


def simulated(task, rows, seed=0, **fields):
    rng = np.random.default_rng(seed)
    if task == "binary":
        y, p = calibrated(rows, seed)
    elif task == "multiclass":
        p = rng.dirichlet([1, 2, 1], rows)
        y = (rng.random((rows, 1)) > p.cumsum(axis=1)).sum(axis=1).astype(np.float32)
    else:
        p = rng.normal(10, 2, rows)
        y = p + rng.normal(size=rows)
    return Predictions(task=task, y=y, p=p, **fields)


@st.composite
def awkward(draw):
    """Both classes, with ties, predictions of 0 and 1, either precision, and weights that may be zero."""
    chance = st.sampled_from([0.0, -0.0, 0.25, 0.5, 1.0]) | st.floats(0, 1, width=32)
    rows = draw(st.lists(st.tuples(st.booleans(), chance, st.sampled_from([0, 0.5, 1, 7.3])), max_size=40))
    y, p, weight = np.array([(0, draw(chance), 1), (1, draw(chance), 2), *rows]).T.copy()
    return y, p.astype(draw(st.sampled_from(["f4", "f8"]))), draw(st.sampled_from([None, weight]))


def moved(xp, *arrays):
    return [None if array is None else xp.asarray(array) for array in arrays]
