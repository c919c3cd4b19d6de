import pytest

from gputune.cli import doctor, main
from gputune.engine import selfcheck
from tests.engine.stand_ins import pretend_gpus

HEALTHY = {"xgboost": "3.5.0", "cupy-cuda13x": "14.3.0"}


@pytest.fixture
def driver(monkeypatch, tmp_path):
    tool = tmp_path / "nvidia-smi"
    tool.write_text("#!/bin/sh\necho '580.65.06, Imagined GPU, 16384 MiB'\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(doctor, "installed", lambda: HEALTHY)


def test_a_machine_with_no_gpu_is_healthy(monkeypatch, tmp_path, capsys):
    pretend_gpus(monkeypatch, 0)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["doctor"]) == 0
    said = capsys.readouterr().out
    assert f"xgboost {doctor.xgb.__version__}" in said and "Fits run on the CPU: CUDA finds no GPU" in said


def test_a_gpu_that_gives_other_answers_is_a_problem(driver, monkeypatch, capsys):
    pretend_gpus(monkeypatch)
    monkeypatch.setitem(selfcheck.CHECKS, "kernels", lambda _: selfcheck._agreement([0.7], [0.8], 1e-6))
    assert main(["doctor"]) == 1
    said = capsys.readouterr().out
    assert "driver: 580.65.06" in said and "Imagined GPU, 16384 MiB" in said and "cuda:0 fit: agrees" in said
    assert "check of the kernels (RunError: it differs from the CPU by 1.0e-01" in said


@pytest.mark.parametrize(
    ("packages", "version", "cuda", "count", "advice"),
    [
        (HEALTHY | {"xgboost-cpu": "3.5.0"}, "", 13, 0, "xgboost and xgboost-cpu overwrite"),
        (HEALTHY, "470.1", 12, 0, "too old"),
        (HEALTHY, "580.1", None, 0, "no GPU support"),
        (HEALTHY, "550.1", 13, 1, "needs driver 580 or later. Run: pip install 'gputune[cuda12]'"),
        ({"xgboost": "3.5.0"}, "580.1", 13, 0, "CuPy is not installed. Run: pip install 'gputune[cuda13]'"),
        (HEALTHY, "580.1", 13, 0, "CUDA_VISIBLE_DEVICES"),
        (HEALTHY, "580.1", 13, 4, "one of 4 GPUs"),
    ],
)
def test_each_fault_comes_with_its_remedy(packages, version, cuda, count, advice):
    (problem,) = doctor.diagnose(packages, version, cuda, count)
    assert advice in problem


def test_the_kernel_check_passes_on_the_kernels_source(monkeypatch):
    import sys
    from contextlib import nullcontext

    from tests.metrics.host_cupy import HostCupy

    monkeypatch.setitem(sys.modules, "cupy", cupy := HostCupy("cupy"))
    monkeypatch.setattr(cupy.cuda, "Device", nullcontext, raising=False)
    assert "agrees" in selfcheck.kernels(0)


@pytest.mark.gpu
def test_a_real_gpu_passes_every_check(capsys):
    assert main(["doctor"]) == 0
    assert all(
        f"cuda:0 {name}: agrees" in said for said in [capsys.readouterr().out] for name in doctor.CHECKS
    )
