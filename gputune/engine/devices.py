"""Where fits run. `cuda` runs on a GPU or fails, and `auto` says what it chose and why."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec

import xgboost as xgb
from joblib import cpu_count

from gputune.engine.fit import Job
from gputune.engine.scheduler import Workers
from gputune.engine.threads import ThreadWorkers
from gputune.engine.trainer import Trainer
from gputune.errors import InputError
from gputune.options import Options

GPU_FROM_ROWS = 100_000  # from published comparisons; gputune's own crossover has not been measured
FITS_ON_A_GPU = 4


@dataclass(frozen=True)
class Placement:
    kind: str  # "cpu" or "cuda"
    reason: str
    gpus: tuple[int, ...] = ()


def visible_gpus() -> tuple[int, str]:
    """How many GPUs can be used and, if none, why."""
    if find_spec("cupy") is None:
        return 0, "no GPU is usable, since CuPy is not installed (it comes with the cuda12 and cuda13 extras)"
    import cupy

    if not cupy.cuda.is_available():
        return 0, "CUDA finds no GPU"
    if not xgb.build_info()["USE_CUDA"]:
        return 0, "this XGBoost was built with no GPU support"
    return cupy.cuda.runtime.getDeviceCount(), ""


def requested_device(options: Options, wants_gpu: bool) -> Placement | None:
    """The device that the user asked for, checked before any data is read. None leaves it to `place`."""
    device = options.device
    if not re.fullmatch(r"auto|cpu|cuda(:\d+(,\d+)*)?", device):
        raise InputError(f"--device must be auto, cpu, cuda, or some GPUs such as cuda:0,1, not {device!r}.")
    if wants_gpu and device == "cpu":
        raise InputError('tree_method = "gpu_hist" means --device cuda, and cannot go with --device cpu.')
    if device == "cpu":
        return Placement("cpu", "as asked")
    if device == "auto" and not wants_gpu:
        return None
    count, why = visible_gpus()
    if not count:
        raise InputError(f"--device cuda cannot run: {why}. Run `gputune doctor`, or use --device cpu.")
    gpus = tuple(dict.fromkeys(map(int, re.findall(r"\d+", device)))) or tuple(range(count))
    if max(gpus) >= count:
        raise InputError(f"--device {device} names GPU {max(gpus)}, but only {count} can be seen, from 0.")
    return Placement("cuda", "as asked", gpus)


def place(rows: int) -> Placement:
    count, why = visible_gpus()
    if not count:
        return Placement("cpu", why)
    if rows < GPU_FROM_ROWS:
        return Placement(
            "cpu", f"a GPU seldom pays below {GPU_FROM_ROWS:,} rows; --device cuda uses it anyway"
        )
    return Placement("cuda", f"found {count} GPU(s), and the table has {rows:,} rows", tuple(range(count)))


@contextmanager
def open_workers(job: Job, placement: Placement, options: Options) -> Iterator[Workers]:
    if placement.kind == "cpu":
        cores = cpu_count()  # those that this process may use, also in a container
        slots = options.workers or cores
        workers = ThreadWorkers(Trainer(job), slots, spread=slots <= cores)
    else:
        trainer = Trainer(job, f"cuda:{placement.gpus[0]}")
        workers = ThreadWorkers(trainer, options.workers or FITS_ON_A_GPU, spread=False)
    with closing(workers):
        yield workers
