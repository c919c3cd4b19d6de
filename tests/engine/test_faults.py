"""Signals, a full disk and a lack of memory lose no finished fit."""

import os
import resource
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import gputune
from gputune.cli import main
from gputune.engine.trainer import Trainer
from tests.engine.processes import alive, command, family, forked, listening_hosts, readings_in, wait_until
from tests.support import assert_same_results, make_table, tune

# A script with no `if __name__` guard, on the cluster that gputune starts, with CPU workers for GPUs.
SCRIPT = """
import sys, types, distributed
from gputune.engine.cluster import local_gpus
from tests.support import make_table, tune

def cluster(CUDA_VISIBLE_DEVICES, device_memory_limit, **options):
    print(CUDA_VISIBLE_DEVICES, flush=True)
    return distributed.LocalCluster(n_workers=1, **options)

sys.modules["dask_cuda"] = types.SimpleNamespace(LocalCUDACluster=cluster)
with local_gpus((0, 2), 1) as client:
    space = {"subsample": {"low": 0.5, "high": 1.0}, "n_estimators": 50}
    tune(make_table(), client=client, out=sys.argv[1], method="random", trials=10_000, space=space)
"""


def words(folder, trials):
    make_table().to_csv(folder / "table.csv", index=False)
    (folder / "space.toml").write_text("subsample = {low = 0.5, high = 1.0}\nn_estimators = 3\n")
    options = f"--target y --method random --trials {trials} --outer 3 --device cpu --no-report".split()
    return ["tune", f"{folder}/table.csv", "--space", f"{folder}/space.toml", *options]


def test_sigterm_keeps_finished_fits_and_says_how_to_resume(tmp_path):
    out, log = tmp_path / "run", tmp_path / "log"
    with forked(command, ["gputune", *words(tmp_path, 100_000), f"--out={out}"], log) as run:
        finished = wait_until(lambda: readings_in(out))
        run.terminate()
        run.join(60)
        assert run.exitcode == 130
    assert readings_in(out) >= finished
    assert "run the same command again" in log.read_text() and "Traceback" not in log.read_text()


def test_a_started_cluster_stays_on_loopback_and_ctrl_c_leaves_no_process(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    environment = {"CUDA_VISIBLE_DEVICES": "7,5,3", "PYTHONPATH": str(Path(__file__).parents[2])}
    with subprocess.Popen(
        [sys.executable, tmp_path / "script.py", tmp_path / "run"], env=os.environ | environment, text=True,
        stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as script:  # fmt: skip
        try:
            wait_until(lambda: readings_in(tmp_path / "run") or script.poll() is not None)
            processes = family(script.pid)
            assert listening_hosts(processes) == {"127.0.0.1"} and len(processes) > 1
            os.killpg(script.pid, signal.SIGINT)  # as a terminal does
            output, errors = script.communicate(timeout=60)
        finally:
            script.kill()
    assert output == "7,3\n" and "run the same command again" in errors and "Worker process" not in errors
    wait_until(lambda: not any(map(alive, processes)))


def with_little_disk(*arguments):
    resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))
    command(*arguments)


def test_a_full_disk_leaves_the_folder_resumable(tmp_path):
    typed, log = words(tmp_path, 12), tmp_path / "log"
    with forked(with_little_disk, ["gputune", *typed, f"--out={tmp_path}/full"], log) as run:
        run.join(90)
        assert run.exitcode == 1
    assert "Finished fits are kept" in log.read_text() and "Traceback" not in log.read_text()
    for name in ("full", "roomy"):
        assert main([*typed, f"--out={tmp_path / name}"]) == 0
    resumed = gputune.load(tmp_path / "full")
    assert resumed.summary["fits"]["restored"] > 0
    assert_same_results(resumed, gputune.load(tmp_path / "roomy"))


def test_after_running_out_of_memory_fewer_fits_run_at_once(monkeypatch):
    expected, run, crowd, room = tune(make_table()), Trainer.run, threading.Barrier(4), threading.Lock()
    first = iter(range(4))

    def with_room_for_one(trainer, task, threads):
        if next(first, None) is not None:
            crowd.wait(60)
            raise MemoryError
        if not room.acquire(blocking=False):
            raise MemoryError
        try:
            return run(trainer, task, threads)
        finally:
            room.release()

    monkeypatch.setattr(Trainer, "run", with_room_for_one)
    crowded = tune(make_table(), workers=4)
    assert_same_results(crowded, expected)
    assert crowded.summary["runtime"]["workers"] <= 2 and not crowded.summary["fits"]["failed"]


def test_a_fit_too_large_alone_stops_the_run_and_is_not_recorded(monkeypatch, tmp_path):
    import xgboost as xgb

    def exhausted(*arguments):
        raise xgb.core.XGBoostError("[12:00:00] device_vector.cu:23: Memory allocation error on worker 0")

    with monkeypatch.context() as patch, pytest.raises(MemoryError, match=r"beside it \(Memory alloc"):
        patch.setattr(xgb.Booster, "update", exhausted)
        tune(make_table(), workers=2, out=tmp_path)
    assert_same_results(tune(make_table(), out=tmp_path), tune(make_table()))
