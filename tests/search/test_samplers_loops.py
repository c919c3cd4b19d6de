"""The libraries' own loops, which the study benchmark times beside `compare`."""

import pytest

from benchmarks.library_loops import LOOPS, run
from tests.search.test_samplers import MIXED, assert_inside, mixed_loss


@pytest.mark.parametrize("method", LOOPS)
def test_a_loop_spends_its_trials_inside_the_space(method):
    points = []

    def objective(point):
        points.append(point)
        return mixed_loss(point)

    run(method, objective, MIXED, 4, seed=0)
    assert len(points) == 4
    assert_inside(points, MIXED)
