"""Everything that is settled, and checked, before the first fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import xgboost as xgb

from gputune.data import Dataset, Schema, load_dataset, load_external
from gputune.engine.devices import Placement, place, requested_device
from gputune.engine.fit import Job
from gputune.engine.memory import Footprint
from gputune.engine.settings import check_space
from gputune.engine.tables import seen_levels
from gputune.errors import InputError
from gputune.metrics import Metric, get_metric
from gputune.options import Options
from gputune.resampling import Plan, make_plan
from gputune.search.methods import Method
from gputune.search.parameters import ROUNDS
from gputune.search.space import Space, built_in, read_space

DEFAULT = "default"  # XGBoost's own settings, as a method
BY_THRESHOLD = ("balanced-accuracy", "f1")
BY_RANK = ("auc", "pr-auc", *BY_THRESHOLD)


@dataclass(frozen=True)
class Setup:
    command: str  # "tune" or "compare"
    source: str | None  # the path of the data, when it is a file
    options: Options
    data: Dataset
    plan: Plan
    metric: Metric
    methods: tuple[Method, ...]
    placement: Placement
    schema: Schema  # of the saved model: it has only the levels of its training rows
    external: Mapping[str, Dataset]
    typed: str | None = None  # the command that repeats the run, where the options cannot tell it

    @property
    def job(self) -> Job:
        return Job.of(self.data, self.plan.sets, self.metric, self.options.threshold, self.options.seed)

    @property
    def default(self) -> Method:
        return Method("grid", Space({}, {ROUNDS: 100}), None, self.options.seed, DEFAULT)

    @property
    def identity(self) -> dict[str, Any]:
        """What makes a run the run it is. Budgets, workers, external tables and output options may change."""
        threshold = self.options.threshold if self.metric.name in BY_THRESHOLD else None
        return {
            "command": self.command,
            "data": self.data.fingerprint,
            "plan": self.plan.fingerprint,
            "space": self.methods[0].space.to_json(),
            "method": [method.name for method in self.methods],
            "metric": [self.metric.name, self.metric.maximise, threshold, self._metric_sample()],
            "seed": self.options.seed,
            "XGBoost version": xgb.__version__,
            "device": self.placement.kind,
        }

    def _metric_sample(self) -> str | None:
        """Tells a user's metric from another of the same name, by its score on seeded random predictions."""
        if self.options.metric is None or isinstance(self.options.metric, str):
            return None
        y, rng = self.data.y, np.random.default_rng(0)
        p: np.ndarray
        if self.schema.task == "multiclass":
            p = rng.dirichlet(np.ones(len(self.schema.labels)), len(y))
        else:
            p = rng.permutation(y) if self.schema.task == "regression" else rng.random(len(y))
        return f"{self.metric.bind(y, self.data.weight)(p):.8g}"


def prepare(command: str, source: Any, options: Options, methods: Sequence[Any]) -> Setup:
    """`source` is a path, a table, or a `Dataset`. What needs no data is checked before any is read."""
    written = None if options.space is None else read_space(options.space)
    placement = requested_device(options, wants_gpu=written is not None and written.wants_gpu)
    _methods(methods, written, options, categories=False)
    data = source if isinstance(source, Dataset) else load_dataset(source, options)
    task = data.schema.task
    if options.threshold is not None and task != "binary":
        raise InputError(f"--threshold needs a binary outcome, and this one is {task}.")
    usual = (
        "rmse" if task == "regression" else "auc" if (command, task) == ("compare", "binary") else "logloss"
    )
    metric = get_metric(usual if options.metric is None else options.metric, task)
    options = replace(options, assess=options.assess or ("holdout" if command == "compare" else "nested"))
    chosen = _methods(methods, written, options, any(c.kind == "category" for c in data.schema.columns))
    for method in chosen:
        check_space(method.space, data.schema)
    tunes = any(method.space.needs_tuning for method in chosen)
    plan = make_plan(data, options, tunes=tunes, refit=command == "tune", both_classes=metric.name in BY_RANK)
    schema = _saved_schema(data, plan)
    path = str(source) if isinstance(source, str | Path) else None
    placement = place(placement, Footprint.of(data.x, data.schema))
    return Setup(
        command, path, options, data, plan, metric, chosen, placement, schema, _external(options, schema)
    )


def _methods(
    methods: Sequence[Any], written: Space | None, options: Options, categories: bool
) -> tuple[Method, ...]:
    spaces = [written or built_in(categories, method) for method in methods]
    chosen = tuple(
        Method(m, space, options.trials, options.seed) for m, space in zip(methods, spaces, strict=True)
    )
    names = [method.name for method in chosen]
    if not names or len(set(names)) < len(names):
        raise InputError(f"--methods must name each method once, not {names}.")
    return chosen


def _saved_schema(data: Dataset, plan: Plan) -> Schema:
    columns = list(data.schema.columns)
    for i, held in seen_levels(data.x, plan.sets[plan.final], data.schema).items():
        columns[i] = replace(columns[i], levels=tuple(columns[i].levels[k] for k in np.flatnonzero(held)))
    return replace(data.schema, columns=tuple(columns))


def _external(options: Options, schema: Schema) -> dict[str, Dataset]:
    """Tables are known by their file names, by their whole paths where those clash, or by a dict's keys."""
    given = options.external
    if not isinstance(given, Mapping):
        short = [Path(s).name if isinstance(s, str) else f"external {i + 1}" for i, s in enumerate(given)]
        given = {name if short.count(name) == 1 else s: s for name, s in zip(short, given, strict=True)}
    return {str(name): load_external(source, schema, options) for name, source in given.items()}
