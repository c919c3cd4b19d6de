"""The table of trials: one row for each search and trial."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gputune.search.dimensions import Choice, Dimensions
from gputune.search.parameters import ROUNDS
from gputune.search.space import Space

if TYPE_CHECKING:
    import optuna

    from gputune.engine.study import Entry
    from gputune.resampling import Plan

FINAL_SEARCH = "final"


def trial_table(entries: "Sequence[Entry]", plan: "Plan", sign: int) -> pd.DataFrame:
    """`sign` turns a loss back into the metric."""
    names = {number: f"outer {number}" for number in range(len(plan.outer))}
    rows = []
    for entry in entries:
        for number, refit in sorted(entry.refits.items()):
            for score in refit.tuned.scores:
                row = {
                    "method": entry.method.name,
                    "search": names.get(number, FINAL_SEARCH),
                    "trial": score.trial.number,
                    "score": float("nan") if score.loss is None else sign * score.loss,
                    "fold_scores": [sign * loss for loss in score.fold_losses],
                    "rows": score.trial.rows,
                    "complete": score.complete,
                    "selected": score is refit.tuned.winner,
                    "error": score.error,
                }
                rows.append(row | {name: _cell(value) for name, value in score.params.items()})
    first = ["method", "search", "trial", "score", "fold_scores", "rows", "complete", "selected", "error"]
    table = pd.DataFrame(rows, columns=None if rows else first)
    return table.astype({"rows": "Int64", "error": "string"})


def _cell(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, Mapping | list) else value


def search_results(trials: pd.DataFrame, space: Space, maximise: bool) -> tuple[dict[str, Any], int | None]:
    """The final search as scikit-learn's `cv_results_`, where more is better, and the winner's index in it.
    Trials that left a race early rank after those scored in full."""
    trials, sign = trials[trials["search"] == FINAL_SEARCH], 1 if maximise else -1
    names = list(dict.fromkeys([*space.dimensions, *([] if ROUNDS in space.fixed else [ROUNDS])]))
    values = trials.reindex(columns=names).convert_dtypes().to_dict("index").values()
    written = {_cell(v): v for name in names for v in space.values(name) if isinstance(v, Mapping | list)}
    params = [{name: written.get(v, v) for name, v in row.items() if not pd.isna(v)} for row in values]
    folds = sign * pd.DataFrame([dict(enumerate(s)) for s in trials["fold_scores"]], dtype=float)
    mean, complete = sign * trials["score"].to_numpy(float), trials["complete"].to_numpy(bool)
    standing = pd.Series(zip(~complete, np.nan_to_num(-mean, nan=np.inf), strict=True))
    results = {
        "params": params,
        **{f"param_{name}": np.array([p.get(name) for p in params], object) for name in names},
        **{f"split{k}_test_score": folds[k].to_numpy() for k in folds},
        "mean_test_score": mean,
        "std_test_score": folds.std(axis=1, ddof=0).to_numpy(),
        "rank_test_score": standing.rank(method="min").to_numpy(np.int32),
        "complete": complete,
    }
    return results, next(iter(np.flatnonzero(trials["selected"]).tolist()), None)


def to_study(trials: pd.DataFrame, dimensions: Dimensions, maximise: bool) -> "optuna.Study":
    """The trials of one search as an Optuna study. Those that left a race early are pruned trials."""
    import optuna
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
    from optuna.trial import TrialState

    distributions: dict[str, Any] = {}
    for name, d in dimensions.items():
        tried = trials[name].dropna().tolist()  # --extend may have gone beyond the space
        if isinstance(d, Choice):
            distributions[name] = CategoricalDistribution(
                list(dict.fromkeys([*map(_cell, d.values), *tried]))
            )
        else:
            low, high = min([d.low, *tried]), max([d.high, *tried])
            whole = IntDistribution(int(low), int(high), log=d.log) if d.whole else None
            distributions[name] = whole or FloatDistribution(low, high, log=d.log)
    study = optuna.create_study(direction="maximize" if maximise else "minimize")
    for row in trials.to_dict("records"):
        failed = pd.isna(row["score"])
        state = TrialState.FAIL if failed else TrialState.COMPLETE if row["complete"] else TrialState.PRUNED
        params = {name: row[name] for name in dimensions if not pd.isna(row[name])}
        study.add_trial(
            optuna.trial.create_trial(
                state=state,
                value=None if failed else row["score"],
                params=params,
                distributions={name: distributions[name] for name in params},
                user_attrs={} if failed else {"n_estimators": int(row["n_estimators"])},
            )
        )
    return study
