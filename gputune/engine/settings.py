"""From a candidate's parameters to the settings of an XGBoost booster."""

import json
from collections.abc import Mapping
from typing import Any

from gputune.data import Schema
from gputune.errors import InputError, did_you_mean
from gputune.search.dimensions import Params
from gputune.search.space import Space

# The first of each is the default. Others would not predict probabilities, or values.
OBJECTIVES = {
    "binary": ("binary:logistic", "reg:logistic"),
    "multiclass": ("multi:softprob",),
    "regression": (
        "reg:squarederror",
        "reg:squaredlogerror",
        "reg:absoluteerror",
        "reg:pseudohubererror",
        "reg:quantileerror",
        "reg:logistic",
        "reg:gamma",
        "reg:tweedie",
        "count:poisson",
    ),
}


def booster_settings(params: Params, schema: Schema, seed: int) -> Params:
    settings = {"objective": OBJECTIVES[schema.task][0], "tree_method": "hist", "seed": seed} | params
    if schema.task == "multiclass":
        settings["num_class"] = len(schema.labels)
    if not isinstance(signs := params.get("monotone_constraints", ""), str):
        if isinstance(signs, Mapping):
            by_position = {_position(name, schema): sign for name, sign in signs.items()}
            signs = [by_position.get(i, 0) for i in range(len(schema.columns))]
        settings["monotone_constraints"] = _signs(signs, schema)
    if not isinstance(groups := params.get("interaction_constraints", ""), str):
        settings["interaction_constraints"] = json.dumps([[_position(c, schema) for c in g] for g in groups])
    return settings


def _signs(signs: Any, schema: Schema) -> tuple[int, ...]:
    if not isinstance(signs, list) or any(sign not in (-1, 0, 1) for sign in signs):
        raise InputError("monotone_constraints takes -1, 0 or 1 for each column, such as {age = 1}.")
    if len(signs) != len(schema.columns):
        raise InputError(
            f"monotone_constraints lists {len(signs)} signs, and there are {len(schema.columns)} predictors. "
            "Give them by name, such as {age = 1}."
        )
    return tuple(map(int, signs))


def _position(column: Any, schema: Schema) -> int:
    names = [c.name for c in schema.columns]
    if column in names:
        return names.index(column)
    if str(column).isdecimal() and int(column) < len(names):  # a fit's JSON turns a position into text
        return int(column)
    raise InputError(
        f"A constraint names {column!r}, which is no predictor.{did_you_mean(str(column), names)}"
    )


def check_space(space: Space, schema: Schema) -> None:
    """Refuse, before the first fit, settings that do not suit the table."""
    for objective in space.values("objective"):
        if objective not in OBJECTIVES[schema.task]:
            suited = ", ".join(OBJECTIVES[schema.task])
            raise InputError(f"The objective {objective!r} does not suit a {schema.task} task. Use {suited}.")
    for name in ("monotone_constraints", "interaction_constraints"):
        for value in space.values(name):
            booster_settings({name: value}, schema, 0)
