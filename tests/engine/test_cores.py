"""Cores that are lent to running fits."""

from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gputune.engine import threads
from gputune.engine.cores import Cores, shares
from tests.support import assert_same_results, make_table, tune


@given(st.integers(1, 64), st.lists(st.integers(0, 40), min_size=1, max_size=12))
def test_every_core_that_is_wanted_is_lent_and_no_other(cores, wanted):
    given, useful = shares(cores, wanted), [max(count, 1) for count in wanted]
    assert all(1 <= count <= most for count, most in zip(given, useful, strict=True))
    assert sum(given) == max(len(wanted), min(cores, sum(useful)))
    assert all(max(given) - count <= 1 for count, most in zip(given, useful, strict=True) if count < most)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_change_of_cores_within_a_fit_changes_no_result(task, monkeypatch):
    table = make_table(3000, task)
    space = {"subsample": 0.6, "colsample_bytree": 0.75, "colsample_bynode": 0.7, "n_estimators": [4, 9]}
    steady, calls = tune(table, space=space), count()
    monkeypatch.setattr(Cores, "count", property(lambda _: 1 + next(calls) // 4 % 2))
    assert_same_results(steady, tune(table, space=space))
    assert next(calls) > 50


def test_the_last_fit_gets_the_idle_cores(monkeypatch):
    lent, lend = [], Cores.lend
    monkeypatch.setattr(threads, "CELLS_A_THREAD", 1)
    monkeypatch.setattr("gputune.engine.devices.cpu_count", lambda: 2)
    monkeypatch.setattr(Cores, "lend", lambda cores, count: lent.append(count) or lend(cores, count))
    tune(make_table(), assess="none", workers=None)
    assert (lent[0], lent[-1]) == (1, 2)
