"""From a source and the options to a Dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gputune.data.cells import Cells
from gputune.data.dataset import Dataset
from gputune.data.encoding import categories_of, encode_table
from gputune.data.leakage import perfect_predictors
from gputune.data.matrix import each, stack
from gputune.data.outcomes import encode_outcome, learn_outcome
from gputune.data.predictors import NAMELESS, Predictor, understand
from gputune.data.roles import READERS
from gputune.data.schema import Column, Schema
from gputune.data.sources import open_table, to_arrow
from gputune.data.table import Request, Table
from gputune.data.wording import counted, listed
from gputune.errors import InputError
from gputune.options import TableOptions


def load_dataset(source: Any, options: TableOptions) -> Dataset:
    """A training table, from a path or from memory."""
    if options.target in (None, ""):
        raise InputError("Name the outcome column with --target.")
    table = _open(source, options.target, options, options.categorical)
    columns = {"target": (table, table.require(options.target, "--target")), **_roles(table, options)}
    return _training(table, columns, options, numbers_may_identify=True)


def load_arrays(x: Any, y: Any, options: TableOptions, *, weight: Any = None, group: Any = None) -> Dataset:
    """Predictors and outcome given apart. Only text is ever left out as an identifier."""
    if y is None:
        raise InputError("Tuning requires y to be passed, but the target y is None.")
    table = open_table(x, Request(as_text=options.categorical, encoding=options.encoding))
    columns = _roles(table, options)
    for role, name, vector in (
        ("target", options.target or "y", y),
        ("weight", "weight", weight),
        ("group", "group", group),
    ):
        if vector is not None:
            values = to_arrow(vector)
            if len(values) != table.n_rows:
                raise InputError(f"There are {table.n_rows} rows of predictors, but {len(values)} of {name}.")
            columns[role] = (open_table({name: values}, Request()), name)
    return _training(table, columns, options, numbers_may_identify=False)


def load_external(source: Any, schema: Schema, options: TableOptions) -> Dataset:
    """A table under the training schema, with weights, groups and subgroups where it has those columns."""
    table = _open(source, schema.target, options, categories_of(schema))
    columns = {"target": (table, table.require(schema.target, "--target"))}
    lacking = []
    for role in ("weight", "group", "subgroup"):
        if (name := getattr(options, role)) is not None:
            if (found := table.find(name)) is None:
                lacking.append(f"{table.title} has no column {name!r}, so --{role} does not apply to it.")
            else:
                columns[role] = (table, found)
    try:
        known = _Known.of(table, columns, schema.na)
        x, notices = encode_table(table, schema, known.rows)
        return known.dataset(x, schema, (*lacking, *notices))
    except InputError as error:
        raise InputError(
            str(error) if table.title in str(error) else f"External {table.name}: {error}"
        ) from None


def load_predictions(source: Any, outcome: str, predictions: list[str], options: TableOptions) -> Dataset:
    """Outcomes and given predictions. Here `x` holds the prediction columns, and `x` and `y` are float64."""
    table = _open(source, outcome, options, precise=True)
    columns = {"target": (table, table.require(outcome, "--outcome")), **_roles(table, options)}
    names = [table.require(name, "--prediction") for name in predictions]
    if not names:
        raise InputError("Name a column of predictions with --prediction.")
    known = _Known.of(table, columns, _marks(options))
    schema = learn_outcome(known.outcome, options.task, options.positive, len(names))
    vectors = []
    for name in names:
        cells = table.cells(name, known.na, known.rows)
        vectors.append(cells.numbers("Predictions must be numbers.").astype(np.float64))
        if not np.isfinite(vectors[-1]).all():
            cells.refuse(~np.isfinite(vectors[-1]), ". Every row with an outcome needs a finite prediction.")
    dataset = known.dataset(np.column_stack(vectors), replace(schema, columns=tuple(map(Column, names))))
    y = known.outcome.numbers("") if schema.task == "regression" else dataset.y
    return replace(dataset, y=y.astype(np.float64))


_Columns = dict[str, tuple[Table, str]]  # where the column of each role is


@dataclass(frozen=True)
class _Known:
    """The rows whose outcome is known, with their weights, groups and the like."""

    name: str
    na: tuple[str, ...]
    rows: np.ndarray
    outcome: Cells
    roles: dict[str, Any]
    notices: tuple[str, ...]

    @classmethod
    def of(cls, table: Table, columns: _Columns, na: tuple[str, ...]) -> "_Known":
        holder, target = columns["target"]
        outcome, notices = holder.cells(target, na), table.notices
        rows = np.flatnonzero(~outcome.missing)
        if not len(rows):
            raise InputError(f"The target {target!r} is missing in every row.")
        if len(rows) < table.n_rows:
            outcome = holder.cells(target, na, rows)
            notices += (f"Left out {counted(table.n_rows - len(rows), 'row')} with no value of {target!r}.",)
        roles = {
            role: READERS[role](holder.cells(name, na, rows))
            for role, (holder, name) in columns.items()
            if role != "target"
        }
        return cls(table.name, na, rows, outcome, roles, notices)

    def dataset(self, x: np.ndarray, schema: Schema, notices: Sequence[str] = ()) -> Dataset:
        y = encode_outcome(self.outcome, schema)
        notices = (*self.notices, *notices)
        return Dataset(x=x, y=y, schema=schema, rows=self.rows, name=self.name, notices=notices, **self.roles)


def _marks(options: TableOptions) -> tuple[str, ...]:
    return tuple(sorted({str(mark).strip() for mark in options.na}))


def _open(
    source: Any, target: str, options: TableOptions, as_text: Sequence[str] = (), precise: bool = False
) -> Table:
    roles = [name for role in READERS if (name := getattr(options, role)) is not None]
    return open_table(source, Request([target], [target, *roles, *as_text], options.encoding, precise))


def _roles(table: Table, options: TableOptions) -> _Columns:
    named = {role: name for role in READERS if (name := getattr(options, role)) is not None}
    return {role: (table, table.require(name, f"--{role}")) for role, name in named.items()}


def _training(table: Table, columns: _Columns, options: TableOptions, numbers_may_identify: bool) -> Dataset:
    dropped = dict.fromkeys(table.require(name, "--drop") for name in options.drop)
    categorical = {table.require(name, "--categorical") for name in options.categorical}
    for role, place in columns.items():
        if role != "target" and place[0] is columns["target"][0] and place[1] == columns["target"][1]:
            raise InputError(f"Column {place[1]!r} cannot be both the target and --{role}.")
    known = _Known.of(table, columns, _marks(options))
    schema = learn_outcome(known.outcome, options.task, options.positive)

    reserved = {name for role, (holder, name) in columns.items() if holder is table and role != "subgroup"}
    names = [name for name in table.names if name not in reserved and name not in dropped]
    notices = [f"Left out {listed(list(dropped))}, as --drop asks."] if dropped else []
    if nameless := [name for name in names if NAMELESS.fullmatch(name) and numbers_may_identify]:
        notices.append(f"Left out {listed(nameless)}: a column with no name is a saved index, or stray.")
        names = [name for name in names if name not in nameless]

    def read(name: str) -> Predictor | str:
        return understand(table.cells(name, known.na, known.rows), name in categorical, numbers_may_identify)

    found = each(read, names, len(names) * len(known.rows))
    notices += [notice for notice in found if isinstance(notice, str)]
    predictors = [predictor for predictor in found if isinstance(predictor, Predictor)]
    if not predictors:
        raise InputError(" ".join([f"{table.title} has no column to predict from.", *notices]))
    schema = replace(schema, columns=tuple(p.column for p in predictors), na=known.na)
    dataset = known.dataset(stack([p.values for p in predictors], len(known.rows)), schema, notices)
    warnings = tuple(p.warning for p in predictors if p.warning)
    return replace(dataset, warnings=warnings + perfect_predictors(dataset.x, dataset.y, schema))
