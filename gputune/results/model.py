"""The saved model: a plain XGBoost booster, with the schema that turns a table into its input."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import xgboost as xgb

from gputune.data import Schema

PROBABILITY = "probability_"
# In UBJSON, the key of a model's levels and the key after it.
_LEVELS, _NEXT = (b"L" + len(key).to_bytes(8) + key for key in (b"cats", b"gbtree_model_param"))


@dataclass(frozen=True)
class Model:
    booster: xgb.Booster
    schema: Schema

    @classmethod
    def of(cls, trained: bytes, schema: Schema) -> "Model":
        if any(column.kind == "category" for column in schema.columns):
            trained = _with_levels(trained, schema)
        booster = xgb.Booster(model_file=bytearray(trained))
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


def _with_levels(trained: bytes, schema: Schema) -> bytes:
    """Fits train on bare codes. XGBoost learns levels only from a data frame, so they are taken from models
    of one row. With them it recodes any frame that it is given, whatever categories that frame has.
    They are spliced in, since rewriting a large model as JSON takes as long as training it."""
    import pandas as pd

    levels = {i: c.levels or ("",) for i, c in enumerate(schema.columns) if c.kind == "category"}
    numbers = {i: [int(v) for v in held] for i, held in levels.items() if all(map(_is_integer, held))}
    blank = {str(i): [0.0] for i in range(len(schema.columns))}
    # From pandas, XGBoost 3.2 garbles text beyond ASCII. From Arrow, no release takes integers.
    texts = {str(i): pa.DictionaryArray.from_arrays([0], list(held)) for i, held in levels.items()}
    donor = _one_row_model(pa.table(blank | texts))
    cats = _levels_in(donor)
    if numbers:
        coded = {str(i): pd.Categorical.from_codes([0], held) for i, held in numbers.items()}
        whole = _levels_in(_one_row_model(pd.DataFrame(blank | coded)))
        for i in numbers:
            ours, theirs = (slice(*found["feature_segments"][i : i + 2]) for found in (cats, whole))
            cats["enc"][i], cats["sorted_idx"][ours] = whole["enc"][i], whole["sorted_idx"][theirs]
    saved = xgb.Booster(model_file=bytearray(json.dumps(donor).encode())).save_raw("ubj")
    section = saved[saved.index(_LEVELS) : saved.rindex(_NEXT)]
    return trained[: trained.index(_LEVELS)] + section + trained[trained.index(_NEXT) :]


def _one_row_model(row: Any) -> dict[str, Any]:
    booster = xgb.train({"nthread": 1}, xgb.DMatrix(row, [0], enable_categorical=True), 1)
    return json.loads(booster.save_raw("json"))


def _levels_in(model: dict[str, Any]) -> dict[str, Any]:
    return model["learner"]["gradient_booster"]["model"]["cats"]


def _is_integer(level: str) -> bool:
    """Whether pandas would read it as a whole number, and write it back the same."""
    return level.removeprefix("-").isdecimal() and len(level) < 19 and str(int(level)) == level
