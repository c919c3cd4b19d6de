import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gputune import InputError
from gputune.search.dimensions import Choice, Range
from gputune.search.space import built_in, read_space


def test_a_file_gives_candidates_ranges_and_fixed_values(tmp_path):
    path = tmp_path / "space.toml"
    path.write_text(
        "max_depth = [6, 3, 6]\neta = { low = 0.01, high = 0.3, log = true }\n"
        'n_estimators = { low = 50, high = 1000 }\nsubsample = 0.8\ntree_method = "gpu_hist"\n',
        "utf-8-sig",
    )
    space = read_space(path)
    assert space.dimensions == {
        "max_depth": Choice((3, 6)),
        "learning_rate": Range(0.01, 0.3, log=True),
        "n_estimators": Range(50, 1000, whole=True),
    }
    assert space.fixed == {"subsample": 0.8} and space.wants_gpu


def test_a_share_from_0_to_1_is_not_whole():
    assert not read_space({"subsample": {"low": 0, "high": 1}}).dimensions["subsample"].whole


def test_scipy_and_numpy_values_become_plain_ones():
    space = read_space({
        "max_depth": stats.randint(2, 9),
        "subsample": stats.uniform(0.5, 0.5),
        "learning_rate": stats.loguniform(0.01, 0.3),
        "gamma": stats.expon(),
        "n_estimators": np.arange(10, 31, 10),
        "max_bin": range(8, 10),
    })  # fmt: skip
    assert space.dimensions["max_depth"] == Range(2, 8, whole=True)
    assert space.dimensions["subsample"] == Range(0.5, 1.0)
    assert space.dimensions["learning_rate"] == Range(0.01, 0.3, log=True)
    assert np.median(space.values("gamma")) == pytest.approx(np.log(2), rel=0.01)
    assert read_space(json.loads(json.dumps(space.to_json()))) == space


@pytest.mark.parametrize("method", ["grid", "tpe", "auto"])
def test_the_built_in_space_can_be_written_and_read(method):
    space = built_in(True, method)
    assert read_space(space.to_json()) == space and "max_cat_to_onehot" in space.dimensions


@given(st.integers(1, 50), st.integers(1, 500), st.booleans(), st.booleans(), st.floats(0, 1))
def test_a_range_stays_within_its_ends_and_finds_its_values_again(low, width, log, whole, position):
    dimension = Range(low, low + width, log, whole)
    value = dimension.at(position)
    assert value in dimension and dimension.at(dimension.position(value)) == pytest.approx(value, rel=1e-5)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"max_dept": 3}, "unknown parameter 'max_dept'. Did you mean 'max_depth'"),
        ({"max_depth": [3, 60]}, "max_depth = 60 is beyond"),
        ({"max_depth": 2.5}, "whole numbers"),
        ({"max_depth": []}, "no candidates"),
        ({"max_depth": "deep"}, "takes numbers"),
        ({"gamma": float("nan")}, "takes numbers"),
        ({"subsample": 1.5}, "0 to 1"),
        ({"n_estimators": [0, 5]}, "n_estimators must be"),
        ({"gamma": {"low": 2, "high": 1}}, "above high"),
        ({"gamma": {"low": 0, "high": 1, "log": True}}, "log scale"),
        ({"gamma": {"min": 0, "max": 1}}, "takes low, high"),
        ({"eta": 0.1, "learning_rate": 0.2}, "twice"),
        ({"random_state": 1}, "--seed"),
        ({"booster": "dart"}, "gbtree"),
        ({"objective": len}, "function"),
        ([{"max_depth": 3}], "dict or a TOML file"),
        ("no-such-space.toml", "Cannot read the space"),
        (__file__, "not valid TOML"),
    ],
)
def test_mistakes_are_named(written, message):
    with pytest.raises(InputError, match=message):
        read_space(written)
