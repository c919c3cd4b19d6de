"""The saved model needs nothing of gputune."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xgboost as xgb

import gputune
from tests.support import NUMBERS, compare, make_table, tune


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_stock_xgboost_predicts_the_same_from_a_dense_array(task, tmp_path):
    table = make_table(task=task)
    table[NUMBERS] = (table[NUMBERS] > 0.6).astype(int)  # so that tuning runs in the sparse layout
    table = table.rename(columns={"a": "âge <65 [y]"})
    run = tune(table, space={"max_depth": [1, 3]}, out=tmp_path)
    stock, x = xgb.Booster(model_file=tmp_path / "model.ubj"), table.drop(columns="y").to_numpy()
    assert stock.num_boosted_rounds() == run.summary["selected"]["params"]["n_estimators"]
    assert np.array_equal(stock.predict(xgb.DMatrix(x)), run.predict(table))
    assert np.array_equal(gputune.load(tmp_path).predict(table), run.predict(x))
    assert len(np.unique(run.predict(x), axis=0)) > 1
    assert next(iter(run.summary["importance"]["total_gain"])) == "âge <65 [y]"


@pytest.mark.parametrize(
    "levels",
    [["east", "north", "south", "west"], ["Zürich", "Århus", "東京", "Évora"], [2, 10, -1, 300]],
    ids=["ascii", "beyond ascii", "integers"],
)
def test_stock_xgboost_reads_a_frame_whose_categories_lack_a_level(levels, tmp_path):
    table = make_table(240)
    table["a"] = np.array(levels)[np.digitize(table["a"], [-0.7, 0, 0.7])]
    other = ["x", "y", "z"] if isinstance(levels[0], int) else [30, 4, 100]
    table["b"] = np.array(other)[np.digitize(table["b"], [-1, 1])]
    run = tune(table, categorical="a,b", out=tmp_path)
    stock = xgb.Booster(model_file=tmp_path / "model.ubj")
    for absent, other_absent in zip((None, *levels), (None, *other, None), strict=True):
        rows = table[(table["a"] != absent) & (table["b"] != other_absent)][NUMBERS]
        frame = xgb.DMatrix(rows.astype({"a": "category", "b": "category"}), enable_categorical=True)
        try:
            assert np.array_equal(stock.predict(frame), run.predict(rows))
        except xgb.core.XGBoostError:  # it refuses, since it garbles such levels in any pandas frame
            assert xgb.__version__ < "3.5" and "東京" in levels
    assert run.summary["importance"]["total_gain"]["a"] > 0.5


def test_an_unseen_level_is_missing_and_a_notice_says_so():
    table = make_table().assign(site=lambda t: np.where(t["a"] > 0, "p", "q")).drop(columns="a")
    run = tune(table)
    with pytest.warns(UserWarning, match="'site'.*3 rows"):
        unseen = run.predict(table[:3].assign(site="new"))
    assert np.array_equal(unseen, run.predict(table[:3].assign(site=pd.NA)))


def test_a_model_trained_on_part_of_the_rows_predicts_as_it_was_assessed(tmp_path):
    table = make_table(200, folds=4)
    table["a"] = np.array(list("bdf"))[np.digitize(table["a"], [-0.5, 0.5])]
    table.loc[[3, 7], "a"] = "a"  # a level of the test rows only, which sorts first
    run = compare(table, ["grid"], folds="fold", space={"max_depth": [1, 2]}, out=tmp_path)
    with pytest.warns(UserWarning, match="not seen in training in 2 rows"):
        predicted = gputune.load(tmp_path).predict(table[table.fold == 3])
    assert np.array_equal(predicted, run.rows()["prediction"])


def test_levels_beyond_ascii_are_read_from_an_arrow_table_on_every_xgboost(tmp_path):
    table = make_table()
    table["a"] = np.array(["Zürich", "Århus", "東京"])[np.digitize(table["a"], [-0.5, 0.5])]
    run = tune(table, out=tmp_path)
    rows = table[table["a"] != "Zürich"][NUMBERS]
    arrow = pa.table({**rows, "a": pa.array(rows["a"].tolist()).dictionary_encode()})
    stock = xgb.Booster(model_file=tmp_path / "model.ubj")
    assert np.array_equal(stock.predict(xgb.DMatrix(arrow, enable_categorical=True)), run.predict(rows))
