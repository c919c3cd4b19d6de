"""Nothing about an outer test fold reaches its own model."""

import numpy as np
import pytest

from tests.support import NUMBERS, assert_fold_untouched, compare, make_table, tune, with_fold_changed

CURVES = {"max_depth": [1, 2, 3], "subsample": {"low": 0.6, "high": 0.9}, "learning_rate": 0.5, "max_bin": 8}
VARIANTS = {
    "curves": {},
    "auto": {"method": "auto"},
    "auto in its own space": {"method": "auto", "space": None, "trials": 8},
    "extend and one-se": {"extend": True, "select": "one-se"},
    "independent folds": {"inner": 3},
    "inner bootstrap": {"inner": 2, "inner_resampling": "bootstrap"},
    "f1": {"metric": "f1"},
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_changed_fold_keeps_its_model(variant):
    table = make_table(150, folds=3)
    changed, kept = with_fold_changed(table, table.fold == 1)
    options = {"folds": "fold", "method": "random", "trials": 3, "space": CURVES} | VARIANTS[variant]
    before, after = tune(table, **options), tune(changed, **options)
    assert_fold_untouched(before, after, 1, kept)
    assert before.summary["outer"][0]["inner_score"] != after.summary["outer"][0]["inner_score"]


@pytest.mark.parametrize("one_hot", [1, 5, 100])
def test_levels_and_weights_of_the_changed_fold_reach_nothing(one_hot):
    table = make_table(folds=3)
    table["site"] = np.array(list("bdfh"))[np.digitize(table["a"], [-0.7, 0, 0.7])]
    table["w"] = np.random.default_rng(0).uniform(0.5, 2, len(table))
    changed, kept = with_fold_changed(table, table.fold == 1)
    scrambled = np.setdiff1d(np.flatnonzero(table.fold == 1), kept)
    changed.loc[scrambled, "site"] = np.resize(list("acez"), len(scrambled))  # these shift every code
    changed.loc[table.fold == 1, "w"] *= 50
    space = CURVES | {"max_cat_to_onehot": one_hot}
    options = {"folds": "fold", "weight": "w", "drop": "a", "method": "random", "trials": 3, "space": space}
    before = tune(table, **options)
    assert before.summary["importance"]["models"]["outer 1"]["site"] > 0.3
    assert_fold_untouched(before, tune(changed, **options), 1, kept)


def test_a_fold_that_rules_out_the_sparse_layout_keeps_its_model():
    table = make_table(240, folds=3)
    table[NUMBERS] = (table[NUMBERS] > 0.7).astype(float)
    changed, kept = with_fold_changed(table, table.fold == 1)
    options = {"folds": "fold", "method": "random", "trials": 3, "space": CURVES}
    assert_fold_untouched(tune(table, **options), tune(changed, **options), 1, kept)


@pytest.mark.parametrize(("assess", "fold", "outer"), [("nested", 1, 1), ("holdout", 3, 0)])
def test_methods_that_share_a_queue_do_not_leak(assess, fold, outer):
    table = make_table(160, folds=4)
    changed, kept = with_fold_changed(table, table.fold == fold)
    options = {"folds": "fold", "trials": 2, "space": CURVES, "assess": assess}
    before, after = (compare(rows, ["random", "qmc"], **options) for rows in (table, changed))
    for name, method in before.summary["methods"].items():
        assert method["outer"][outer]["params"] == after.summary["methods"][name]["outer"][outer]["params"]
        one, other = (run.rows(name).set_index("row")["prediction"][kept] for run in (before, after))
        assert np.array_equal(one, other)
    assert assess == "nested" or before.summary["method"] == after.summary["method"]


@pytest.mark.parametrize("options", [{}, {"method": "auto"}, {"inner": 2}, {"group": "patient"}], ids=str)
def test_a_later_block_changes_nothing_earlier(options):
    table = make_table(300).assign(day=np.arange(300) % 50, patient=np.arange(300) // 3)
    block = table.day // 10
    changed, kept = with_fold_changed(table, block == 3)
    changed = with_fold_changed(changed, block == 4)[0]
    options = {"time": "day", "method": "random", "trials": 3, "space": CURVES} | options
    before, after = tune(table, **options), tune(changed, **options)
    assert_fold_untouched(before, after, 0, np.flatnonzero(block == 2))
    assert_fold_untouched(before, after, 1, kept)
    assert before.summary["outer"][2]["inner_score"] != after.summary["outer"][2]["inner_score"]


def test_on_noise_the_nested_auc_is_a_half_and_the_inner_auc_is_not():
    nested, inner = [], []
    for seed in range(20):
        table = make_table(90, seed=seed)
        table["y"] = np.random.default_rng([seed, 1]).permutation(table["y"])
        space = {"max_depth": [1, 2, 4], "learning_rate": 0.6}
        summary = tune(table, metric="auc", space=space, seed=seed).summary
        nested.append(summary["assessment"]["auc"]["value"])
        inner.append(np.mean([outer["inner_score"] for outer in summary["outer"]]))
    margin = 3 * np.std(nested, ddof=1) / np.sqrt(20)
    assert abs(np.mean(nested) - 0.5) < margin < np.mean(inner) - 0.5
