"""What a column is taken to be, and when it is refused or left out."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from gputune.data import Column, Schema, limits, matrix
from gputune.errors import InputError
from tests.data.tables import clinic, load, load_column, saved

NAN = np.nan


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12", "?", "NA", ".", " 9 ", "", None], [12, NAN, NAN, NAN, 9, NAN, NAN]),
        ([12, "15", None, 9.5], [12, 15, NAN, 9.5]),
        (["1,5", "1.234,5", "−2"], [1.5, 1234.5, -2]),
        (["1,234.5", "+3", "1e3", ".5"], [1234.5, 3, 1000, 0.5]),
        (["1\u202f234", "1'000"], [1234, 1000]),
        (["TRUE", "false", None], [1, 0, NAN]),
        ([True, False, None], [1, 0, NAN]),
        ([Decimal("1.25"), None], [1.25, NAN]),
        ([None, None], [NAN, NAN]),
        (["?", ""], [NAN, NAN]),
        ([7, 7], [7, 7]),
        (pd.to_timedelta([36, None], "h"), [1.5, NAN]),
    ],
)
def test_numbers(cells, values):
    dataset = load_column(cells)
    assert dataset.schema.columns == (Column("a", "number"),)
    assert_array_equal(dataset.x[:, 0], values)


@pytest.mark.parametrize("cells", [[-999, 4], [-999.0, 4.0], ["-999.0", "4"], ["refused", "4"]])
def test_the_users_marks_are_missing(cells):
    assert_array_equal(load_column(cells, na=["-999", "refused"]).x[:, 0], [NAN, 4])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["12", "15", "<5", "9"], "'a' has '<5' in row 3.*--na.*--categorical"),
        (["<5"] * 9 + ["12", "15", "9"], "'<5' in row 1"),
        ([1.0, np.inf], "'a' has inf in row 2"),
        ([1.0, 2.0, -1e39], r"'a' has -1e\+39 in row 3"),
        (["1", "Inf"], "'Inf' in row 2"),
        (["1,500", "2,250"], "decimals or thousands"),
        (["1,5", "2.5"], "among numbers"),
        (["5%", "12%"], "'5%' in row 1.*not a plain number"),
        ([f"{60 + i} kg" for i in range(20)], "not a plain number"),
        (["01/02/2024", "03/04/2024"], "'01/02/2024' in row 1, where day and month could be swapped"),
        (["13/02/2024", "02/14/2024"], "no date like its others"),
        (["2024-02-30", "2024-02-01"], "'2024-02-30' in row 1"),
        (["13/02/24", "14/02/24"], "only two digits"),
        (["2024-02-03", "2024-02-01", "soon"], "'soon' in row 3, among dates"),
        ([[1], [2]], "holds list"),
    ],
)
def test_a_cell_that_could_be_misread_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        load_column(pd.Series(cells))


@pytest.mark.parametrize(
    "text",
    ["1970-01-14 12:00", "1970/1/14 12:00:00", "14.01.1970 12:00", "1/14/1970 12:00 PM", "14 Jan 1970 12:00",
     "January 14, 1970 12:00", "1970-01-14T14:00:00+02:00", "1970-01-14 12:00:00 UTC"],
)  # fmt: skip
def test_dates_are_days_since_1970(text):
    dataset = load_column([text, None])
    assert dataset.schema.columns[0].kind == "date"
    assert_array_equal(dataset.x[:, 0], [13.5, NAN])


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["None", ">8", "Norm", "?"], (">8", "None", "Norm")),
        ([10, 2, None], ("2", "10")),
        (["10.0", "2", "2.0"], ("2", "10")),
        (np.float32([0.1, 2]), ("0.1", "2")),
        (["250.10", "250.1"], ("250.1", "250.10")),
        (["007", "7"], ("007", "7")),
        (["V57", "428", "250.83"], ("250.83", "428", "V57")),
        (["TRUE", "true", "false"], ("False", "True")),
    ],
)
def test_levels(cells, levels):
    assert load_column(cells, categorical="a").schema.columns == (Column("a", "category", levels),)


@pytest.mark.parametrize("cells", [pd.Categorical([3, 1]), pd.cut([1, 9], 2), pd.Categorical(["3", "x"])])
def test_a_declared_category_stays_one(cells):
    assert load_column(pd.Series(cells)).schema.columns[0].kind == "category"


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.permutations(range(60)))
def test_the_order_of_rows_changes_no_code(order):
    frame = clinic()
    dataset, shuffled = load(frame), load(frame.iloc[order])
    assert shuffled.schema == dataset.schema
    assert_array_equal(shuffled.x, dataset.x[order])


def test_identifiers_are_left_out_with_a_notice():
    order = np.random.default_rng(0).permutation(60)
    extra = {"name": [f"P{i}" for i in order], "n": order + 1, "income": 7 * order}
    extra["patient_id"] = np.where(order == 5, NAN, 7 * order)
    dataset = load(clinic().assign(**extra))
    assert [notice.split("'")[1] for notice in dataset.notices] == ["name", "n", "patient_id"]
    assert dataset.schema.columns[-1].name == "income"


def test_levels_that_look_like_a_slip_are_pointed_out():
    cells = ["Male", "Male", "MALE", "Female"]
    (warning,) = load_column(cells).warnings
    assert "both 'MALE' and 'Male'" in warning
    assert load_column(cells, categorical="a").warnings == ()


def test_an_identifier_that_repeats():
    frame = clinic(180).assign(patient=[f"P{i // 3}" for i in range(180)])
    with pytest.raises(InputError, match=r"'patient'.*--group.*--drop.*--categorical"):
        load(frame)
    assert load(frame, group="patient").group.max() == 59
    assert len(load(frame, categorical="patient").schema.columns[-1].levels) == 60
    (warning,) = load(clinic(180).assign(patient_nbr=np.arange(180) // 3)).warnings
    assert "'patient_nbr'" in warning and "--group" in warning


@pytest.mark.parametrize("target", ["y", "site", "cost"])
def test_a_copy_of_the_target_is_named(target):
    frame = clinic(400)
    assert load(frame, target).warnings == ()
    (warning,) = load(frame.assign(copy=frame[target]), target).warnings
    assert "'copy' alone predicts" in warning


def test_other_giveaways_are_named_and_a_near_miss_is_not():
    frame = clinic(400)
    event = frame.y == "yes"
    near = event ^ (frame.index == 201)
    warnings = load(
        frame.assign(gap=frame.cost + 1e4 * event, died=frame.seen.where(event), near=near)
    ).warnings
    assert [warning.split("'")[1] for warning in warnings] == ["gap", "died"]


def test_columns_with_a_role(tmp_path):
    text = (
        "a,w,g,t,f,s,y\n1,2,90071992547409931,2024-01-01 10:00:01,10,m,0\n2,,,,,,\n"
        "3,.5,90071992547409932,2024-01-01 10:00:00,2,,1\n4,1,90071992547409931,2024-01-01 10:00:01,2,f,1\n"
    )
    dataset = load(saved(tmp_path, text), weight="w", group="g", time="t", folds="f", subgroup="s")
    assert [column.name for column in dataset.schema.columns] == ["a", "s"]
    assert (dataset.weight.tolist(), dataset.group.tolist()) == ([2, 0.5, 1], [0, 1, 0])
    assert (dataset.time.tolist(), dataset.folds.tolist()) == ([1, 0, 1], [1, 0, 0])
    assert dataset.subgroup.to_pylist() == ["m", None, "f"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "lab"}, "'lab' has no value in row .*--group"),
        ({"weight": "lab"}, "--weight needs a finite number"),
        ({"weight": "site"}, "not a number"),
        ({"time": "site"}, "--time needs numbers, or dates"),
        ({"folds": "y"}, "both the target and --folds"),
        ({"drop": "cots"}, "no column 'cots', which --drop names. Did you mean 'cost'"),
        ({"drop": list(clinic().columns[:-1])}, "no column to predict from"),
        ({"target": ""}, "--target"),
    ],
)
def test_a_mistaken_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        load(clinic(), **options)


def test_limits_are_named():
    with pytest.raises(InputError, match="50,001 levels, and the limit is 50,000"):
        load_column(np.arange(limits.MAX_LEVELS + 1), categorical="a")
    with pytest.raises(InputError, match="100,001 columns, and the limit is 100,000"):
        load(np.zeros((1, limits.MAX_COLUMNS + 1)))
    with pytest.raises(InputError, match="classes, and the limit is 500"):
        load(clinic(600), "cost", task="multiclass")
    with pytest.raises(InputError, match=r"--subgroup 'cost' has .* the limit is 200"):
        load(clinic(600), subgroup="cost")


def test_threads_and_blocks_change_nothing(monkeypatch):
    frame = clinic(2000)
    expected = load(frame)
    monkeypatch.setattr(matrix, "_THREADED_CELLS", 0)
    monkeypatch.setattr(matrix, "_BLOCK_CELLS", 1)
    assert_array_equal(load(frame).x, expected.x)
    assert load(frame).describe() == expected.describe()


def test_the_fingerprint_sees_every_change():
    frame = clinic().assign(k=np.arange(60) % 3 + 1)
    edited = frame.assign(cost=frame.cost + (frame.index == 59))
    datasets = [load(frame), load(edited), load(frame, positive="no"), load(frame.rename(columns={"k": "j"}))]
    datasets += [load(frame, **{role: "k"}) for role in ("weight", "group", "time", "folds", "drop")]
    assert len({dataset.fingerprint for dataset in datasets}) == len(datasets)


def test_describe_says_what_was_understood():
    table = {
        "a": [1, None, 3, 4, 5],
        "b": list("uvuvu"),
        "c": [0] * 5,
        "y": ["ill", "well", "well", "well", None],
    }
    assert load(table, drop="c").describe() == [
        "table: 4 rows, 2 predictors (1 number, 1 category)",
        "Outcome 'y': 1 event (25.0%); the event is 'ill', against 'well'",
        "Missing values: 1 (12.5% of cells) in 1 column, most in 'a' (25.0%)",
        "Left out 1 row with no value of 'y'.",
        "Left out 'c', as --drop asks.",
    ]


def test_the_first_format_of_the_schema_stays_readable():
    first = """{"format": 1, "target": "y", "task": "binary", "labels": ["not 2", 2], "event": 2,
        "rest": [0, 1], "na": ["-"], "columns": [{"name": "a", "kind": "category", "levels": ["u", "v"]}]}"""
    schema = load({"a": list("uvu"), "y": [0, 1, 2]}, positive=2, na="-").schema
    assert Schema.from_json(json.loads(first)) == schema
    assert Schema.from_json(json.loads(json.dumps(schema.to_json()))) == schema
    with pytest.raises(InputError, match="newer gputune"):
        Schema.from_json({"format": 2})
