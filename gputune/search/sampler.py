"""A sampler is a search method that needs one loss for each trial and nothing more."""

from typing import Protocol

from gputune.search.dimensions import Params


class Sampler(Protocol):
    """Built from `(dimensions, seed)`. The same calls in the same order always give the same answers."""

    def ask(self) -> Params:
        """A plain Python value for every dimension. Trials are numbered from 0 in the order asked."""

    def tell(self, number: int, loss: float | None) -> None:
        """The loss of a trial (lower is better), or None when it failed. Called in trial order."""
