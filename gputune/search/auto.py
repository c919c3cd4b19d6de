"""`auto`: a race."""

from gputune.search.dimensions import Params
from gputune.search.seam import Problem, Stages, Trial
from gputune.search.space import Space


def first_guess(space: Space) -> Params:
    return space.fixed | {name: d.at(0.5) for name, d in space.dimensions.items()}


def auto_search(space: Space, problem: Problem, trials: int | None, seed: int) -> Stages:
    yield [Trial(0, first_guess(space), share=1)]
