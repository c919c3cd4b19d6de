"""SMAC's random forest, as its facade for hyperparameter optimisation sets it up."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import ConfigSpace
from smac import HyperparameterOptimizationFacade as Facade
from smac import Scenario
from smac.acquisition.maximizer import LocalAndSortedRandomSearch
from smac.main.exceptions import ConfigurationSpaceExhaustedException
from smac.runhistory import TrialInfo, TrialValue

from gputune.search.dimensions import Choice, Dimensions, Params
from gputune.search.samplers.adapter import Library

STARTUP_TRIALS = 10  # SMAC's own number depends on the budget


def configuration_space(space: Dimensions) -> ConfigSpace.ConfigurationSpace:
    configurations = ConfigSpace.ConfigurationSpace()
    for name, d in space.items():
        if isinstance(d, Choice):
            configurations.add(ConfigSpace.Categorical(name, d.values))
        elif d.whole:
            configurations.add(ConfigSpace.Integer(name, (int(d.low), int(d.high)), log=d.log))
        else:
            configurations.add(ConfigSpace.Float(name, (d.low, d.high), log=d.log))
    return configurations


class SmacForest(Library):
    def __init__(self, space: Dimensions, seed: int) -> None:
        self._space = configuration_space(space)
        with TemporaryDirectory() as folder:  # written to only while the facade is built
            scenario = Scenario(
                self._space,
                output_directory=Path(folder),
                deterministic=True,
                n_trials=sys.maxsize,
                seed=seed,
            )
            forest = Facade.get_model(scenario)
            # The same trees, without a pool of threads or room for a million leaves in each.
            forest._rf_opts.update(n_jobs=1, max_leaf_nodes=4096)
            self._smac = Facade(
                scenario,
                model=forest,
                initial_design=Facade.get_initial_design(scenario, n_configs=STARTUP_TRIALS),
                intensifier=Facade.get_intensifier(scenario, max_config_calls=1),
                acquisition_maximizer=LocalAndSortedRandomSearch(
                    self._space, challengers=1000, n_steps_plateau_walk=2, seed=seed
                ),
                logging_level=False,
            )
        self._trials: list[TrialInfo] = []

    def suggest(self) -> Params | None:
        try:
            self._trials.append(self._smac.ask())
        except (ConfigurationSpaceExhaustedException, StopIteration):
            self._trials.append(self._trials[-1])  # holds the place of the substitute
            return None
        return dict(self._trials[-1].config)

    def substitute(self, point: Params) -> None:
        self._trials[-1] = TrialInfo(ConfigSpace.Configuration(self._space, point), seed=self._trials[0].seed)

    def tell(self, number: int, loss: float | None) -> None:
        if loss is not None:  # SMAC's cost for a crash is infinite, which its forest cannot fit
            self._smac.tell(self._trials[number], TrialValue(loss), save=False)
