import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gputune.metrics import Predictions
from gputune.report.figures import canvas, risks, trials, values


def trial_table(scores, complete):
    return pd.DataFrame(
        {"trial": range(len(scores)), "score": scores, "complete": complete, "selected": False}
    )


@given(st.lists(st.tuples(st.floats(0, 1) | st.just(np.nan), st.booleans()), min_size=1), st.booleans())
def test_the_best_so_far_counts_only_trials_scored_in_full(rows, maximise):
    best = trials.best_so_far(trial_table(*zip(*rows, strict=True)), maximise)
    counted = [[s for s, full in rows[: i + 1] if full and s == s] for i in range(len(rows))]
    np.testing.assert_array_equal(best, [(max if maximise else min)(c, default=np.nan) for c in counted])


def test_dropped_failed_and_far_trials_are_drawn_apart():
    table = trial_table([0.1, 0.3, 0.31, 0.32, np.nan, 50], [False, True, True, True, True, True])
    figure = trials.course({"auto": table}, trials.scale_of(table, "Loss", False), None)
    drawn = {line.get_label(): list(line.get_xdata()) for line in figure.axes[0].lines}
    del drawn["Best so far"]
    assert drawn == {"Dropped early": [1], "Scored in full": [2, 3, 4], "Failed": [5], "Off the scale": [6]}


@given(st.text())
def test_any_text_becomes_one_short_line(text):
    shown = canvas.legible(text)
    assert len(shown) <= 30 and shown.isprintable()


def test_no_curve_grows_with_the_rows():
    rng = np.random.default_rng(0)
    p = rng.beta(1, 5, 20_000)
    assessment = {key: {"value": 0.5} for key in ("auc", "ici", "e50", "e90", "emax")}
    model = risks.Risks("", "Model", Predictions(task="binary", y=rng.random(len(p)) < p, p=p), assessment)
    figures = (
        risks.roc([model]),
        risks.calibration([model], risks.band_of(model)),
        risks.decision([model], 0.5),
    )
    sizes = [len(line.get_xdata()) for figure in figures for axes in figure.axes for line in axes.lines]
    assert 100 < max(sizes) <= risks.ROC_POINTS


@pytest.mark.parametrize(("rows", "count"), [(9, 0), (35, 3), (5000, values.MOST_BINS)])
def test_a_bin_of_a_regression_holds_ten_different_rows(rows, count):
    row = np.tile(np.arange(rows), 3)
    bins = values.binned(Predictions(task="regression", y=row + 2.0, p=row + 0.0, row=row))
    assert (0 if bins is None else len(bins.predicted)) == count
    assert bins is None or (np.allclose(bins.observed - bins.predicted, 2) and np.allclose(bins.errors, 2))
