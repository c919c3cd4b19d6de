"""A finished run, in memory or in its folder."""

import tempfile
import warnings
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xgboost as xgb

from gputune.data import Schema, encode
from gputune.errors import InputError
from gputune.results.folder import FORMAT, IDENTITY, SUMMARY, read_json, replacing, write_json
from gputune.results.model import Model

if TYPE_CHECKING:
    import optuna
    import pandas as pd

    from gputune.metrics import Predictions

TABLES = ("predictions", "trials", "baselines", "external")


class Run:
    """The results of `tune` or `compare`. `summary` is what summary.json holds."""

    def __init__(
        self, summary: dict[str, Any], model: Model, tables: "Mapping[str, pd.DataFrame]", folder: Path | None
    ) -> None:
        self.summary, self.model, self.folder = summary, model, folder and folder.absolute()
        self._tables = dict(tables)

    def write(self, folder: Path) -> None:
        """The summary marks a finished run, so an older one goes first and the new one comes last."""
        (folder / SUMMARY).unlink(missing_ok=True)
        for name in TABLES:
            with replacing(folder / f"{name}.parquet") as partial:
                self._table(name).to_parquet(partial, index=False)
        with replacing(folder / "model.ubj") as partial:
            partial.write_bytes(self.model.booster.save_raw("ubj"))
        write_json(folder / "schema.json", self.schema.to_json())
        write_json(folder / SUMMARY, self.summary)

    def _table(self, name: str) -> "pd.DataFrame":
        if name not in self._tables:
            import pandas as pd

            assert self.folder is not None
            self._tables[name] = pd.read_parquet(self.folder / f"{name}.parquet")
        return self._tables[name]

    @property
    def schema(self) -> Schema:
        return self.model.schema

    @property
    def trials(self) -> "pd.DataFrame":
        """One row for each search and trial."""
        return self._table("trials")

    @property
    def predictions(self) -> "pd.DataFrame":
        """Out-of-fold predictions. After `compare`, those of every method."""
        return self._table("predictions")

    def rows(self, method: str | None = None, external: str | None = None) -> "pd.DataFrame":
        """The held-out predictions of a method or baseline (by default, the saved model's method), on the
        outer test rows or on an external table."""
        method = method or self.summary["method"]
        name = (
            "external" if external else "baselines" if method in self.summary["baselines"] else "predictions"
        )
        table = self._table(name)
        wanted = table["method"] == method
        if external:
            wanted &= table["table"] == external
        return table if wanted.all() else table[wanted]

    def scored(self, method: str | None = None, external: str | None = None) -> "Predictions":
        """The same rows, as `gputune.metrics` takes them."""
        from gputune.results.predictions import as_predictions

        share = 0.0 if external else self.summary["plan"]["test_share"]
        return as_predictions(self.rows(method, external), self.schema, share)

    def predict(self, data: Any, encoding: str = "utf-8") -> np.ndarray:
        """For each row of a file, table or array: the event's probability, the value, or a probability for
        each class in the order of `schema.labels`."""
        x, notices = encode(data, self.schema, encoding)
        for notice in notices:
            warnings.warn(notice, stacklevel=2)
        return self.model.predict(x)

    def report(self, folder: str | Path | None = None) -> Path:
        """Write report.html and figures/, and give the page's path. With no folder, in a temporary one."""
        from gputune.report import write_report

        return write_report(self, Path(folder or self.folder or self._scratch))

    @cached_property
    def _scratch(self) -> str:
        return tempfile.mkdtemp(prefix="gputune-")

    def to_optuna(self, method: str | None = None, search: str = "final") -> "optuna.Study":
        """One search as an Optuna study, for Optuna's plots and dashboard."""
        from gputune.results.trials import to_study
        from gputune.search.space import read_space

        method = method or self.summary["method"]
        trials = self.trials[(self.trials["method"] == method) & (self.trials["search"] == search)]
        if trials.empty:
            raise InputError(f"This run has no trials of the method {method!r} in the search {search!r}.")
        space = self.summary.get("methods", {}).get(method, self.summary)["space"]
        return to_study(trials, read_space(space).dimensions, self.summary["maximise"])

    def __str__(self) -> str:
        from gputune.results.text import as_text, run_view

        return as_text(run_view(self.summary))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from html import escape

        return f"<pre>{escape(str(self))}</pre>"


def load(folder: str | Path) -> Run:
    """Open a finished run."""
    folder = Path(folder)
    if not (folder / SUMMARY).is_file():
        if (folder / IDENTITY).is_file():
            raise InputError(
                f"The run in {folder} has not finished. Run the same command again to resume it."
            )
        raise InputError(f"{folder} is not a run folder: it has no {SUMMARY}.")
    summary = read_json(folder / SUMMARY)
    if summary["format"] > FORMAT:
        raise InputError(f"The run in {folder} was saved by a newer gputune. Upgrade to open it.")
    booster = xgb.Booster(model_file=bytearray((folder / "model.ubj").read_bytes()))
    return Run(summary, Model(booster, Schema.from_json(read_json(folder / "schema.json"))), {}, folder)
