"""`tune`, `compare`, `predict` and `evaluate`, as they are typed."""

import io
import json
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gputune
from gputune.cli import main, tuning
from gputune.engine.devices import visible_gpus
from tests.support import make_table

QUICK = "--target y --space space.toml --outer 3 --no-report --workers 1 --device cpu"
TUNE = f"tune data.csv --method grid {QUICK}"


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs a command in a folder with data.csv and space.toml, and gives what it printed."""
    monkeypatch.chdir(tmp_path)
    make_table().to_csv("data.csv", index=False)
    Path("space.toml").write_text("max_depth = [1, 3]\nn_estimators = 6\n")

    def run(line, status=0):
        capfd.readouterr()
        returned, printed = main(shlex.split(line)), capfd.readouterr()
        assert returned == status, printed.err
        return printed

    return run


def test_results_go_to_standard_output_and_the_rest_to_standard_error(cli):
    printed = cli(TUNE)
    assert all(text in printed.out for text in ("AUC", "Inner", "Outer", "Final model", "nested estimate"))
    assert all(
        text in printed.err for text in ("180 rows", "the event is", "Device: cpu", "fits,", "Saved in")
    )
    assert "\x1b" not in printed.out + printed.err
    (folder,) = Path("runs").glob("data-*")
    again = json.loads(cli(f"{TUNE} --json").out)
    assert again == json.loads((folder / "summary.json").read_text()) and again["fits"]["trained"] == 0
    cli(f"{TUNE} --seed 1")
    assert len(list(Path("runs").iterdir())) == 2


@pytest.mark.parametrize("start", ["tune --method random", "compare --methods random,grid"])
def test_the_recorded_command_repeats_the_run(start, cli):
    table = make_table().assign(y=lambda t: np.where(t.y, "<30; it's", "-no"))
    table.rename(columns={"d": "$(d) e"}).to_csv("my data.csv", index=False)
    line = f"{start} 'my data.csv' {QUICK} --trials 2 --positive=-no --drop '$(d) e' --na=-9 --extend --json"
    first = json.loads(cli(f"{line} --out first").out)
    second = json.loads(cli(first["repeat"].removeprefix("gputune ") + " --json").out)
    assert second["fits"]["restored"] == 0
    assert all(first[key] == second[key] for key in ("selected", "outer", "data", "repeat"))


def test_auto_says_which_device_it_chose_and_why(cli):
    assert re.search(r"Device: cpu \(.*GPU", cli(f"{TUNE} --device auto").err)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (TUNE.replace("data.csv", "date.csv"), "no file 'date.csv'"),
        (f"{TUNE} --target Y2", "'Y2'"),
        (f"{TUNE} --drop nope", "'nope'"),
        (f"{TUNE} --space typo.toml", "'max_dept'"),
        (TUNE.replace("data.csv", "one.csv"), "one class"),
        (TUNE.replace("data.csv", "rare.csv") + " --outer 5", "--outer 3"),
        (f"{TUNE} --method tep", "no method 'tep'"),
        (f"{TUNE} --metric rmse", "does not suit"),
        (f"{TUNE} --outer 1", "--outer"),
        (f"{TUNE} --threshold 2", "--threshold"),
        (f"{TUNE} --time-limit soon", "--time-limit"),
        (f"{TUNE} --device gpu", "--device"),
        (f"{TUNE} --external gone.csv", "gone.csv"),
        (f"compare data.csv {QUICK} --methods tpe,tpe", "each method once"),
        ("predict nowhere data.csv", "not a run folder"),
        ("evaluate data.csv --outcome y --prediction a", "from 0 to 1"),
    ],
)
def test_a_mistake_ends_at_once_with_status_2_and_its_cause(line, cause, cli):
    make_table().assign(y=1).to_csv("one.csv", index=False)
    make_table(60).assign(y=np.arange(60) < 3).to_csv("rare.csv", index=False)
    Path("typo.toml").write_text("max_dept = 3")
    printed = cli(line, status=2)
    assert cause in printed.err.splitlines()[-1] and not printed.out and not Path("runs").exists()


@pytest.mark.skipif(visible_gpus()[0] > 0, reason="needs a machine with no GPU")
@pytest.mark.parametrize("how", ["--device cuda", "--device auto --space gpu.toml"])
def test_asking_for_a_gpu_never_falls_back_to_the_cpu(how, cli):
    Path("gpu.toml").write_text('tree_method = "gpu_hist"')
    assert "--device cuda cannot run" in cli(f"{TUNE} {how}", status=2).err


@pytest.mark.parametrize(
    ("error", "status", "text"), [(MemoryError(), 1, "out of memory"), (KeyboardInterrupt(), 130, "")]
)
def test_other_endings_have_their_own_status(error, status, text, cli, monkeypatch):
    def fail(*args):
        assert signal.getsignal(signal.SIGTERM) is signal.default_int_handler
        raise error

    before = signal.getsignal(signal.SIGTERM)
    monkeypatch.setattr(tuning, "execute", fail)
    assert text in cli(TUNE, status).err
    assert signal.getsignal(signal.SIGTERM) is before is not signal.default_int_handler


def test_predict_matches_columns_by_name_and_writes_csv_or_parquet(cli):
    cli(f"{TUNE} --out run")
    table = make_table(20, seed=4)
    table[["d", "b", "a", "c"]].assign(extra="x").to_csv("new.csv", index=False)
    expected = gputune.load("run").predict(table)
    printed = cli("predict run new.csv").out
    assert np.array_equal(pd.read_csv(io.StringIO(printed), dtype="float32")["prediction"], expected)
    assert not cli("predict run new.csv --out p.csv").out and Path("p.csv").read_text() == printed
    cli("predict run new.csv --out p.parquet")
    assert np.array_equal(pd.read_parquet("p.parquet")["prediction"], expected)
    assert "overwrite" in cli("predict run new.csv --out ./new.csv", status=2).err
    table[["a", "c"]].to_csv("new.csv", index=False)
    assert re.search("lacks.*'b'.*'d'", cli("predict run new.csv", status=2).err)


def test_a_label_that_looks_like_a_formula_stays_text_in_predicts_csv(cli):
    table = make_table(task="multiclass").replace({"y": {"low": "=1+1", "mid": "@SUM(A1)"}})
    table.to_csv("data.csv", index=False)
    cli(f"{TUNE} --out run")
    predicted = pd.read_csv(io.StringIO(cli("predict run data.csv").out))
    assert list(predicted) == ["prediction", "probability_=1+1", "probability_@SUM(A1)", "probability_top"]
    assert set(predicted["prediction"]) == {"'=1+1", "'@SUM(A1)", "top"}
    assert (predicted["prediction"].str.lstrip("'") == table["y"]).mean() > 0.6


@pytest.mark.parametrize(
    "line",
    [
        f"tune {{}} --method grid {QUICK} --json",
        f"compare {{}} --methods grid {QUICK} --json",
        "predict run {}",
        "evaluate {} --outcome y --prediction d --json",
    ],
    ids=lambda line: line.split()[0],
)
def test_every_command_reads_a_table_saved_another_way_as_the_clean_one(line, cli):
    table = make_table(120).assign(y=lambda t: np.where(t.y, "décès", "vie"), d=lambda t: t.d.abs() / 5)
    table.loc[3, "y"] = table.loc[5, "a"] = None
    table.to_csv("data.csv", index=False)
    table.to_csv("odd.csv", index=False, sep=";", decimal=",", na_rep="néant", encoding="cp1252")
    cli(f"{TUNE} --out run")
    assert "--encoding" in cli(line.format("odd.csv"), status=2).err
    clean, odd = (cli(line.format(data)).out for data in ("data.csv", "odd.csv --encoding cp1252 --na néant"))
    if "--target" in line:
        clean, odd = ([json.loads(out)[key] for key in ("outer", "assessment")] for out in (clean, odd))
    assert clean == odd


def test_evaluate_scores_and_compares_predictions(cli):
    table = make_table().assign(new=lambda t: 1 / (1 + np.exp(-2 * t.a)), old=lambda t: t.c.abs() / 5)
    table.to_csv("risks.csv", index=False)
    line = "evaluate risks.csv --outcome y --prediction new"
    found = json.loads(cli(f"{line} --json").out)
    assert {"auc", "brier", "logloss", "ici", "e50", "e90", "emax", "calibration_slope"} <= set(found)
    assert found["auc"] == pytest.approx(gputune.evaluate(table.y, table.new)["auc"])
    assert "new less old" in cli(f"{line} --prediction old").out


def test_help_has_examples_and_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "gputune", "tune", "--help"]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "examples:" in ended.stdout and "--time-limit" in ended.stdout and "numpy" not in ended.stderr
