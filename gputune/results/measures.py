"""The names of the measures, and how their values are written."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, TypeAlias

from gputune.metrics import Estimate

Json: TypeAlias = Mapping[str, Any]  # a part of a run's summary

# The measures on which two models are compared. Tests of many methods use the first.
COMPARED = {
    "binary": ("auc", "logloss", "brier"),
    "multiclass": ("logloss", "brier"),
    "regression": ("rmse", "mae"),
}
MEASURES = {
    "auc": "AUC",
    "pr_auc": "PR-AUC",
    "logloss": "Log loss",
    "brier": "Brier score",
    "rmse": "RMSE",
    "mse": "MSE",
    "mae": "MAE",
    "r2": "R²",
    "ici": "ICI",
    "e50": "E50",
    "e90": "E90",
    "emax": "Emax",
    "calibration_intercept": "Calibration intercept",
    "calibration_slope": "Calibration slope",
    "observed_expected": "Observed / expected",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "f1": "F1",
}
HEADLINE = {"binary": ("auc", "ici"), "multiclass": ("logloss", "auc"), "regression": ("rmse", "r2")}
BASELINES = {"default": "XGBoost's defaults", "linear": "a penalised linear model"}


def measure_name(metric: str) -> str:
    return MEASURES.get(metric.replace("-", "_"), metric)


def number(value: float | None) -> str:
    if value is None:
        return "–"
    styles = {100: ",.1f", 10: ".2f", 1e-3: ".4f"}
    return format(value, next((style for least, style in styles.items() if abs(value) >= least), ".2g"))


def limits(estimate: Json) -> str:
    """The interval in brackets, or nothing where there is none."""
    return "" if estimate["low"] is None else f"({number(estimate['low'])} to {number(estimate['high'])})"


def interval(estimate: Json | None) -> str:
    return f"{number(estimate['value'])} {limits(estimate)}".rstrip() if estimate else number(None)


def p_value(p: float | None) -> str:
    return "–" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def settings(params: Mapping[str, Any]) -> str:
    return " ".join(f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v}" for k, v in params.items())


def estimates_json(estimates: Mapping[str, Estimate]) -> dict[str, Any]:
    return {name: asdict(estimate) for name, estimate in estimates.items()}
