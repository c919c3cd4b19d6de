"""Tables in, matrices out: the one place where users' data is read, checked and encoded."""

from gputune.data.dataset import Dataset
from gputune.data.encoding import encode
from gputune.data.loading import load_arrays, load_dataset, load_external, load_predictions
from gputune.data.profiles import case_mix, profile
from gputune.data.schema import Column, Schema
from gputune.data.writing import write_csv

__all__ = [
    "Column",
    "Dataset",
    "Schema",
    "case_mix",
    "encode",
    "load_arrays",
    "load_dataset",
    "load_external",
    "load_predictions",
    "profile",
    "write_csv",
]
