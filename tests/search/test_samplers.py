"""The contract that every method keeps, and what is particular to the user's own Optuna samplers."""

import itertools
import json
import logging
import math
import os
import random
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gputune.errors import InputError
from gputune.search.dimensions import Choice, Range
from gputune.search.samplers import SAMPLERS, Samplers, method_of, methods

ROOT = Path(__file__).parents[2]
MIXED = {
    "rate": Range(0.001, 0.3, log=True),
    "depth": Range(2, 10, whole=True),
    "leaves": Range(1, 500, log=True, whole=True),
    "bins": Choice((16, 64.5, 256)),
    "policy": Choice(("depthwise", True, {"age": 1}, [[0, 1]])),
}
SMOOTH = {"x": Range(-5, 5), "y": Range(0.001, 1000, log=True)}

every_method = pytest.mark.parametrize("method", SAMPLERS)


def mixed_loss(point):
    return math.log(point["rate"] / 0.03) ** 2 + abs(point["depth"] - 4) - (point["policy"] is True) - 2


def smooth_loss(point):
    return (point["x"] - 1.5) ** 2 + (math.log10(point["y"]) + 1) ** 2


def enough(method):
    """Trials that take a method past its random start, which is 20 for hyperopt's TPE and else 10."""
    return 15 if method_of(method).slow else 26


def steps(sampler, method, loss, trials=None):
    """Yields each point, with as many trials in flight as the engine keeps (but fewer than all)."""
    width, points = min(method_of(method).in_flight, 8), []
    for number in range(trials or enough(method)):
        if number >= width:
            sampler.tell(number - width, loss(points[number - width]))
        points.append(sampler.ask())
        yield points[-1]


def search(samplers, method, space=MIXED, loss=mixed_loss, trials=None, seed=3):
    return list(steps(samplers.open(method, space, seed), method, loss, trials))


def assert_inside(points, space):
    for point in points:
        assert list(point) == list(space)
        for name, dimension in space.items():
            if isinstance(dimension, Choice):
                assert repr(point[name]) in map(repr, dimension.values)
            else:
                assert point[name] in dimension
                assert type(point[name]) is (int if dimension.whole else float)


def distinct(points):
    return len(set(map(repr, points)))


@pytest.fixture(scope="module")
def samplers(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, Samplers() as opened:
        if sys.dont_write_bytecode:  # or each child compiles SciPy and scikit-learn anew
            patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
            patch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.mktemp("bytecode")))
        yield opened


@pytest.fixture(scope="module")
def alone(samplers):
    return cache(lambda method: search(samplers, method))


@every_method
def test_points_are_plain_new_and_inside_the_space(alone, method):
    assert_inside(alone(method), MIXED)
    assert distinct(alone(method)) == enough(method)
    assert all(distinct(point[name] for point in alone(method)) > 1 for name in MIXED)


@every_method
def test_searches_that_take_turns_share_their_start_and_nothing_else(samplers, alone, method):
    ours, theirs = samplers.open(method, MIXED, 3), samplers.open(method, MIXED, 3)
    pairs = []
    for pair in zip(
        steps(ours, method, mixed_loss),
        steps(theirs, method, lambda point: -mixed_loss(point)),
        strict=True,
    ):
        pairs.append(pair)
        np.random.seed(len(pairs))
        random.seed(len(pairs))
    first, second = map(list, zip(*pairs, strict=True))
    assert first == alone(method)
    shared = 10 if method != "hyperopt-anneal" else SAMPLERS[method].in_flight  # it has no random start
    assert first[:shared] == second[:shared]
    assert (first != second) == SAMPLERS[method].adaptive
    assert ours.seconds > 0


@every_method
def test_another_seed_gives_other_points(samplers, alone, method):
    assert search(samplers, method, trials=3, seed=2**40) != alone(method)[:3]


