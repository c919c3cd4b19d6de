import pytest

from gputune.data import load_predictions
from gputune.errors import InputError
from gputune.options import TableOptions
from tests.data.tables import load_outcome, saved


@pytest.mark.parametrize(
    ("cells", "options", "labels", "y"),
    [
        ([1, 1, 0], {}, (0, 1), [1, 1, 0]),
        (["1.0", "1", "0"], {}, (0, 1), [1, 1, 0]),
        (["Yes", "Yes", "no"], {}, ("no", "Yes"), [1, 1, 0]),
        ([True, True, False], {}, (False, True), [1, 1, 0]),
        (["TRUE", "TRUE", "FALSE"], {}, (False, True), [1, 1, 0]),
        (["g", "h", "h"], {}, ("h", "g"), [1, 0, 0]),
        ([1.0, 2.0, 1.0], {}, (1, 2), [0, 1, 0]),
        ([1, 2, 1], {"positive": "1.0"}, (2, 1), [1, 0, 1]),
        ([0, 1, 1], {"positive": 0}, (1, 0), [1, 0, 0]),
        (["<30", ">30", "NO"], {"positive": "<30"}, ("not <30", "<30"), [1, 0, 0]),
        (["b", "c", "a"], {}, ("a", "b", "c"), [1, 2, 0]),
        (["10", "2", "1"], {"task": "multiclass"}, (1, 2, 10), [2, 1, 0]),
        ([1, 2, 3], {"task": "regression"}, (), [1, 2, 3]),
        (["1.5", "1.50", "2", "3"], {}, (), [1.5, 1.5, 2, 3]),
        (list(range(21)), {}, (), list(range(21))),
    ],
)
def test_labels_and_the_event(cells, options, labels, y):
    dataset = load_outcome(cells, **options)
    assert repr(dataset.schema.labels) == repr(labels)
    assert dataset.schema.task == {0: "regression", 2: "binary", 3: "multiclass"}[len(labels)]
    assert dataset.y.tolist() == y


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ([1, 1, None], {}, "one class"),
        ([None, "?"], {}, "missing in every row"),
        ([1, 2, 3], {}, "--task multiclass or --task regression"),
        (["a", "b", "c"], {"task": "binary"}, "--positive"),
        (["a", "b"], {"positive": "c"}, "'c' is not a label of 'y': 'a', 'b'"),
        ([0, 1], {"positive": 1, "task": "regression"}, "--positive"),
        (["yes", "Yes", "no"], {}, "both 'Yes' and 'yes'"),
        (["0", "1", "lost", "1"], {}, "'lost' in row 3.*--na"),
        (["a", "b"], {"task": "regression"}, "'a' in row 1, which is not a number"),
        ([None, 1.5, 1e39], {}, "in row 3"),
    ],
)
def test_an_unclear_outcome_is_refused(cells, options, message):
    with pytest.raises(InputError, match=message):
        load_outcome(cells, **options)


def test_rows_without_an_outcome_are_left_out_and_counted():
    dataset = load_outcome([0, None, 1, "?", 1])
    assert (dataset.rows.tolist(), dataset.x[:, 0].tolist()) == ([0, 2, 4], [0, 2, 1])
    assert dataset.notices == ("Left out 2 rows with no value of 'y'.",)


def test_given_predictions_keep_their_precision(tmp_path):
    path = saved(tmp_path, "o,p,w,note\nno,0.100000000001,2,x\n,,,y\nyes,0.9,1,<5\n")
    given = load_predictions(path, "o", ["p"], TableOptions(weight="w"))
    assert given.x.tolist() == [[0.100000000001], [0.9]]
    assert (given.y.tolist(), given.weight.tolist(), given.schema.event) == ([0, 1], [2, 1], "yes")
    exact = load_predictions({"o": [0.1, 0.2, 0.3], "p": [1, 2, 3]}, "o", ["p"], TableOptions())
    assert exact.y.tolist() == [0.1, 0.2, 0.3]


def test_one_prediction_per_label_means_classes():
    table = {"o": [1, 2, 3], "a": [0.2] * 3, "b": [0.3] * 3, "c": [0.5] * 3, "gap": [0.1, None, 0.2]}
    assert load_predictions(table, "o", ["a", "b", "c"], TableOptions()).schema.task == "multiclass"
    with pytest.raises(InputError, match="--task"):
        load_predictions(table, "o", ["a"], TableOptions())
    with pytest.raises(InputError, match="'gap' has no value in row 2"):
        load_predictions(table, "o", ["gap"], TableOptions(positive=3))
