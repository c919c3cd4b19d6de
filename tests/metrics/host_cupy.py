"""A stand-in for CuPy that runs the kernel source on the host, through the package's own launch code.

Like CuPy it refuses to mix its arrays with NumPy's, so a forgotten transfer fails here too.
"""

import ctypes
import re
import subprocess
import tempfile
import threading
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np

_TYPES = {"double": np.float64, "float": np.float32, "i64": np.int64, "u64": np.uint64}
_ONE_AT_A_TIME = threading.Lock()


def _wrap(value):
    if isinstance(value, tuple):
        return tuple(map(_wrap, value))
    return np.asarray(value).view(DeviceArray) if isinstance(value, np.ndarray | np.generic) else value


def _unwrap(value):
    if type(value) in (tuple, list):
        return type(value)(map(_unwrap, value))
    if type(value) is np.ndarray and value.ndim:
        raise TypeError("A NumPy array was mixed with device arrays")
    return value.view(np.ndarray) if isinstance(value, DeviceArray) else value


def _on_device(function):
    return lambda *args, **kwargs: _wrap(
        function(*_unwrap(args), **{k: _unwrap(v) for k, v in kwargs.items()})
    )


class DeviceArray(np.ndarray):
    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        return _on_device(getattr(ufunc, method))(*inputs, **kwargs)

    def __getitem__(self, index):
        return _wrap(super().__getitem__(index))

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def get(self):
        return np.array(self)


@cache
def _compiled(code):
    launchers = "".join(f"LAUNCHER({name})\n" for name in re.findall(r"^KERNEL (\w+)", code, re.MULTILINE))
    shim = Path(__file__).with_name("host_shim.h")
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/kernels.so"
        flags = ["-std=c++17", "-O1", "-U_FORTIFY_SOURCE", "-shared", "-fPIC", "-include", shim]
        subprocess.run(
            ["g++", *flags, "-o", library, "-xc++", "-"], input=code + launchers, text=True, check=True
        )
        return ctypes.CDLL(library)


class RawKernel:
    def __init__(self, code, name):
        self.launch = getattr(_compiled(code), f"launch_{name}")
        self.parameters = re.findall(
            r"(\w+)(\*?) \w+[,)]", re.search(rf"KERNEL {name}\(.*?\)", code, re.DOTALL)[0]
        )

    def __call__(self, grid, block, arguments):
        words = []
        for (kind, pointer), argument in zip(self.parameters, arguments, strict=True):
            if isinstance(argument, DeviceArray):
                assert pointer and argument.dtype == _TYPES[kind] and argument.flags.c_contiguous
                words.append(ctypes.c_int64(argument.ctypes.data))
            else:
                assert type(argument) is np.int64 and (argument == 0 if pointer else kind == "i64")
                words.append(ctypes.c_int64(argument))
        addresses = (ctypes.c_void_p * len(words))(*map(ctypes.addressof, words))
        with _ONE_AT_A_TIME:
            assert self.launch(*grid, *block, addresses) == 0, "only some threads reached a barrier"


class HostCupy(ModuleType):
    ndarray = DeviceArray
    RawKernel = RawKernel
    cuda = SimpleNamespace(get_current_stream=lambda: SimpleNamespace(synchronize=lambda: None))

    @staticmethod
    def asarray(values, dtype=None):
        return _wrap(np.asarray(values, dtype))

    @staticmethod
    def empty(shape):
        return _wrap(np.full(shape, 1e300))

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return _on_device(getattr(np, name))
