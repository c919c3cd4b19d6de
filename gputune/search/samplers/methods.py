"""The table of search methods. Reading it imports none of their libraries."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from gputune.errors import InputError, did_you_mean
from gputune.search.dimensions import Dimensions
from gputune.search.samplers.adapter import Library

PACKAGES = {"skopt": "scikit-optimize"}  # where the name to install is not the name to import


@dataclass(frozen=True)
class Kind:
    source: str  # "module:builder" in this package
    in_flight: int  # trials that are asked before the first is told
    adaptive: bool = True
    slow: bool = False  # its calls block for long. One from the table then thinks in a child process
    needs: tuple[str, ...] = ()  # modules
    extra: str = ""  # the extra that brings them

    def load(self) -> Callable[[Dimensions, int], Library]:
        module, builder = self.source.split(":")
        return getattr(import_module(f"{__package__}.{module}"), builder)


SAMPLERS: dict[str, Kind] = {
    "random": Kind("adapter:Random", 256, adaptive=False),
    "qmc": Kind("from_optuna:qmc", 256, adaptive=False, needs=("optuna",)),
    "tpe": Kind("from_optuna:tpe", 4, needs=("optuna",)),
    "cmaes": Kind("from_optuna:cmaes", 4, needs=("optuna", "cmaes")),
    "gp": Kind("from_optuna:gp", 2, slow=True, needs=("optuna", "torch"), extra="gp"),
    "hyperopt-random": Kind("from_hyperopt:random", 256, adaptive=False, needs=("hyperopt",), extra="search"),
    "hyperopt-anneal": Kind("from_hyperopt:anneal", 2, needs=("hyperopt",), extra="search"),
    "hyperopt-tpe": Kind("from_hyperopt:tpe", 4, needs=("hyperopt",), extra="search"),
    "hyperopt-atpe": Kind(
        "from_hyperopt:adaptive_tpe", 2, slow=True, needs=("hyperopt", "lightgbm"), extra="search"
    ),
    "skopt-gp": Kind("from_skopt:SkoptGp", 2, slow=True, needs=("skopt",), extra="search"),
    "smac-rf": Kind("from_smac:SmacForest", 2, slow=True, needs=("smac",), extra="search"),
}


def method_of(method: Any) -> Kind:
    """The entry for a name or an Optuna sampler, once it is known that what it needs is installed."""
    optuna = sys.modules.get("optuna")  # whoever holds one of its samplers has imported it
    if optuna and isinstance(method, optuna.samplers.BaseSampler):
        if isinstance(method, optuna.samplers.GPSampler):
            return _installed("GPSampler", SAMPLERS["gp"])
        return SAMPLERS["tpe"]
    if not isinstance(method, str):
        raise InputError(f"The method must be a name or an instance of an Optuna sampler, not {method!r}.")
    if method not in SAMPLERS:
        raise InputError(f"There is no method {method!r}.{did_you_mean(method, SAMPLERS)}")
    return _installed(method, SAMPLERS[method])


def _installed(name: str, method: Kind) -> Kind:
    missing = [PACKAGES.get(module, module) for module in method.needs if find_spec(module) is None]
    if missing:
        extra = f', or `pip install ".[{method.extra}]"` in the gputune checkout' if method.extra else ""
        raise InputError(
            f"The method {name} needs {' and '.join(missing)}. Run `pip install {' '.join(missing)}`{extra}."
        )
    return method
