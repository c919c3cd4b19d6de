import sys

import numpy as np
import pytest

from gputune.metrics import device
from tests.metrics.host_cupy import HostCupy

KERNELS = ["kernels-on-host", pytest.param("cupy", marks=pytest.mark.gpu)]


def _module(name, monkeypatch):
    if name == "kernels-on-host":
        monkeypatch.setitem(sys.modules, "cupy", HostCupy("cupy"))
        monkeypatch.setattr(device, "kernel", device.kernel.__wrapped__)
    return np if name == "numpy" else __import__("cupy")


@pytest.fixture(params=["numpy", *KERNELS])
def xp(request, monkeypatch):
    """One contract for NumPy, for the kernel source on the host, and for a real GPU."""
    return _module(request.param, monkeypatch)


@pytest.fixture(params=KERNELS)
def cupy(request, monkeypatch):
    return _module(request.param, monkeypatch)