def test_a_new_process_repeats_every_method_in_silence_and_leaves_no_files(alone, tmp_path):
    script = (
        "import json; from tests.search.test_samplers import *\n"
        "with Samplers() as s: print(json.dumps({m: search(s, m) for m in SAMPLERS}))"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "77", "PYTHONPATH": str(ROOT), "TMPDIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.stderr == ""
    assert json.loads(done.stdout) == {method: alone(method) for method in SAMPLERS}
    assert list(tmp_path.iterdir()) == []


@every_method
@pytest.mark.parametrize(
    "losses",
    [[None], [None, 1.0, math.nan, 0.0, math.inf, -3.0], [0.0]],
    ids=["all fail", "some fail", "all tie"],
)
def test_failed_and_tied_trials(samplers, method, losses):
    told = itertools.cycle(losses)
    points = search(samplers, method, loss=lambda _: next(told))
    assert_inside(points, MIXED)
    assert distinct(points) == enough(method)


@every_method
@pytest.mark.parametrize(
    ("space", "size"),
    [
        ({"a": Choice(("x", "y"))}, 2),
        ({"a": Range(1, 14, whole=True)}, 14),
        ({"a": Choice(tuple("abcdefg")), "b": Choice((False, True))}, 14),
    ],
    ids=["two points", "one number", "only categories"],
)
def test_a_small_space_is_covered_before_any_point_repeats(samplers, method, space, size):
    points = search(samplers, method, space, lambda point: sum(map(ord, repr(point))) % 7, trials=20)
    assert_inside(points, space)
    assert distinct(points[:size]) == size


@pytest.mark.parametrize("method", [name for name, method in SAMPLERS.items() if method.adaptive])
def test_an_adaptive_method_beats_random_search(samplers, method):
    """Its later trials are better than random ones, and its best is better than their usual best."""
    trials = 24 if method in ("gp", "skopt-gp") else 60
    seeds = 1 if SAMPLERS[method].slow else 7

    def losses(name, seed):
        return [smooth_loss(point) for point in search(samplers, name, SMOOTH, smooth_loss, trials, seed)]

    chance = np.array([losses("random", seed) for seed in range(40)])
    found = np.array([losses(method, seed) for seed in range(seeds)])
    assert np.median(found[:, trials // 2 :]) < np.median(chance) / 2
    assert np.median(found.min(axis=1)) < np.median(chance.min(axis=1))


def test_a_method_learns_to_avoid_where_trials_fail(samplers):
    def loss(point):
        return None if point["x"] > 0 else -point["x"] + abs(math.log10(point["y"]))

    later = search(samplers, "tpe", SMOOTH, loss, trials=60)[30:]
    assert sum(point["x"] > 0 for point in later) < len(later) / 2


@st.composite
def ranges(draw):
    log, whole = draw(st.booleans()), draw(st.booleans())
    if whole:
        low = draw(st.integers(1 if log else -50, 50))
        return Range(low, low + draw(st.integers(1, 1000)), log, whole)
    low = draw(st.floats(1e-8 if log else -100, 100))
    return Range(low, low + draw(st.floats(1e-6, 1e4)), log)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.sampled_from([name for name, m in SAMPLERS.items() if not m.slow]), ranges(), st.integers(0, 2**33))
def test_any_range_is_kept(method, dimension, seed):
    space = {"a": dimension}
    with Samplers() as samplers:
        assert_inside(search(samplers, method, space, lambda point: point["a"], 24, seed), space)


def test_a_missing_extra_is_reported_with_its_command(monkeypatch):
    monkeypatch.setattr(methods, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r'pip install scikit-optimize.*pip install "\.\[search\]"'):
        method_of("skopt-gp")
    assert method_of("random") is SAMPLERS["random"]


@pytest.mark.parametrize(("method", "message"), [("tep", "Did you mean 'tpe'"), (dict, "Optuna sampler")])
def test_an_unknown_method_is_refused(method, message):
    with pytest.raises(InputError, match=message):
        method_of(method)


def test_the_table_and_random_search_import_no_library():
    script = (
        "import sys; from gputune.search.samplers import *; from gputune.search.dimensions import Range\n"
        "[method_of(name) for name in SAMPLERS]; Samplers().open('random', {'a': Range(0, 1)}, 0).ask()\n"
        "print({m for method in SAMPLERS.values() for m in method.needs} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) == "set()\n"


def test_optuna_logging_is_left_as_the_user_set_it(samplers, caplog):
    import optuna

    with caplog.at_level(logging.DEBUG, "optuna"):
        search(samplers, "tpe", trials=5)
        assert optuna.logging.get_verbosity() == logging.DEBUG


@pytest.mark.parametrize("seed", [5, None])
def test_each_search_has_its_own_seeded_copy_of_the_users_sampler(samplers, seed):
    import optuna

    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=4)
    points = search(samplers, sampler)
    assert_inside(points, MIXED)
    assert search(samplers, sampler) == points


def test_the_users_grid_is_read_by_value_and_may_run_out(samplers):
    import optuna

    space = {"depth": Choice((3, 6, 9))}
    points = search(samplers, optuna.samplers.GridSampler({"depth": [6, 9]}), space, lambda _: 1.0, 8)
    assert {point["depth"] for point in points} == {6, 9}


@pytest.mark.filterwarnings("ignore")
def test_the_users_sampler_may_not_leave_the_space(samplers):
    import optuna

    sampler = optuna.samplers.PartialFixedSampler({"x": 9.0}, optuna.samplers.RandomSampler())
    with pytest.raises(InputError, match=r"x = 9\.0"):
        search(samplers, sampler, SMOOTH, smooth_loss)
