"""Nested tuning of XGBoost on GPUs and CPUs, with an honest estimate of the result."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gputune import datasets, metrics
    from gputune.api import compare, tune
    from gputune.errors import InputError, RunError
    from gputune.estimators import TunedXGBClassifier, TunedXGBRegressor
    from gputune.evaluation import evaluate
    from gputune.results.run import Run, load

__version__ = "0.2.1"

# Each name is imported on first use, so that `gputune --help` loads no numerical library.
_HOMES = {
    "tune": "api",
    "compare": "api",
    "evaluate": "evaluation",
    "Run": "results.run",
    "load": "results.run",
    "TunedXGBClassifier": "estimators",
    "TunedXGBRegressor": "estimators",
    "InputError": "errors",
    "RunError": "errors",
}
__all__ = [
    "InputError", "Run", "RunError", "TunedXGBClassifier", "TunedXGBRegressor",
    "compare", "datasets", "evaluate", "load", "metrics", "tune",
]  # fmt: skip


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'gputune' has no attribute {name!r}")
    module = import_module(f"gputune.{_HOMES.get(name, name)}")
    return getattr(module, name) if name in _HOMES else module


def __dir__() -> list[str]:
    return __all__
