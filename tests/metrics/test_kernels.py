import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

from gputune import metrics
from gputune.arrays import to_host
from gputune.metrics import device
from tests.metrics.samples import awkward, calibrated, moved, quick, simulated

FILES = sorted(path.stem for path in (Path(__file__).parents[2] / "kernels").glob("*.cu"))


@pytest.mark.parametrize("file", FILES)
def test_nvrtc_compiles_every_kernel(file):
    from cuda.bindings import nvrtc

    source = device.source(file)
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), f"{file}.cu".encode(), 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, 2, [b"--gpu-architecture=sm_90", b"--std=c++17"])
    log = bytes(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    assert (status, log.strip(b"\0")) == (nvrtc.nvrtcResult.NVRTC_SUCCESS, b"")
    binary = bytes(nvrtc.nvrtcGetCUBINSize(program)[1])
    nvrtc.nvrtcGetCUBIN(program, binary)
    names = re.findall(r"^KERNEL (\w+)", source, re.MULTILINE)
    assert names and all(f".text.{name}\0".encode() in binary for name in names)


@quick
@given(sample=awkward())
def test_the_loess_kernels_equal_their_twins(cupy, sample):
    y, p, weight = sample
    ours, twin = (
        metrics.calibration(*moved(cupy, y, p.round(2), weight)),
        metrics.calibration(y, p.round(2), weight),
    )
    assert (ours.ici, ours.e50, ours.e90, ours.emax) == pytest.approx(astuple(twin)[:4], abs=1e-6)
    np.testing.assert_allclose(to_host(ours.curve), twin.curve, rtol=1e-6, atol=1e-6, equal_nan=False)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_device_gives_the_hosts_assessment(cupy, task):
    rows = np.arange(700)
    threshold = 0.3 if task == "binary" else None
    made = simulated(task, 700, weight=1.0 + rows % 3, group=rows // 2, threshold=threshold, test_share=0.25)
    expected = metrics.assess(made, replicates=6)
    for key, found in metrics.assess(made, replicates=6, device="cuda").items():
        assert astuple(found) == pytest.approx(astuple(expected[key]), abs=1e-9), key


@pytest.mark.gpu
def test_large_results_repeat_exactly_on_any_stream():
    import cupy

    y, p = calibrated(1_000_000)
    arrays = y, p.astype("f4"), 1 + p

    def measure(_):
        with cupy.cuda.Stream(non_blocking=True):
            on_device = moved(cupy, *arrays)
            return metrics.auc(*on_device), metrics.bootstrap(*on_device, replicates=20)

    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(measure, range(4))
    assert others == [first] * 3
    assert first[0] == pytest.approx(metrics.auc(*arrays), abs=1e-9)
    for key, expected in metrics.bootstrap(*arrays, replicates=20).items():
        assert astuple(first[1][key]) == pytest.approx(astuple(expected), abs=1e-8), key
