"""The peer for `compare`: each library's own loop, one trial at a time, with its default settings."""

import logging
import random
import warnings
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import numpy as np

from gputune.search.dimensions import Choice, Dimensions, Params
from gputune.search.samplers.adapter import coded, decoded, plain

Objective: TypeAlias = Callable[[Params], float]


def run(method: str, objective: Objective, dimensions: Dimensions, trials: int, seed: int) -> None:
    """Minimise the objective. The library sees the same space as it does in gputune."""
    space = coded(dimensions)
    with warnings.catch_warnings(action="ignore"):
        LOOPS[method](
            method, lambda point: objective(decoded(plain(point, space), dimensions)), space, trials, seed
        )


def _hyperopt(method: str, objective: Objective, space: Dimensions, trials: int, seed: int) -> None:
    import hyperopt

    from gputune.search.samplers.from_hyperopt import expression

    random.seed(seed)  # ATPE draws from the global generators
    np.random.seed(seed)
    hyperopt.fmin(
        objective,
        {name: expression(name, dimension) for name, dimension in space.items()},
        algo=getattr(hyperopt, method.removeprefix("hyperopt-").replace("random", "rand")).suggest,
        max_evals=trials,
        rstate=np.random.default_rng(seed),
        verbose=False,
    )


def _optuna(method: str, objective: Objective, space: Dimensions, trials: int, seed: int) -> None:
    import optuna

    from gputune.search.samplers.from_optuna import quiet

    def suggested(trial: optuna.Trial, name: str) -> Any:
        d = space[name]
        if isinstance(d, Choice):
            return trial.suggest_categorical(name, d.values)
        if d.whole:
            return trial.suggest_int(name, int(d.low), int(d.high), log=d.log)
        return trial.suggest_float(name, d.low, d.high, log=d.log)

    sampler = {"gp": "GPSampler", "qmc": "QMCSampler", "cmaes": "CmaEsSampler"}[method]
    with quiet():
        study = optuna.create_study(sampler=getattr(optuna.samplers, sampler)(seed=seed))
        study.optimize(lambda trial: objective({name: suggested(trial, name) for name in space}), trials)


def _skopt(method: str, objective: Objective, space: Dimensions, trials: int, seed: int) -> None:
    import skopt

    from gputune.search.samplers.from_skopt import STARTUP_TRIALS, axis

    skopt.gp_minimize(
        lambda values: objective(dict(zip(space, values, strict=True))),
        [axis(dimension) for dimension in space.values()],
        n_calls=trials,
        n_initial_points=min(trials, STARTUP_TRIALS),  # the default, which it refuses with fewer trials
        random_state=seed,
    )


def _smac(method: str, objective: Objective, space: Dimensions, trials: int, seed: int) -> None:
    import smac

    from gputune.search.samplers.from_smac import configuration_space

    def target(config: Any, seed: int = 0) -> float:
        return objective(dict(config))

    logging.getLogger("smac").setLevel(logging.ERROR)
    with TemporaryDirectory() as folder:
        scenario = smac.Scenario(
            configuration_space(space),
            output_directory=Path(folder),
            deterministic=True,  # as the objective is: otherwise SMAC spends trials on repeats
            n_trials=trials,
            seed=seed,
        )
        smac.HyperparameterOptimizationFacade(scenario, target, logging_level=False).optimize()


LOOPS = {
    **{f"hyperopt-{name}": _hyperopt for name in ("random", "anneal", "tpe", "atpe")},
    **dict.fromkeys(("gp", "qmc", "cmaes"), _optuna),
    "skopt-gp": _skopt,
    "smac-rf": _smac,
}
