"""Discrimination, calibration and their intervals, for NumPy and CuPy arrays."""

from gputune.metrics.assessment import assess, assess_classes, bootstrap
from gputune.metrics.calibrate import Band, Calibration, calibration, calibration_band
from gputune.metrics.comparison import Difference, delong, delong_test, difference, holm
from gputune.metrics.confusion import Confusion
from gputune.metrics.intervals import Estimate
from gputune.metrics.objective import Metric, custom, get_metric
from gputune.metrics.predictions import Predictions, check
from gputune.metrics.scores import auc, brier, log_loss, pr_auc, score
from gputune.metrics.thresholds import NetBenefit, Roc, at_threshold, best_threshold, net_benefit, roc_curve

__all__ = [
    "Band", "Calibration", "Confusion", "Difference", "Estimate", "Metric", "NetBenefit", "Predictions",
    "Roc", "assess", "assess_classes", "at_threshold", "auc", "best_threshold", "bootstrap", "brier",
    "calibration", "calibration_band", "check", "custom", "delong", "delong_test", "difference", "get_metric",
    "holm", "log_loss", "net_benefit", "pr_auc", "roc_curve", "score",
]  # fmt: skip
