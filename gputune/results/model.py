"""The saved model: a plain XGBoost booster, with the schema that turns a table into its input."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import xgboost as xgb

from gputune.data import Column, Schema

PROBABILITY = "probability_"


@dataclass(frozen=True)
class Model:
    booster: xgb.Booster
    schema: Schema

    @classmethod
    def of(cls, trained: bytes, schema: Schema) -> "Model":
        booster = xgb.Booster(model_file=bytearray(trained))
        if any(column.kind == "category" for column in schema.columns):
            booster = _with_levels(booster, schema)
        # An attribute, since XGBoost refuses some names, and with names it refuses plain arrays.
        booster.set_attr(columns=json.dumps([column.name for column in schema.columns]))
        return cls(booster, schema)

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Probabilities or values for an encoded matrix."""
        return self.booster.inplace_predict(x, validate_features=False)


def prediction_columns(p: np.ndarray, schema: Schema) -> dict[str, Any]:
    """`prediction`; for several classes that is the likeliest label, and each class has a probability."""
    if schema.task != "multiclass":
        return {"prediction": p}
    by_class = {
        f"{PROBABILITY}{label}": np.ascontiguousarray(p[:, k]) for k, label in enumerate(schema.labels)
    }
    return {"prediction": labels_of(p.argmax(axis=1), schema), **by_class}


def labels_of(classes: np.ndarray, schema: Schema) -> pa.Array:
    return pa.array(schema.labels).take(classes.astype(np.intp))


def _with_levels(booster: xgb.Booster, schema: Schema) -> xgb.Booster:
    """Fits train on bare codes. XGBoost learns levels only from a data frame, so they are taken from a model of
    one row. With them it recodes any frame that it is given, whatever categories that frame has."""
    import pandas as pd

    row = {
        str(i): pd.Categorical.from_codes([0], _levels(column)) if column.kind == "category" else [0.0]
        for i, column in enumerate(schema.columns)
    }
    donor = xgb.train({"nthread": 1}, xgb.DMatrix(pd.DataFrame(row), [0], enable_categorical=True), 1)
    saved, levels = (json.loads(b.save_raw("json")) for b in (booster, donor))
    saved["learner"]["gradient_booster"]["model"]["cats"] = levels["learner"]["gradient_booster"]["model"][
        "cats"
    ]
    return xgb.Booster(model_file=bytearray(json.dumps(saved).encode()))


def _levels(column: Column) -> list[Any]:
    """Whole numbers where every level is one, as pandas would read them. Else text."""
    levels = column.levels or ("",)
    plain = all(v.removeprefix("-").isdecimal() and len(v) < 19 and str(int(v)) == v for v in levels)
    return [int(v) for v in levels] if plain else list(levels)
