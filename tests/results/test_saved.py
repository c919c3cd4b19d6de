"""Run folders saved by released versions open whole. They hold simulated data, and are never rewritten."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import gputune
from gputune import metrics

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
