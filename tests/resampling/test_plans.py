"""Properties that every plan has, and the plans that are refused."""

import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold

from gputune import InputError
from gputune.data import Column, Dataset, Schema
from gputune.options import SCHEMES, Options
from gputune.resampling import RowSets, make_plan


def dataset(y, task="binary", **roles):
    y = np.asarray(y, np.float32)
    labels = () if task == "regression" else tuple(range(int(y.max()) + 1))
    roles = {"rows": np.arange(len(y))} | roles
    return Dataset(x=y[:, None], y=y, schema=Schema("y", task, (Column("x"),), labels), **roles)


def plan_of(data, **options):
    return make_plan(data, Options(**{"assess": "nested"} | options))


def rows_of(plan, split):
    return plan.sets[split.train], plan.sets[split.test]


@st.composite
def plans(draw, ordered=(None, "time", "folds")):
    rng, n = np.random.default_rng(draw(st.integers(0, 999))), draw(st.integers(80, 200))
    task = draw(st.sampled_from(["binary", "multiclass", "regression"]))
    unit, roles = np.unique(rng.integers(n // 2, size=n), return_inverse=True)[1], {}
    options = {
        "assess": draw(st.sampled_from(["nested", "holdout", "none"])),
        "outer": draw(st.integers(2, 5)),
        "inner": draw(st.none() | st.integers(1, 4)),
        "seed": draw(st.integers(0, 9)),
    }
    if draw(st.booleans()):
        roles["group"] = unit
    order = draw(st.sampled_from(ordered))
    if order:
        roles[order] = rng.integers(30, size=n) if order == "time" else unit % 4
    else:
        options |= {"repeats": draw(st.integers(1, 2)), "resampling": draw(st.sampled_from(SCHEMES[:2]))}
    if order != "time":
        options["inner_resampling"] = draw(st.sampled_from(SCHEMES))
    data = dataset(rng.integers(2 if task == "binary" else 3, size=n), task, **roles)
    try:
        return data, options, plan_of(data, **options)
    except InputError:
        reject()


def all_splits(plan):
    return [*plan.inner, *(split for outer in plan.outer for split in (outer.split, *outer.inner))]


@given(plans())
def test_no_row_or_group_is_on_both_sides_and_inner_splits_stay_in_their_training_set(drawn):
    data, options, plan = drawn
    unit = data.rows if data.group is None else data.group
    for split in all_splits(plan):
        train, test = rows_of(plan, split)
        assert len(train) and len(test) and set(unit[train]).isdisjoint(unit[test])
    for outer in plan.outer:
        inner = {row for split in outer.inner for side in rows_of(plan, split) for row in side}
        assert inner and inner <= set(plan.sets[outer.split.train])
    assert np.array_equal(plan.sets[plan.final], data.rows)
    assert plan_of(data, **options).fingerprint == plan.fingerprint


@given(plans(ordered=["time"]))
def test_every_fit_trains_on_strictly_earlier_times(drawn):
    data, _, plan = drawn
    for split in all_splits(plan):
        train, test = rows_of(plan, split)
        assert data.time[train].max() < data.time[test].min()
    for outer in plan.outer:
        test = plan.sets[outer.split.test]
        assert np.isin(data.time, data.time[test]).sum() == len(test)


@given(st.lists(st.integers(6, 40), min_size=2, max_size=4), st.integers(2, 6), st.integers(1, 3))
def test_stratified_folds_of_sorted_rows_score_each_row_once_a_repeat(counts, folds, repeats):
    y = np.repeat(np.arange(len(counts)), counts)
    plan = plan_of(dataset(y, "multiclass"), outer=folds, repeats=repeats, inner=2)
    for repeat in range(repeats):
        tests = [plan.sets[outer.split.test] for outer in plan.outer if outer.repeat == repeat]
        assert sorted(np.concatenate(tests)) == list(range(len(y)))
        assert np.ptp([np.bincount(y[test], minlength=len(counts)) for test in tests], axis=0).max() <= 1
        assert np.ptp([len(test) for test in tests]) <= 1


def test_repeats_and_seeds_give_other_folds():
    data = dataset(np.arange(100) % 2)
    tests = {o.split.test for seed in (0, 1) for o in plan_of(data, repeats=2, seed=seed).outer}
    assert len(tests) == 20


def test_the_inner_folds_are_the_other_outer_folds():
    plan = plan_of(dataset(np.arange(100) % 2))
    tests = {outer.split.test for outer in plan.outer}
    assert all({split.test for split in o.inner} == tests - {o.split.test} for o in plan.outer)
    assert len({split.train for outer in plan.outer for split in outer.inner}) == 10
    assert set(plan.inner) == {outer.split for outer in plan.outer}


def test_the_users_folds_are_the_outer_folds():
    folds = np.arange(90) // 30
    plan = plan_of(dataset(np.arange(90) % 2, folds=folds))
    assert [set(folds[plan.sets[outer.split.test]]) for outer in plan.outer] == [{0}, {1}, {2}]


@pytest.mark.parametrize(("refit", "assessed", "saved"), [(True, 180, 200), (False, 160, 160)])
def test_a_holdout_is_80_10_10(refit, assessed, saved):
    plan = make_plan(dataset(np.arange(200) % 2), Options(assess="holdout"), refit=refit)
    (outer,), (inner,) = plan.outer, plan.inner
    sizes = [plan.sets.size(key) for key in (inner.train, inner.test, outer.split.test)]
    assert sizes == [160, 20, 20] and outer.inner == plan.inner
    assert (plan.sets.size(outer.split.train), plan.sets.size(plan.final)) == (assessed, saved)


def test_a_bootstrap_keeps_its_copies_and_scores_the_rest():
    plan = make_plan(
        dataset(np.arange(200) % 2), Options(assess="nested", resampling="bootstrap"), tunes=False
    )
    for outer in plan.outer:
        train, test = rows_of(plan, outer.split)
        assert len(train) == 200 > len(set(train)) and set(test) == set(range(200)) - set(train)


def test_a_splitter_is_given_the_groups():
    data = dataset(np.arange(60) % 2, group=np.arange(60) // 6)
    plan = plan_of(data, assess="none", splitter=GroupKFold(3))
    expected = GroupKFold(3).split(data.x, groups=data.group)
    assert [plan.sets[split.test].tolist() for split in plan.inner] == [list(test) for _, test in expected]


def test_listed_splits_number_the_rows_of_the_users_table():
    data = dataset(np.arange(8) % 2, rows=np.array([0, 2, 3, 4, 5, 6, 8, 9]))  # 1 and 7 had no outcome
    plan = plan_of(data, assess="none", splitter=[(np.arange(5), np.arange(5, 10))])
    train, test = rows_of(plan, plan.inner[0])
    assert (data.rows[train].tolist(), data.rows[test].tolist()) == ([0, 2, 3, 4], [5, 6, 8, 9])


@given(st.lists(st.integers(0, 69), min_size=1), st.integers(1, 80))
def test_row_sets_give_back_what_they_were_given(index, most):
    sets = RowSets(70)
    key = sets.add(np.array(index))
    assert sets[key].tolist() == sorted(index) and sets.add(np.array(index[::-1])) == key
    sample = sets.sample(key, most, seed=0)
    assert len(sample) == min(most, len(index)) and set(sample) <= set(index)


@pytest.mark.parametrize(("flag", "options"), [("outer", {}), ("inner", {"assess": "none"})])
def test_a_rare_class_is_refused_with_its_count_and_a_number_of_folds_that_works(flag, options):
    data = dataset(np.arange(60) < 3)
    with pytest.raises(InputError, match=rf"Class 1 has 3 row.*60 rows.*5 folds.*--{flag} 3 or fewer"):
        plan_of(data, **options)
    assert len(plan_of(data, **options, **{flag: 3}).inner) == 3


ROWS = np.arange(60)


@pytest.mark.parametrize(
    ("roles", "options", "message"),
    [
        ({}, {"resampling": "bootstrap"}, "copies of a row would fall on both sides"),
        ({"time": ROWS, "folds": ROWS % 3}, {}, "--time and --folds"),
        ({"time": ROWS}, {"repeats": 2}, "--repeats"),
        ({"time": ROWS}, {"inner_resampling": "bootstrap"}, "--inner-resampling"),
        ({"time": ROWS % 3}, {}, "7 blocks of time.*3 distinct"),
        ({"time": ROWS // 6, "group": ROWS % 6}, {}, "every earlier --group appears again"),
        ({"folds": ROWS * 0}, {}, "only 1 distinct"),
        ({"folds": ROWS % 2}, {}, "only class"),
        ({"folds": ROWS % 3, "group": ROWS // 2}, {}, "one --group in different folds"),
        ({"group": ROWS // 20}, {}, "3 group"),
        ({}, {"outer": 201}, "limit is 200"),
        ({}, {"splitter": GroupKFold()}, "assess='none'"),
        ({}, {"assess": "none", "splitter": []}, "no splits"),
        ({}, {"assess": "none", "splitter": [(ROWS[:30], ROWS[30:] + 1)]}, "row 60"),
    ],
)
def test_a_plan_that_cannot_work_is_refused(roles, options, message):
    with pytest.raises(InputError, match=message):
        plan_of(dataset(ROWS % 2, **roles), **options)
