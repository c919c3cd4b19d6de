"""What ran, with which versions, and the command that repeats it."""

import platform
import shlex
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gputune
from gputune.engine.setup import Setup
from gputune.options import Options
from gputune.search.samplers.methods import PACKAGES, SAMPLERS

NOT_RECORDED = ("client", "progress")


def versions(setup: Setup) -> dict[str, str]:
    import numpy
    import xgboost

    found = {"gputune": gputune.__version__, "python": platform.python_version()}
    found |= {"xgboost": xgboost.__version__, "numpy": numpy.__version__}
    used = [SAMPLERS[m.method] for m in setup.methods if isinstance(m.method, str) and m.method in SAMPLERS]
    packages = sorted({PACKAGES.get(module, module) for method in used for module in method.needs})
    return found | {package: version(package) for package in packages}


def _plain(value: Any) -> Any:
    """An option as JSON. Tables, functions and samplers are named, never stored."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "item") and not hasattr(value, "__len__"):
        return value.item()
    return str(value) if isinstance(value, Path) else f"<{getattr(value, '__name__', type(value).__name__)}>"


def options_json(options: Options) -> dict[str, Any]:
    return {f.name: _plain(getattr(options, f.name)) for f in fields(options) if f.name not in NOT_RECORDED}


def repeat_command(setup: Setup) -> str:
    """A shell command where the run can be typed as one, else the Python call."""
    recorded = options_json(setup.options)
    given = {f.name: recorded[f.name] for f in fields(Options) if f.name in recorded and f.name != "out"}
    given = {name: v for name, v in given.items() if v != _plain(getattr(Options, name))}
    if given.get("assess") == ("holdout" if setup.command == "compare" else "nested"):
        del given["assess"]
    if setup.command == "compare":
        given["methods"] = [method.name for method in setup.methods]
    objects = [getattr(setup.options, name) for name in ("method", "metric", "space", "splitter")]
    typed = all(v is None or isinstance(v, str | Path) for v in objects) and isinstance(
        setup.options.external, tuple
    )
    if setup.source is None or not typed or not all(isinstance(v, str) for v in setup.options.external):
        if "space" in given:
            given["space"] = setup.methods[0].space.to_json()
        keywords = "".join(f", {name}={value!r}" for name, value in given.items())
        return f"gputune.{setup.command}({repr(setup.source) if setup.source else 'data'}{keywords})"
    words = ["gputune", setup.command, setup.source]
    repeated = [f.name for f in fields(Options) if f.metadata.get("many") == "repeat"]
    for name, value in given.items():
        flag = "--" + name.replace("_", "-")
        if name in ("extend", "report"):
            words.append(flag if value else f"--no-{name}")
            continue
        for text in (
            value if name in repeated else [",".join(value) if isinstance(value, list) else str(value)]
        ):
            words += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    return shlex.join(words)
