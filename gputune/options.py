"""Every option, declared once. The command line, the Python calls and the estimators all fill these."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from os import PathLike
from typing import Any, Literal, Self, TypeAlias

from gputune.errors import InputError, did_you_mean

Task: TypeAlias = Literal["binary", "multiclass", "regression"]
SCHEMES = ("kfold", "subsample", "bootstrap")
# What `compare` runs by default: the nine methods of Meaney and others (2025).
STUDY_METHODS = (
    "hyperopt-random", "hyperopt-anneal", "hyperopt-tpe", "hyperopt-atpe",
    "gp", "qmc", "cmaes", "skopt-gp", "smac-rf",
)  # fmt: skip


def option(default: Any, metavar: str, text: str, **rules: Any) -> Any:
    """A field with its help. Rules: `choices`, `least` for a whole number, `parse`, and `many`, which is
    "commas" for a list that may be typed as A,B and "repeat" for one whose items may hold commas."""
    return field(default=default, metadata={"metavar": metavar, "help": text, **rules})


def commas(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def seconds(limit: str | float) -> float:
    """The seconds in a duration such as 90, 45s, 10m or 1.5h."""
    match = re.fullmatch(r"(\d*\.?\d+)\s*(s|sec|m|min|h|)", str(limit).strip().lower())
    if not match or not float(match[1]):
        raise InputError(f"--time-limit must be a duration such as 45s, 10m or 2h, not {limit!r}.")
    return float(match[1]) * {"m": 60, "h": 3600}.get(match[2][:1], 1)


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """How a table is read, and what its columns are for."""

    target: str = option("", "COL", "the outcome column")
    task: Task | None = option(
        None, "", "the kind of outcome (default: from the target)",
        choices=("binary", "multiclass", "regression"),
    )  # fmt: skip
    positive: Any = option(None, "LABEL", "the event; with more than two labels, this one against the rest")
    drop: tuple[str, ...] = option((), "A,B", "columns to leave out", many="commas")
    categorical: tuple[str, ...] = option((), "A,B", "columns whose values are levels", many="commas")
    na: tuple[str, ...] = option((), "TEXT", "a further mark of a missing value", many="repeat")
    encoding: str = option("utf-8", "NAME", "the encoding of text files")
    weight: str | None = option(None, "COL", "sampling weights")
    group: str | None = option(None, "COL", "rows with one value here are never split, such as a patient")
    time: str | None = option(None, "COL", "train on earlier rows and score on later ones")
    folds: str | None = option(None, "COL", "your own outer folds")
    subgroup: str | None = option(None, "COL", "also give results for each level of this column")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        known = [f.name for f in fields(cls)]
        for name in given:
            if name not in known:
                raise InputError(f"There is no option {name!r}.{did_you_mean(name, known)}")
        return cls(**given)

    def __post_init__(self) -> None:
        for f in fields(self):
            flag = "--" + f.name.replace("_", "-")
            object.__setattr__(self, f.name, _checked(flag, getattr(self, f.name), f.metadata))


@dataclass(frozen=True, kw_only=True)
class Options(TableOptions):
    """Everything that `tune` and `compare` take. None leaves the choice to the command."""

    assess: str | None = option(
        None, "", "how the result is assessed (default: nested; compare: holdout)",
        choices=("nested", "holdout", "none"),
    )  # fmt: skip
    outer: int = option(5, "K", "outer folds", least=2)
    repeats: int = option(1, "R", "repeats of the outer split", least=1)
    inner: int | None = option(None, "K", "independent inner folds (default: the other outer folds)", least=1)
    resampling: str = option("kfold", "", "the outer scheme", choices=SCHEMES)
    inner_resampling: str = option("kfold", "", "the inner scheme", choices=SCHEMES)
    method: Any = option("auto", "NAME", "the search: auto, grid, random, tpe, qmc, cmaes, gp and others")
    trials: int | None = option(None, "N", "trials in each search (default: 100; auto sets its own)", least=1)
    time_limit: Any = option(None, "10m", "a limit on the whole run", parse=seconds)
    space: Any = option(None, "FILE", "the search space, in TOML (default: built in)")
    metric: Any = option(
        None, "NAME", "what selects: logloss, auc, brier, ici, pr-auc, balanced-accuracy, f1, rmse, mse, mae "
        "or r2 (default: logloss or rmse; compare: auc)",
    )  # fmt: skip
    select: str = option("best", "", "the selection rule", choices=("best", "one-se"))
    extend: bool = option(False, "", "widen a range whose edge wins, and go on")
    threshold: float | None = option(
        None, "P", "the risk that counts as a positive (default: chosen on inner predictions)", parse=float
    )
    external: Any = option((), "FILE", "a table that only the finished model sees", many="repeat")
    device: str = option("auto", "NAME", "auto, cpu, cuda, or some GPUs as cuda:0,1")
    workers: int | None = option(
        None, "N", "cores to use, or fits at once on each GPU (default: all)", least=1
    )
    scheduler: str | None = option(None, "ADDRESS", "a running Dask scheduler")
    seed: int = option(0, "N", "the seed of every split, search and fit", least=0)
    out: Any = option(None, "DIR", "the run folder; the same command again resumes it")
    report: bool = option(True, "", "skip the report, the baselines and the bootstrap intervals")
    client: Any = None  # a dask.distributed.Client
    splitter: Any = None  # a scikit-learn splitter or a list of (train, test) indices, with assess="none"
    progress: bool = True  # print progress and notices to standard error

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.seed >= 2**32:
            raise InputError(f"--seed must be below {2**32:,}, not {self.seed:,}.")
        if self.threshold is not None and not (isinstance(self.threshold, Real) and 0 < self.threshold < 1):
            raise InputError(f"--threshold must lie between 0 and 1, not {self.threshold!r}.")


def _checked(flag: str, value: Any, rules: Mapping[str, Any]) -> Any:
    if "many" in rules:
        if isinstance(value, Mapping):
            return value
        items = () if value is None else value if isinstance(value, list | tuple | set) else (value,)
        if isinstance(value, str) and rules["many"] == "commas":
            items = commas(value)
        return tuple(str(item) if isinstance(item, PathLike) else item for item in items)
    if value is None:
        return None
    if "choices" in rules and value not in rules["choices"]:
        raise InputError(f"{flag} must be one of {', '.join(rules['choices'])}, not {value!r}.")
    if "least" in rules:
        if not isinstance(value, Integral) or value < rules["least"]:
            raise InputError(f"{flag} must be a whole number of at least {rules['least']}, not {value!r}.")
        return int(value)
    return rules["parse"](value) if "parse" in rules else value
