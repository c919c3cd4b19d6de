"""NumPy in CuPy's place and pandas in cuDF's, so that the GPU backend's own code runs on any machine."""

import sys
import threading
from collections import Counter
from contextlib import contextmanager, nullcontext
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace

import numpy as np
import pandas as pd
import xgboost as xgb

from gputune.engine.backends import Gpu


def install(monkeypatch, name, **members):
    module = ModuleType(name)
    vars(module).update(members, __spec__=ModuleSpec(name, None))
    monkeypatch.setitem(sys.modules, name, module)
    return module


def pretend_gpus(monkeypatch, count=1, memory=16 << 30, cudf=False, pools=False, trains=True):
    """Gives a count of what was asked of the device. Without `trains`, XGBoost admits to using the CPU."""
    calls, local = Counter(), threading.local()

    def noted(name):
        return lambda *arguments: calls.update([name]) or 1

    class Device(nullcontext):
        attributes, mem_info, synchronize = {"MemoryPoolsSupported": pools}, (memory, memory), noted("wait")

        def __enter__(self):
            calls[f"device {self.enter_result}"] += 1

    @contextmanager
    def using_allocator(allocator):
        local.pooled = True
        yield
        local.pooled = False

    def upload(array):
        assert getattr(local, "pooled", False), "memory was taken outside the backend's context"
        return np.array(array)

    runtime = SimpleNamespace(
        getDeviceCount=lambda: count, getDeviceProperties=lambda i: {"totalGlobalMem": memory},
        deviceGetMemPool=noted("pool"), memPoolSetAttribute=noted("keep"), memPoolTrimTo=noted("trim"),
        cudaMemPoolAttrReleaseThreshold=4,
    )  # fmt: skip
    cuda = SimpleNamespace(
        is_available=lambda: count > 0, runtime=runtime, Device=Device, using_allocator=using_allocator,
        Stream=SimpleNamespace(ptds=nullcontext()), get_current_stream=Device,
    )  # fmt: skip
    install(
        monkeypatch, "cupy", cuda=cuda, ndarray=type("OnDevice", (), {}), asarray=upload,
        ascontiguousarray=np.ascontiguousarray,
        get_default_memory_pool=lambda: SimpleNamespace(malloc=None, free_all_blocks=noted("free")),
    )  # fmt: skip
    monkeypatch.setitem(sys.modules, "cudf", None)
    monkeypatch.setitem(sys.modules, "dask_cuda", None)
    if cudf:
        monkeypatch.setattr(pd.DataFrame, "to_cupy", lambda frame: frame.to_numpy(copy=True), raising=False)
        install(
            monkeypatch, "cudf",
            Series=lambda values, nan_as_null: calls.update(["column"]) or pd.Series(values),
            DataFrame=lambda columns, nan_as_null: pd.DataFrame(columns),
        )  # fmt: skip
    _keep_xgboost_on_the_cpu(monkeypatch, calls, trains)
    return calls


def _keep_xgboost_on_the_cpu(monkeypatch, calls, trains):
    start, config, context, built = (
        Gpu.__init__,
        xgb.Booster.save_config,
        xgb.config_context,
        xgb.build_info(),
    )

    def on_the_cpu(backend, *arguments):
        start(backend, *arguments)
        calls[backend.settings["device"]] += 1
        backend.settings["device"] = "cpu"

    def without_pool(use_cuda_async_pool=False, **others):
        calls["async"] += use_cuda_async_pool
        return context(**others)

    monkeypatch.setattr(Gpu, "__init__", on_the_cpu)
    monkeypatch.setattr(xgb, "config_context", without_pool)
    monkeypatch.setattr(xgb, "build_info", lambda: built | {"USE_CUDA": True, "CUDA_VERSION": [12, 9]})
    if trains:
        claimed = ('"device":"cpu"', '"device":"cuda:0"')
        monkeypatch.setattr(xgb.Booster, "save_config", lambda booster: config(booster).replace(*claimed))
    monkeypatch.setattr("gputune.metrics.predictions.Part.on", lambda part, device: part)
