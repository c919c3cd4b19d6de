"""Where fits run. `cuda` runs on a GPU or fails, and `auto` says what it chose and why."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from joblib import cpu_count

from gputune.engine.cluster import DaskWorkers, connect, local_gpus, survey
from gputune.engine.fit import Job
from gputune.engine.gpus import gpu_bytes, visible_gpus
from gputune.engine.memory import MOST_FITS, Footprint
from gputune.engine.scheduler import Workers
from gputune.engine.station import Station
from gputune.engine.threads import ThreadWorkers
from gputune.errors import InputError
from gputune.options import Options

GPU_FROM_ROWS = 100_000  # from published comparisons; gputune's own crossover has not been measured


@dataclass(frozen=True)
class Placement:
    kind: str  # "cpu" or "cuda": where the fits run
    reason: str
    gpus: tuple[int, ...] = ()  # those of this machine. A run on someone's cluster uses none
    gpu_bytes: int = 0  # the memory of the smallest GPU

    @property
    def own_kind(self) -> str:
        """Where this process does its own sums, inside `own_device`."""
        return "cuda" if self.gpus else "cpu"

    def own_device(self) -> AbstractContextManager[Any]:
        if not self.gpus:
            return nullcontext()
        import cupy

        return cupy.cuda.Device(self.gpus[0])


def requested_device(options: Options, wants_gpu: bool) -> Placement | None:
    """The device that the user asked for, checked before any data is read. None leaves it to `place`."""
    device = options.device
    if not re.fullmatch(r"auto|cpu|cuda(:\d+(,\d+)*)?", device):
        raise InputError(f"--device must be auto, cpu, cuda, or some GPUs such as cuda:0,1, not {device!r}.")
    if wants_gpu and device == "cpu":
        raise InputError('tree_method = "gpu_hist" means --device cuda, and cannot go with --device cpu.')
    if wants_gpu and device == "auto":
        device = "cuda"
    if _on_a_cluster(options):
        return _of_cluster(options, device)
    if device == "cpu":
        return Placement("cpu", "as asked")
    if device == "auto":
        return None
    count, why = visible_gpus()
    if not count:
        raise InputError(f"--device cuda cannot run: {why}. Run `gputune doctor`, or use --device cpu.")
    gpus = tuple(dict.fromkeys(map(int, re.findall(r"\d+", device))))
    if gpus and max(gpus) >= count:
        raise InputError(f"--device {device} names GPU {max(gpus)}, but only {count} can be seen, from 0.")
    if len(gpus) > 1 and find_spec("dask_cuda") is None:
        raise InputError(f"--device {device} needs Dask-CUDA, which comes with the cuda12 and cuda13 extras.")
    return _on_gpus(gpus or range(count), "as asked")


def _on_a_cluster(options: Options) -> bool:
    return options.scheduler is not None or options.client is not None


def _on_gpus(gpus: Sequence[int], reason: str) -> Placement:
    if len(gpus) > 1 and find_spec("dask_cuda") is None:
        gpus, reason = gpus[:1], f"{reason}; only the first GPU, since Dask-CUDA is not installed"
    return Placement("cuda", reason, tuple(gpus), min(map(gpu_bytes, gpus)))


def _of_cluster(options: Options, device: str) -> Placement:
    if ":" in device:
        raise InputError(f"--device {device} names GPUs of this machine. With a cluster, use --device cuda.")
    with connect(options) as client:
        nodes = survey(client, device)
    reason = f"on a Dask cluster of {len(nodes)} worker(s)"
    sizes = [node.gpu_bytes for node in nodes.values()]
    if device == "cpu" or not any(sizes):
        return Placement("cpu", reason)
    if not all(sizes):
        raise InputError(
            f"{sum(map(bool, sizes))} of the cluster's {len(sizes)} workers have a GPU, and CPUs and GPUs "
            "give different results. Use workers of one kind, or --device cpu."
        )
    return Placement("cuda", reason, (), min(sizes))


def place(asked: Placement | None, table: Footprint) -> Placement:
    """Settles the device once the table is known, and refuses a table that the GPU asked for cannot take."""
    if asked is not None:
        if asked.kind == "cuda" and (why := table.shortfall(asked.gpu_bytes)):
            raise InputError(f"The table is too large: {why}. Use a larger GPU, --drop, or --device cpu.")
        return asked
    count, why = visible_gpus()
    if not count:
        return Placement("cpu", why)
    if table.rows < GPU_FROM_ROWS:
        return Placement(
            "cpu", f"a GPU seldom pays below {GPU_FROM_ROWS:,} rows; --device cuda uses it anyway"
        )
    found = _on_gpus(range(count), f"found {count} GPU(s), and the table has {table.rows:,} rows")
    return Placement("cpu", why) if (why := table.shortfall(found.gpu_bytes)) else found


@contextmanager
def open_workers(job: Job, placement: Placement, options: Options) -> Iterator[Workers]:
    workers: Workers
    with ExitStack() as stack:
        if _on_a_cluster(options):
            workers = DaskWorkers(stack.enter_context(connect(options)), job, placement.kind, options.workers)
        elif len(placement.gpus) > 1:
            client = stack.enter_context(local_gpus(placement.gpus, options.workers or MOST_FITS))
            workers = DaskWorkers(client, job, "cuda", options.workers)
        elif placement.gpus:
            workers = ThreadWorkers(Station(job, f"cuda:{placement.gpus[0]}", options.workers), spread=False)
        else:
            cores = cpu_count()  # those that this process may use, also in a container
            slots = options.workers or cores
            workers = ThreadWorkers(Station(job, "cpu", slots), spread=slots <= cores)
        with closing(workers):
            yield workers
