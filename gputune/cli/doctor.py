"""`doctor`: what is installed, what to mend, and whether each GPU gives the CPU's answers."""

import platform
import re
import shutil
import subprocess
from argparse import Namespace
from collections.abc import Iterator, Mapping
from importlib.metadata import distributions

import xgboost as xgb
from joblib import cpu_count

from gputune import __version__
from gputune.engine.gpus import visible_gpus
from gputune.engine.selfcheck import CHECKS

LIBRARIES = re.compile(r"(xgboost|cupy|cudf)(-cpu|-cu\w+)?|numpy|dask|distributed|dask-cuda")
LEAST_DRIVER = {12: 525, 13: 580}  # for each major version of CUDA


def doctor(args: Namespace) -> int | None:
    """Exit status 1 means that something is wrong. A machine with no GPU is not."""
    packages, (driver, cards), (count, why) = installed(), nvidia_cards(), visible_gpus()
    print(f"gputune {__version__}, Python {platform.python_version()}, {platform.platform()}")
    print("Libraries:", ", ".join(f"{name} {version}" for name, version in sorted(packages.items())))
    print(f"XGBoost: built for CUDA {cuda}" if (cuda := xgboost_cuda()) else "XGBoost: built for CPUs only")
    print(f"CPU: {cpu_count()} core(s)")
    print(f"NVIDIA driver: {driver or 'not found'}", *(f"  {card}" for card in cards), sep="\n")
    print(f"Usable GPUs: {count}" if count else f"Fits run on the CPU: {why}.")
    problems = list(diagnose(packages, driver, cuda, count))
    for ordinal in range(count):
        for name, check in CHECKS.items():
            try:
                print(f"cuda:{ordinal} {name}: {check(ordinal)}")
            except Exception as error:  # whatever a broken installation raises is the finding
                cause = f"{type(error).__name__}: {error}".splitlines()[0]
                problems.append(
                    f"cuda:{ordinal} failed the check of the {name} ({cause}). Install "
                    f"{_extra(driver)} in a fresh environment, and use --device cpu until then."
                )
    if count and not any(name.startswith("cudf") for name in packages):
        print("cuDF is not installed, so the table is held as a CuPy matrix. Results are the same.")
    for problem in problems:
        print(f"Problem: {problem}")
    print(f"{len(problems)} problem(s) found." if problems else "No problems found.")
    return 1 if problems else None


def installed() -> dict[str, str]:
    named = {(d.name or "").lower().replace("_", "-"): d for d in distributions()}
    return {name: d.version for name, d in named.items() if LIBRARIES.fullmatch(name)}


def xgboost_cuda() -> int | None:
    built = xgb.build_info()
    return built["CUDA_VERSION"][0] if built["USE_CUDA"] else None


def nvidia_cards() -> tuple[str, list[str]]:
    """The driver's version and its GPUs, as the driver's own tool tells them, whatever Python can load."""
    if shutil.which("nvidia-smi") is None:
        return "", []
    query = ["nvidia-smi", "--query-gpu=driver_version,name,memory.total", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True, check=False)
    rows = [] if answer.returncode else [line.split(", ", 1) for line in answer.stdout.splitlines()]
    return rows[0][0] if rows else "", [row[1] for row in rows]


def diagnose(packages: Mapping[str, str], driver: str, cuda: int | None, count: int) -> Iterator[str]:
    """What is wrong, and how to mend it. `cuda` is XGBoost's CUDA version, and `count` the usable GPUs."""
    for library in ("xgboost", "cupy", "cudf"):
        if len(builds := [name for name in packages if name.startswith(library)]) > 1:
            yield f"{' and '.join(builds)} overwrite each other's files. Uninstall all, and install one."
    if not driver:
        return
    install, release = f"Run: pip install {_extra(driver)}", int(driver.partition(".")[0])
    if release < LEAST_DRIVER[12]:
        yield f"Driver {driver} is too old. Update it to {LEAST_DRIVER[12]} or later."
    elif cuda is None:
        yield f"This XGBoost has no GPU support. Uninstall it first. {install}"
    elif release < LEAST_DRIVER.get(cuda, 0):
        yield f"XGBoost is built for CUDA {cuda}, which needs driver {LEAST_DRIVER[cuda]} or later. {install}"
    elif not any(name.startswith("cupy") for name in packages):
        yield f"The machine has a GPU, but CuPy is not installed. {install}"
    elif not count:
        yield f"CuPy cannot use the GPU. Check CUDA_VISIBLE_DEVICES, and that it suits the driver. {install}"
    elif count > 1 and "dask-cuda" not in packages:
        yield f"Only one of {count} GPUs is used, since Dask-CUDA is not installed. {install}"


def _extra(driver: str) -> str:
    return (
        "'gputune[cuda13]'" if int(driver.partition(".")[0] or 0) >= LEAST_DRIVER[13] else "'gputune[cuda12]'"
    )
