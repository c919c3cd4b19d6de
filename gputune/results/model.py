"""The saved model: a plain XGBoost booster, with the schema that turns a table into its input."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import xgboost as xgb

from gputune.data import Schema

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
    """Fits train on bare codes. XGBoost learns levels only from a data frame, so they are taken from models
    of one row. With them it recodes any frame that it is given, whatever categories that frame has."""
    import pandas as pd

    levels = {i: c.levels or ("",) for i, c in enumerate(schema.columns) if c.kind == "category"}
    numbers = {i: [int(v) for v in held] for i, held in levels.items() if all(map(_is_integer, held))}
    blank = {str(i): [0.0] for i in range(len(schema.columns))}
    # From pandas, XGBoost 3.2 garbles text beyond ASCII. From Arrow, no release takes integers.
    texts = {str(i): pa.DictionaryArray.from_arrays([0], list(held)) for i, held in levels.items()}
    cats = _learnt_levels(pa.table(blank | texts))
    if numbers:
        coded = {str(i): pd.Categorical.from_codes([0], held) for i, held in numbers.items()}
        whole = _learnt_levels(pd.DataFrame(blank | coded))
        for i in numbers:
            ours, theirs = (slice(*found["feature_segments"][i : i + 2]) for found in (cats, whole))
            cats["enc"][i], cats["sorted_idx"][ours] = whole["enc"][i], whole["sorted_idx"][theirs]
    saved = json.loads(booster.save_raw("json"))
    saved["learner"]["gradient_booster"]["model"]["cats"] = cats
    return xgb.Booster(model_file=bytearray(json.dumps(saved).encode()))


def _learnt_levels(row: Any) -> dict[str, Any]:
    donor = xgb.train({"nthread": 1}, xgb.DMatrix(row, [0], enable_categorical=True), 1)
    return json.loads(donor.save_raw("json"))["learner"]["gradient_booster"]["model"]["cats"]


def _is_integer(level: str) -> bool:
    """Whether pandas would read it as a whole number, and write it back the same."""
    return level.removeprefix("-").isdecimal() and len(level) < 19 and str(int(level)) == level
