from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gputune import InputError
from gputune.search.dimensions import Choice, Range
from gputune.search.grid import Grid, grid_size
from gputune.search.methods import Method
from gputune.search.space import read_space

DIMENSIONS = {"n_estimators": Choice((5, 9)), "max_depth": Range(1, 4, whole=True), "gamma": Choice((0, 1))}


def points(seed, shuffle):
    grid = Grid(DIMENSIONS, seed, shuffle)
    return [tuple(map(grid.ask().get, DIMENSIONS)) for _ in range(grid_size(DIMENSIONS))]


@given(st.integers(0, 99), st.booleans())
def test_every_point_comes_once_with_round_counts_side_by_side(seed, shuffle):
    asked = points(seed, shuffle)
    assert sorted(asked) == list(product((5, 9), range(1, 5), (0, 1)))
    assert [point[1:] for point in asked[::2]] == [point[1:] for point in asked[1::2]]


def test_a_shuffle_follows_the_seed():
    assert points(0, True) == points(0, True) != points(1, True)


@pytest.mark.parametrize(("trials", "budget"), [(None, 3), (2, 2), (50, 3)])
def test_the_budget_is_at_most_the_grid(trials, budget):
    assert Method("grid", read_space({"max_depth": [1, 2, 3]}), trials, 0).budget == budget


def test_a_grid_refuses_a_continuous_range_and_a_huge_size():
    with pytest.raises(InputError, match="list of candidates for gamma"):
        grid_size({"gamma": Range(0.0, 1.0)})
    with pytest.raises(InputError, match="1,000,000 points, and the limit"):
        grid_size(dict.fromkeys(["max_bin", "max_leaves"], Range(1, 1000, whole=True)))
