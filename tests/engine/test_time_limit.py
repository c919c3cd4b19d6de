"""A time limit ends any search with a usable model. How closely it is kept is a benchmark's business."""

import numpy as np
import pytest

from gputune.engine import clock
from gputune.engine.trainer import Trainer
from tests.support import assert_same_results, make_table, tune

SPACE = {"max_depth": [1, 2, 3], "subsample": {"low": 0.5, "high": 1.0}}


@pytest.mark.parametrize("method", ["random", "tpe", "auto"])
def test_when_time_runs_out_the_best_so_far_is_refitted(method, monkeypatch):
    run_task, tasks = Trainer.run, []
    monkeypatch.setattr(Trainer, "run", lambda *args: tasks.append(1) or run_task(*args))
    monkeypatch.setattr(clock.Clock, "left_for_tuning", lambda _: 600 if len(tasks) < 40 else -1)
    run = tune(make_table(), method=method, trials=5000, space=SPACE, time_limit="1h", assess="none", inner=3)
    scored = run.trials.dropna(subset="score")
    assert 0 < len(scored) < 5000 and scored["selected"].sum() == 1
    assert run.summary["selected"]["inner_score"] < 0.6
    assert run.model.booster.num_boosted_rounds() == run.summary["selected"]["params"]["n_estimators"]


@pytest.mark.parametrize("method", ["random", "auto"])
def test_a_limit_that_has_passed_gives_a_model_and_says_so_and_spoils_no_later_run(method, tmp_path):
    table, options = make_table(), {"method": method, "trials": 3, "space": SPACE}
    hurried = tune(table, time_limit=0.001, out=tmp_path, **options)
    assert len(hurried.predictions) == len(table) and np.ptp(hurried.predict(table)) > 0
    assert hurried.model.booster.num_boosted_rounds() == hurried.summary["selected"]["params"]["n_estimators"]
    assert any("time limit" in warning for warning in hurried.summary["warnings"])
    assert "Final model" in str(hurried)
    assert_same_results(tune(table, out=tmp_path, **options), tune(table, **options))


def test_a_limit_that_is_not_reached_changes_nothing():
    options = {"method": "random", "trials": 3, "space": SPACE}
    assert_same_results(tune(make_table(), time_limit="1h", **options), tune(make_table(), **options))
