"""A Dask client: the user's, one for an address, or one for the GPUs of this machine."""

import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from typing import TYPE_CHECKING

from gputune.errors import InputError
from gputune.options import Options

if TYPE_CHECKING:
    from distributed import Client

# Left to itself, Dask serves its dashboard on every interface.
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
# Dask's profiler and its checks of the event loop wake each process 150 times a second, for the dashboard.
UNWATCHED = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "500ms"}


@contextmanager
def connect(options: Options) -> Iterator["Client"]:
    """The user's client stays open. A tls:// address takes its certificates from Dask's configuration."""
    if find_spec("distributed") is None:
        raise InputError("A cluster needs Dask, which comes with gputune's cluster extra.")
    from distributed import Client

    if (given := options.client) is not None:
        if options.scheduler is not None:
            raise InputError("Give either scheduler= or client=, not both.")
        if not isinstance(given, Client) or given.asynchronous or given.status != "running":
            raise InputError("client= must be a running dask.distributed.Client that is not asynchronous.")
        yield given
        return
    if not options.scheduler:  # Dask would start a cluster of its own
        raise InputError("--scheduler is empty. Give an address such as tls://host:8786.")
    try:
        client = Client(options.scheduler, set_as_default=False)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"--scheduler {options.scheduler} cannot be used: {str(error).rstrip('.')}. Check the address "
            "and, for tls://, Dask's settings under distributed.comm.tls."
        ) from error
    try:
        yield client
    finally:
        client.close()


@contextmanager
def local_gpus(gpus: Sequence[int], threads: int) -> Iterator["Client"]:
    """One worker process for each of these GPUs, for as long as the block lasts."""
    import dask
    from dask_cuda import LocalCUDACluster
    from distributed import Client

    # Ordinals count the GPUs that this process sees, and Dask-CUDA wants the machine's own names for them.
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = [visible.split(",")[i].strip() if visible else str(i) for i in gpus]
    with (
        _script_not_run_again(),
        dask.config.set(UNWATCHED),
        LocalCUDACluster(
            CUDA_VISIBLE_DEVICES=",".join(names),
            threads_per_worker=threads,
            memory_limit=None,  # nothing is spilled, so the table never reaches a disk
            device_memory_limit=None,
            silence_logs=logging.ERROR,
            **LOOPBACK,
        ) as cluster,
    ):
        client = Client(cluster, set_as_default=False)
        try:
            client.run(_ignore_ctrl_c)
            yield client
        finally:
            client.close()


def _ignore_ctrl_c() -> None:
    """A terminal sends it to the workers too. The coordinator closes them in order."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def _script_not_run_again() -> Iterator[None]:
    """A spawned process runs its parent's script again, unless that seems to be a package's `__main__`.
    Workers need nothing from it, so a script may call `tune` with no `if __name__` guard."""
    main = sys.modules["__main__"]
    spec, main.__spec__ = getattr(main, "__spec__", None), ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec
