"""A plan is index sets and nothing more. Holdout, k-fold, grouped, temporal and nested are all plans."""

from gputune.resampling.plan import Outer, Plan, RowSets, Split
from gputune.resampling.planner import make_plan

__all__ = ["Outer", "Plan", "RowSets", "Split", "make_plan"]
