"""The public calls. Their keywords are the fields of `gputune.options.Options`."""

from collections.abc import Sequence
from pathlib import Path
from time import monotonic
from typing import Any

from gputune.engine.setup import prepare
from gputune.errors import InputError
from gputune.execution import execute
from gputune.options import STUDY_METHODS, Options, commas
from gputune.results.run import Run


def tune(data: Any, target: str = "", **options: Any) -> Run:
    """Assess a tuning procedure by nested resampling, then run it on all rows for the final model.

    `data` is a path, or a pandas, Polars, Arrow or cuDF table. The options are those of `gputune tune`, with
    underscores for hyphens. With `out=`, the run is saved in that folder, and the same call resumes it.
    """
    chosen = Options.of({"target": target, **options})
    return _run("tune", data, chosen, [chosen.method])


def compare(data: Any, target: str = "", methods: Sequence[Any] | str = STUDY_METHODS, **options: Any) -> Run:
    """Run several search methods on the same splits, beside XGBoost's defaults."""
    if "method" in options:
        raise InputError("compare takes methods=[...], not method=.")
    names = commas(methods) if isinstance(methods, str) else methods
    return _run("compare", data, Options.of({"target": target, **options}), names)


def _run(command: str, data: Any, options: Options, methods: Sequence[Any]) -> Run:
    began = monotonic()
    return execute(prepare(command, data, options, methods), options.out and Path(options.out), began)
