"""A finished fit is never lost, and a folder belongs to one run."""

import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import gputune
from gputune import InputError
from gputune.engine.ledger import Ledger
from gputune.results.folder import claim
from tests.support import GRID, assert_same_results, make_table, tune

SEARCH = {"method": "random", "trials": 5, "space": {"max_depth": [1, 2, 3], "subsample": [0.6, 0.8, 1.0]}}
DIES_MIDWAY = """
import os, signal, sys
from gputune.engine.scheduler import Scheduler
from tests.support import make_table, tune

handle = Scheduler._handle

def handle_then_die(scheduler):
    handle(scheduler)
    if scheduler.tally.trained >= 12:
        os.kill(os.getpid(), signal.SIGKILL)

Scheduler._handle = handle_then_die
tune(make_table(), out=sys.argv[1], workers=2, **{search})
"""


def test_a_run_survives_kill_9(tmp_path):
    command = [sys.executable, "-c", DIES_MIDWAY.format(search=SEARCH), tmp_path]
    assert subprocess.run(command, cwd=Path(__file__).parents[2]).returncode == -signal.SIGKILL
    with pytest.raises(InputError, match="has not finished"):
        gputune.load(tmp_path)
    resumed, fresh = tune(make_table(), out=tmp_path, **SEARCH), tune(make_table(), **SEARCH)
    assert_same_results(resumed, fresh)
    assert resumed.summary["fits"]["restored"] >= 12
    assert 0 < resumed.summary["fits"]["trained"] < fresh.summary["fits"]["trained"]


def test_ctrl_c_keeps_finished_fits_and_frees_the_folder(tmp_path, monkeypatch, capsys):
    get = Ledger.get

    def interrupted(ledger, fit, read):
        if not read.tunes:
            raise KeyboardInterrupt
        return get(ledger, fit, read)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Ledger, "get", interrupted)
        tune(make_table(), out=tmp_path, **SEARCH)
    assert "same command again" in capsys.readouterr().err
    resumed = tune(make_table(), out=tmp_path, **SEARCH)
    assert resumed.summary["fits"]["restored"]
    assert_same_results(resumed, tune(make_table(), **SEARCH))


def test_a_finished_run_trains_nothing_again(tmp_path):
    first = tune(make_table(), out=tmp_path, **SEARCH)
    again = tune(make_table(), out=tmp_path, workers=2, external=[make_table(seed=1)], **SEARCH)
    assert again.summary["fits"]["trained"] == 0
    assert again.summary["selected"] == first.summary["selected"] and again.summary["external"]


@pytest.mark.parametrize("method", ["grid", "random", "tpe", "auto"])
def test_more_trials_reuse_the_ledger_and_equal_a_fresh_run(method, tmp_path):
    options = SEARCH | {"method": method}
    tune(make_table(), out=tmp_path, **options | {"trials": 3})
    more = tune(make_table(), out=tmp_path, **options)
    assert more.summary["fits"]["restored"]
    assert_same_results(more, tune(make_table(), **options))
    assert_same_results(more, gputune.load(tmp_path))


@pytest.mark.parametrize(
    ("what", "rows", "options"),
    [
        ("data", 179, {}),
        ("plan", 180, {"outer": 4}),
        ("space", 180, {"space": GRID | {"subsample": 0.5}}),
        ("method", 180, {"method": "random"}),
        ("metric", 180, {"metric": "auc"}),
        ("seed", 180, {"seed": 1}),
    ],
)
def test_a_folder_that_holds_another_run_is_refused_and_kept(what, rows, options, tmp_path):
    tune(make_table(), out=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.glob("[!.]*")}
    with pytest.raises(InputError, match=f"holds another run.*{what}"):
        tune(make_table(rows), out=tmp_path, **options)
    assert {path: path.read_bytes() for path in tmp_path.glob("[!.]*")} == before


def test_another_metric_of_the_same_name_is_another_run(tmp_path):
    tune(make_table(), out=tmp_path, metric=lambda y, p: abs(y - p).mean())
    with pytest.raises(InputError, match="differs in metric"):
        tune(make_table(), out=tmp_path, metric=lambda y, p: ((y - p) ** 2).mean())


def test_someone_elses_files_are_left_alone(tmp_path):
    (tmp_path / "summary.json").write_text("mine")
    with pytest.raises(InputError, match="no gputune run"):
        tune(make_table(), out=tmp_path)
    with pytest.raises(InputError, match="is a file"):
        tune(make_table(), out=tmp_path / "summary.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_second_run_on_a_folder_in_use_is_refused(tmp_path):
    tune(make_table(), out=tmp_path)
    with claim(tmp_path, json.loads((tmp_path / "run.json").read_text())):
        with pytest.raises(InputError, match="Another gputune process"):
            tune(make_table(), out=tmp_path)
        assert gputune.load(tmp_path).summary["selected"]


def test_a_reader_of_the_ledger_does_not_block_the_writer(tmp_path):
    tune(make_table(), out=tmp_path, **SEARCH | {"trials": 1})
    with closing(sqlite3.connect(tmp_path / "ledger.sqlite")) as reader:
        reader.execute("BEGIN")
        assert reader.execute("SELECT count(*) FROM readings").fetchone()[0]
        assert tune(make_table(), out=tmp_path, **SEARCH).summary["fits"]["trained"]
