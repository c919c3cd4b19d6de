"""Discrimination, calibration and their intervals, for NumPy and CuPy arrays."""

from gputune.metrics.objective import Metric, custom, get_metric
from gputune.metrics.thresholds import best_threshold

__all__ = ["Metric", "best_threshold", "custom", "get_metric"]
