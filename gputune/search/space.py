"""Search spaces: read from TOML or a dict, checked before the first fit, or built in."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gputune.errors import InputError, did_you_mean
from gputune.search.dimensions import Choice, Dimension, Dimensions, Params, Range
from gputune.search.parameters import ALIASES, INSTEAD, NUMBERS, OTHERS, ROUNDS, SETTLED

ONE_HOT = 100_000  # a `max_cat_to_onehot` beyond any column's levels


@dataclass(frozen=True)
class Space:
    dimensions: Dimensions
    fixed: Params
    wants_gpu: bool = False

    @property
    def needs_tuning(self) -> bool:
        return bool(self.dimensions) or ROUNDS not in self.fixed

    def values(self, name: str) -> tuple[Any, ...]:
        """The fixed value of a parameter, its candidates, or the ends of its range."""
        match self.dimensions.get(name):
            case Choice(values):
                return values
            case Range(low, high):
                return low, high
        return (self.fixed[name],) if name in self.fixed else ()

    def to_json(self) -> dict[str, Any]:
        """The space as a user would write it."""
        written = {
            name: list(d.values)
            if isinstance(d, Choice)
            else {k: v for k, v in asdict(d).items() if k != "whole"}
            for name, d in self.dimensions.items()
        }
        return written | self.fixed


def built_in(categories: bool, method: object = None) -> Space:
    """Ranges that suit most tables. A grid gets a few candidates in place of them."""
    written: dict[str, Any] = {
        "learning_rate": {"low": 0.01, "high": 0.3, "log": True},
        "max_depth": {"low": 2, "high": 10},
        "min_child_weight": {"low": 0.5, "high": 64.0, "log": True},
        "subsample": {"low": 0.5, "high": 1.0},
        "colsample_bytree": {"low": 0.3, "high": 1.0},
        "reg_lambda": {"low": 0.01, "high": 100.0, "log": True},
        "reg_alpha": {"low": 0.001, "high": 10.0, "log": True},
    }
    if method == "auto":  # it screens with few bins
        written["max_bin"] = [64, 256]
    if method == "grid":
        written = {
            "learning_rate": 0.05,
            "max_depth": [2, 4, 6, 8],
            "min_child_weight": [1, 8],
            "subsample": 0.8,
            "colsample_bytree": [0.4, 0.8],
        }
    if categories:  # XGBoost's own default differs between releases
        written["max_cat_to_onehot"] = [4, ONE_HOT]
    return read_space(written)


def read_space(source: Mapping[str, Any] | str | Path) -> Space:
    written = source if isinstance(source, Mapping) else _read_file(source)
    dimensions: dict[str, Dimension] = {}
    fixed: Params = {}
    for given, value in written.items():
        name = ALIASES.get(given, given)
        if name in dimensions or name in fixed:
            raise InputError(f"The space sets {name} twice, once as {given}.")
        if not _is_tunable(name, value):
            continue
        entry = _entry(name, value)
        if isinstance(entry, Range) or len(entry.values) > 1:
            dimensions[name] = entry
        else:
            fixed[name] = entry.values[0]
    wants_gpu = "gpu_hist" in np.atleast_1d(written.get("tree_method", ""))
    return Space(dict(sorted(dimensions.items())), fixed, wants_gpu)


def _read_file(path: Any) -> dict[str, Any]:
    if not isinstance(path, str | Path):
        raise InputError(f"The space must be a dict or a TOML file, not a {type(path).__name__}.")
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the space {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"The space {path} is not valid TOML in UTF-8: {error}.") from None


def _is_tunable(name: str, value: Any) -> bool:
    if name in INSTEAD:
        raise InputError(f"The space cannot set {name}: {INSTEAD[name]}.")
    if name in SETTLED:
        if any(v not in SETTLED[name] for v in np.atleast_1d(value).tolist()):
            raise InputError(f"gputune trains only with {name} = {SETTLED[name][0]!r}, not {value!r}.")
        return False
    if name not in NUMBERS and name not in OTHERS:
        hint = did_you_mean(name, [*NUMBERS, *OTHERS])
        raise InputError(f"The space has an unknown parameter {name!r}.{hint}")
    return True


def _entry(name: str, value: Any) -> Dimension:
    """A dimension, where a fixed value is a choice of one."""
    if hasattr(value, "ppf"):
        value = _from_scipy(value)
    if name in NUMBERS and isinstance(value, Mapping):
        return _range(name, value)
    listed = isinstance(value, Sequence | np.ndarray) and not isinstance(value, str)
    if name.endswith("_constraints"):  # a list is one constraint, unless it lists whole constraints
        whole = (Mapping, str, list, tuple) if name == "monotone_constraints" else (Mapping, str)
        listed = listed and all(isinstance(v, whole) for v in value)
    values = [_plain(v) for v in (value if listed else [value])]
    if not values:
        raise InputError(f"The space lists no candidates for {name}.")
    if name not in NUMBERS:
        return Choice(tuple(v for i, v in enumerate(values) if v not in values[:i]))
    numbers = sorted({_number(name, v) for v in values})
    _check_reach(name, [(v, v) for v in numbers])
    return Choice(tuple(numbers))


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(v) for key, v in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(v) for v in value]
    if callable(value):
        raise InputError(f"The space holds a function, {value!r}. Use XGBoost's named objectives.")
    return value.item() if isinstance(value, np.generic) else value


def _from_scipy(distribution: Any) -> Any:
    """Uniform distributions are ranges. Any other is represented by 200 of its quantiles."""
    low, high = distribution.support()
    match distribution.dist.name:
        case "randint":
            return {"low": int(low), "high": int(high)}
        case "uniform" | "loguniform" | "reciprocal" as kind:
            return {"low": float(low), "high": float(high), "log": kind != "uniform"}
    return distribution.ppf((np.arange(200) + 0.5) / 200)


def _number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise InputError(f"{name} takes numbers, not {value!r}.")
    if not NUMBERS[name].whole:
        return value
    if value != int(value):
        raise InputError(f"{name} takes whole numbers, not {value!r}.")
    return int(value)


def _range(name: str, written: Mapping[str, Any]) -> Dimension:
    log = written.get("log", False)
    if set(written) - {"log"} != {"low", "high"} or not isinstance(log, bool):
        raise InputError(f"The range of {name} takes low, high and log = true or false, not {dict(written)}.")
    low, high = (_number(name, _plain(written[end])) for end in ("low", "high"))
    if low > high:
        raise InputError(f"The range of {name} has low = {low} above high = {high}.")
    if log and low <= 0:
        raise InputError(f"The range of {name} is on a log scale, so low must be above 0, not {low}.")
    _check_reach(name, [(low, high)])
    whole = isinstance(low, int) and isinstance(high, int) and NUMBERS[name].high > 2
    return Range(low, high, log, whole) if low < high else Choice((low,))


def _check_reach(name: str, spans: list[tuple[float, float]]) -> None:
    """Refuse values that could exhaust the machine, and a parameter with no valid value at all.

    Other invalid values cost nothing: XGBoost rejects them, and their trials are recorded as failed.
    """
    limits, least, most = NUMBERS[name], spans[0][0], spans[-1][1]
    if limits.whole and most > limits.high:
        raise InputError(f"{name} = {most} is beyond gputune's limit of {limits.high}.")
    if (name == ROUNDS and least < 1) or all(high < limits.low or low > limits.high for low, high in spans):
        allowed = f"at least {limits.low}" if math.isinf(limits.high) else f"{limits.low} to {limits.high}"
        raise InputError(f"{name} must be {allowed}, not {least}.")
