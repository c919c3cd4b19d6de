from statistics import fmean

import pytest

from gputune.search.seam import Score, Staged, Trial
from gputune.search.selection import Edge, Extension, edges, select
from gputune.search.space import read_space


def score(number, losses, complete=True, **params):
    return Score(Trial(number, params), fmean(losses), tuple(losses), rounds=10, complete=complete)


def test_the_lowest_loss_wins_and_a_tie_goes_to_the_first():
    scores = [Score(Trial(0, {}), error="no"), score(1, [3, 3]), score(2, [1, 2]), score(3, [2, 1])]
    assert select(scores) is scores[2] and select(scores[:1]) is None


def test_a_lucky_first_fold_does_not_beat_a_full_score():
    scores = [score(0, [0.1], complete=False), score(1, [0.5, 0.7])]
    assert select(scores) is scores[1] and select(scores[:1]) is scores[0]


def test_one_se_takes_the_simplest_within_a_standard_error():
    best = score(0, [0.9, 1.1], max_depth=8)  # its standard error is 0.1
    near, far = score(1, [1.09, 1.09], max_depth=3), score(2, [1.11, 1.11], max_depth=1)
    assert select([best, near, far], "one-se") is near
    assert select([score(0, [1.0], max_depth=8), score(1, [1.01], max_depth=1)], "one-se").trial.number == 0


@pytest.mark.parametrize(
    ("name", "written", "value", "upper"),
    [
        ("max_depth", [2, 4, 6], 6, True),
        ("max_depth", [2, 4, 6], 2, False),
        ("max_depth", [2, 4, 6], 4, None),
        ("max_depth", [1, 4], 1, None),
        ("subsample", [0.5, 1.0], 1.0, None),
        ("gamma", {"low": 0.0, "high": 5.0}, 0.0, None),
        ("learning_rate", {"low": 0.01, "high": 0.3, "log": True}, 0.0101, False),
        ("learning_rate", {"low": 0.01, "high": 0.3, "log": True}, 0.013, None),
        ("grow_policy", ["depthwise", "lossguide"], "lossguide", None),
    ],
)
def test_an_edge_is_a_finding_unless_it_is_the_parameters_own_limit(name, written, value, upper):
    expected = [] if upper is None else [Edge(name, value, upper)]
    assert edges({name: value}, read_space({name: written}).dimensions) == expected


@pytest.mark.parametrize(
    ("name", "values", "sign", "low", "high"),
    [
        ("subsample", [0.5, 0.9], -1, 0.9, 1),
        ("subsample", [0.2, 0.9], 1, 1e-9, 0.2),
        ("max_depth", [2, 8], 1, 1, 2),
        ("max_depth", [4, 28], -1, 28, 30),
        ("n_estimators", [10, 40], 1, 1, 10),
    ],
)
def test_extending_goes_the_winning_way_and_stays_valid(name, values, sign, low, high):
    scores = [score(i, [sign * value], **{name: value}) for i, value in enumerate(values)]
    search, tried = Staged(Extension(read_space({name: values})).stages(scores)), {}
    while trial := search.ask():
        tried[trial.number] = trial.params[name]
        search.tell(score(trial.number, [sign * trial.params[name]], **trial.params))
    assert name == "subsample" or all(isinstance(v, int) for v in tried.values())
    assert list(tried) == list(range(2, 2 + len(tried))) and tried
    assert all(low <= v <= high and v not in values for v in tried.values())
