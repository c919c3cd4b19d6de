"""Nested tuning of XGBoost on GPUs and CPUs, with an honest estimate of the result."""

__version__ = "0.1.0"
