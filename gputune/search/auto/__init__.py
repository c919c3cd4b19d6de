"""`auto`: a search that knows about boosting."""

from gputune.search.auto.priors import first_guess
from gputune.search.auto.race import Race

__all__ = ["Race", "first_guess"]
