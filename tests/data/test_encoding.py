"""Tables that meet a finished model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from gputune.data import Column, Schema, encode, load_external
from gputune.errors import InputError
from gputune.options import TableOptions
from tests.data.tables import clinic, load, load_column, load_outcome, saved

NAN = np.nan


def test_columns_are_matched_by_name():
    frame = clinic()
    dataset = load(frame)
    x, notices = encode(frame[frame.columns[::-1]].assign(extra=[[1]] * 60), dataset.schema)
    assert_array_equal(x, dataset.x)
    assert notices == ()
    with pytest.raises(InputError, match=r"lacks 2 columns .*'cost', 'site'\. Did you mean 'Cost'"):
        encode(frame.drop(columns="site").rename(columns={"cost": "Cost"}), dataset.schema)


def test_one_row_alone_means_what_it_did_in_the_table(tmp_path):
    frame = clinic(12)
    dataset = load(frame)
    for row in range(12):
        path = saved(tmp_path, frame[row : row + 1].to_csv(index=False))
        assert_array_equal(encode(path, dataset.schema)[0][0], dataset.x[row])


def test_a_new_level_is_missing_and_counted():
    x, (notice, _) = encode({"a": [1, 3, 1, None]}, load_column([2, 3], categorical="a").schema)
    assert_array_equal(x[:, 0], [NAN, 1, NAN, NAN])
    assert "'a'" in notice and "2 rows" in notice and "'1'" in notice


@pytest.mark.parametrize(
    ("trained", "later", "codes"),
    [
        ([1, 2], [2.0, 1.0], [1, 0]),
        ([1, 2], ["2.0", " 1"], [1, 0]),
        (["01", "02"], [2, 1], [1, 0]),
        ([1, 2], [None, None], [NAN, NAN]),
        (["u", "v"], [NAN, NAN], [NAN, NAN]),
        ([False, True], ["TRUE", "0"], [1, 0]),
        (["250.1", "250.10", "V5"], ["250.10", "250.1"], [1, 0]),
    ],
)
def test_the_training_schema_decides_the_type(trained, later, codes):
    assert_array_equal(encode({"a": later}, load_column(trained, categorical="a").schema)[0][:, 0], codes)


def test_a_file_of_one_column_keeps_its_blank_rows(tmp_path):
    schema = load_column([1, 2], na="-9").schema
    assert_array_equal(encode(saved(tmp_path, "a\n1\n\n-9\n4\n"), schema)[0][:, 0], [1, NAN, NAN, 4])
    assert_array_equal(encode(saved(tmp_path, ",a\n0,7\n1,8\n"), schema)[0][:, 0], [7, 8])


@pytest.mark.parametrize(
    ("trained", "later", "message"),
    [
        ([1, 2], {"a": [1, np.inf]}, "'a' has inf in row 2"),
        ([1, 2], np.array([[NAN], [1e39]]), r"'a' has 1e\+39 in row 2"),
        ([1, 2], {"a": ["low", "high"]}, "'low' in row 1, which is not a number"),
        ([1, 2], np.zeros((2, 3)), "has 3 columns, and the model takes 1"),
        (["2024-01-01"] * 2, {"a": [45292, 45293]}, "45292 in row 1, which is not a date"),
    ],
)
def test_what_the_model_cannot_take_is_refused(trained, later, message):
    with pytest.raises(InputError, match=message):
        encode(later, load_column(trained).schema)


def test_an_external_table_follows_the_training_labels():
    schema = load_outcome(["<30", ">30", "NO"], positive="<30").schema
    table = {"y": ["NO", None, "<30", "<30"], "a": [5, 6, 7, 8], "w": [1, 1, 2, 3]}
    external = load_external(table, schema, TableOptions(weight="w", group="patient", folds="f"))
    assert (external.y.tolist(), external.x[:, 0].tolist()) == ([0, 1, 1], [5, 7, 8])
    assert external.weight.tolist() == [1, 2, 3] and external.group is None
    assert "--group does not apply" in external.notices[1]
    with pytest.raises(InputError, match="'no' in row 2, which is none of the model's labels"):
        load_external({"y": ["NO", "no"], "a": [1, 2]}, schema, TableOptions())


def test_a_frame_of_plain_numbers_means_what_its_columns_do_one_by_one():
    table = pd.DataFrame({"a": [1e-3, np.nan, 7.1], "b": [2**40 + 1, 0, -3], "c": [True, False, True]})
    schema = Schema("y", "binary", tuple(map(Column, "abc")))
    expected = encode(table.to_dict("series"), schema)[0]
    for frame in table, table[["c", "a", "b"]].assign(note="text"), table.astype({"b": "Int64"}):
        assert_array_equal(encode(frame, schema)[0], expected)
    assert encode(table * np.nan, schema)[1] == ("Every predictor is missing in 3 rows.",)
    with pytest.raises(InputError, match=r"Column 'a' has 1e\+39 in row 2"):
        encode(table.assign(a=[0, 1e39, 0]), schema)
    with pytest.raises(InputError, match="Column 'e' has -inf in row 1"):
        few_floats = pd.DataFrame(dict.fromkeys("abcd", 1) | {"e": [-np.inf, 0]})
        encode(few_floats, Schema("y", "binary", tuple(map(Column, "abcde"))))
    with pytest.raises(InputError, match="has no rows"):
        encode(table[:0], schema)
    with pytest.raises(InputError, match="2 columns named 'a'"):
        encode(pd.concat([table, table["a"]], axis=1), schema)
    assert np.isnan(encode(table, replace(schema, na=("-3",)))[0][2, 1])


@pytest.mark.parametrize(
    "levels", [["c", "a", "b"], ["b", "a"], ["a", "b", "new"], ["a", " b", "b"], ["NA", "a", "b"], [1, 2]]
)
def test_a_frame_with_categoricals_means_what_its_columns_do_one_by_one(levels):
    codes = np.arange(7) % (len(levels) + 1) - 1
    table = pd.DataFrame({"n": np.arange(7.0), "k": pd.Categorical.from_codes(codes, levels)})
    for columns in (
        (Column("k", "category", ("1", "a", "b", "c")), Column("n")),
        (Column("k", "category", ("a",)),),
    ):
        for na in (), ("a",):
            schema = Schema("y", "binary", columns, na=na)
            (x, notices), expected = encode(table, schema), encode(table.to_dict("series"), schema)
            assert_array_equal(x, expected[0])
            assert notices == expected[1]
