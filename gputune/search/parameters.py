"""What gputune knows about XGBoost's parameters: their names, limits and meaning for simplicity."""

import math
from dataclasses import dataclass

from gputune.search.dimensions import Params

ROUNDS = "n_estimators"
MAX_DEPTH = 30
MAX_ROUNDS = 100_000
DEFAULT_RATE = 0.3
DEFAULT_DEPTH = 6


@dataclass(frozen=True)
class Limits:
    low: float = 0
    high: float = math.inf
    whole: bool = False


SHARE = Limits(0, 1)
NUMBERS = {
    ROUNDS: Limits(1, MAX_ROUNDS, whole=True),
    "learning_rate": Limits(),
    "max_depth": Limits(0, MAX_DEPTH, whole=True),
    "max_leaves": Limits(whole=True),
    "max_bin": Limits(2, whole=True),
    "min_child_weight": Limits(),
    "gamma": Limits(),
    "max_delta_step": Limits(),
    "subsample": SHARE,
    "colsample_bytree": SHARE,
    "colsample_bylevel": SHARE,
    "colsample_bynode": SHARE,
    "reg_alpha": Limits(),
    "reg_lambda": Limits(),
    "scale_pos_weight": Limits(),
    "num_parallel_tree": Limits(1, whole=True),
    "max_cat_to_onehot": Limits(1, whole=True),
    "max_cat_threshold": Limits(1, whole=True),
    "max_cached_hist_node": Limits(1, whole=True),
    "base_score": Limits(-math.inf),
    "tweedie_variance_power": Limits(1, 2),
    "huber_slope": Limits(),
    "quantile_alpha": SHARE,
}
OTHERS = (
    "objective",
    "grow_policy",
    "sampling_method",
    "multi_strategy",
    "monotone_constraints",
    "interaction_constraints",
)
ALIASES = {
    "eta": "learning_rate",
    "alpha": "reg_alpha",
    "lambda": "reg_lambda",
    "min_split_loss": "gamma",
    "num_boost_round": ROUNDS,
}
# Settings that are accepted only with the value gputune uses anyway.
SETTLED = {"booster": ("gbtree",), "tree_method": ("hist", "auto", "gpu_hist"), "enable_categorical": (True,)}
INSTEAD = {
    "device": "use --device",
    "n_jobs": "use --workers",
    "nthread": "use --workers",
    "random_state": "use --seed",
    "seed": "use --seed",
    "eval_metric": "use --metric",
    "missing": "use --na",
    "early_stopping_rounds": f"leave {ROUNDS} out, and the rounds are read off the inner curves",
}


def complexity(params: Params) -> float:
    """The most leaves that a model can hold, which is how `--select one-se` ranks simplicity."""
    leaves = min(
        2 ** (params.get("max_depth", DEFAULT_DEPTH) or MAX_DEPTH), params.get("max_leaves") or 2**40
    )
    return leaves * params[ROUNDS] * params.get("num_parallel_tree", 1)
