"""Small tables for the tests of gputune.data."""

import numpy as np
import pandas as pd

from gputune.data import load_dataset
from gputune.options import TableOptions


def load(source, target="y", **options):
    return load_dataset(source, TableOptions(target=target, **options))


def load_column(cells, **options):
    """A table of one predictor `a` beside an alternating outcome."""
    return load({"a": cells, "y": np.arange(len(cells)) % 2}, **options)


def load_outcome(cells, **options):
    return load({"a": np.arange(len(cells)) % 3, "y": cells}, **options)


def saved(folder, content, name="t.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def clinic(rows=60):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age <65 [é]": rng.integers(20, 90, rows),
            "cost": rng.uniform(500, 9000, rows).round(2),
            "lab": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows).round(3)),
            "site": rng.choice(["Zürich", "St. Gallen, Ost", "None", 'the "new" one'], rows),
            "smoker": rng.random(rows) < 0.4,
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
            "y": rng.choice(["no", "yes"], rows),
        }
    )
