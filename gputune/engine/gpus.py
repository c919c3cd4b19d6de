"""The GPUs that this process can use. Asking takes no memory on any of them."""

from importlib.util import find_spec

import xgboost as xgb


def visible_gpus() -> tuple[int, str]:
    """How many GPUs can be used and, if none, why."""
    if find_spec("cupy") is None:
        return 0, "no GPU is usable, since CuPy is not installed (it comes with the cuda12 and cuda13 extras)"
    try:
        import cupy
    except ImportError:
        return 0, "CuPy is installed but cannot be loaded"
    if not cupy.cuda.is_available():
        return 0, "CUDA finds no GPU"
    if not xgb.build_info()["USE_CUDA"]:
        return 0, "this XGBoost was built with no GPU support"
    return cupy.cuda.runtime.getDeviceCount(), ""


def gpu_bytes(ordinal: int) -> int:
    import cupy

    return int(cupy.cuda.runtime.getDeviceProperties(ordinal)["totalGlobalMem"])
