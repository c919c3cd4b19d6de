"""Run folders saved by released versions open whole. They hold simulated data, and are never rewritten."""

import shutil
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import gputune
from gputune import metrics
from gputune.engine.fit import Fit, Read
from gputune.engine.ledger import Ledger

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize("name", ["format-1"])
def test_a_saved_run_predicts_scores_and_reports_as_it_did(name, tmp_path):
    run = gputune.load(shutil.copytree(SAVED / name, tmp_path / name))
    expected = pd.read_csv(SAVED / f"{name}.csv")
    assert run.predict(expected) == pytest.approx(expected["prediction"], abs=1e-6)
    for table in (None, "later"):
        recorded = run.summary["external"][table] if table else run.summary["assessment"]
        found = metrics.assess(run.scored(external=table), replicates=0)
        assert found["auc"].value == pytest.approx(recorded["auc"]["value"])
    assert run.to_optuna().best_value == run.summary["selected"]["inner_score"]
    assert f"{run.summary['assessment']['auc']['value']:.4f}" in str(run)
    assert "Calibration" in run.report().read_text("utf-8")


def test_a_saved_ledger_still_answers_reads_at_fixed_rounds(tmp_path):
    fit = Fit.of("46fff4a82ddf7987", {"max_depth": 1})
    with closing(Ledger(shutil.copy(SAVED / "format-1" / "ledger.sqlite", tmp_path))) as ledger:
        reading, earlier = ledger.get(fit, Read("score", "6509130cc984555e", 5))
    assert earlier and reading.rounds == (5,)
