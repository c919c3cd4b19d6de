"""Which workers may run fits. Each is checked and sent the table once, whenever it joins."""

import logging
import pickle
from collections.abc import Collection
from concurrent.futures import CancelledError
from dataclasses import dataclass
from time import sleep
from typing import TYPE_CHECKING
from uuid import uuid4

from gputune.engine.backlog import Home
from gputune.engine.cluster import node
from gputune.engine.fit import Job
from gputune.errors import InputError, RunError

if TYPE_CHECKING:
    from distributed import Client, Future

POLL = 0.1
MOST_UPLOADS = 4  # in a row that leave no worker ready
WAITING = "The cluster has no workers. Waiting for one to join."
log = logging.getLogger("gputune")


def inspect(client: "Client", workers: Collection[str], device: str) -> dict[str, node.Node]:
    """Describes those of the workers that are still there, and refuses one that would give other results."""
    nodes, ours = {}, node.versions()
    for address, found in client.run(node.describe, workers=list(workers), on_error="return").items():
        if isinstance(found, OSError):
            continue
        if isinstance(found, Exception):
            raise InputError(f"The worker at {address} cannot run gputune ({found}). Install {ours} on it.")
        if found.versions != ours:
            raise InputError(
                f"The worker at {address} has {found.versions}, and this run needs {ours}. Install those on "
                "it, or take it out of the cluster."
            )
        if device == "cuda" and not found.gpu_bytes:
            raise InputError(
                f"This run needs GPUs, and on the worker at {address} {found.why_no_gpu}. Start every worker "
                "with `dask cuda worker`, or use --device cpu."
            )
        nodes[address] = found
    return nodes


def survey(client: "Client", device: str) -> dict[str, node.Node]:
    """The cluster's workers, once it has any."""
    if not client.nthreads():
        log.warning(WAITING)
    while not ((workers := client.nthreads()) and (nodes := inspect(client, workers, device))):
        sleep(POLL)
    return nodes


@dataclass
class Member:
    address: str
    lease: "Future"
    width: int  # fits at once
    homes: tuple[Home, ...] = ()
    batches: int = 0  # sent to it and not yet back


class Roster:
    def __init__(self, client: "Client", job: Job, kind: str, most: int | None) -> None:
        self.run = uuid4().hex
        self.members: dict[str, Member] = {}  # replaced and never changed, since another thread reads it
        self._client, self._job, self._kind, self._most = client, job, kind, most
        self._uploads = 0

    @property
    def ready(self) -> list[Member]:
        return [member for member in self.members.values() if member.lease.status == "finished"]

    def refresh(self) -> None:
        threads, before = self._client.nthreads(), self.members
        stay = {a: member for a, member in before.items() if a in threads and self._holds(member)}
        self.members = stay
        if self.ready:
            self._uploads = 0
        if before and not threads:
            log.warning(WAITING)
        if (new := threads.keys() - stay.keys()) and (fit := inspect(self._client, new, self._kind)):
            self._uploads += not stay
            if self._uploads > MOST_UPLOADS:
                size = f"{self._job.x.nbytes / 2**20:,.0f} MiB"
                raise RunError(f"Workers keep dying as they take the table of {size}. Give them more memory.")
            self.members = stay | self._admit({address: threads[address] for address in fit})

    def _holds(self, member: Member) -> bool:
        from distributed import KilledWorker

        if member.lease.status == "error":
            error = member.lease.exception()
            if not isinstance(error, KilledWorker | CancelledError):
                raise RunError(f"The worker at {member.address} cannot take the run: {error!r}.") from error
        return member.lease.status in ("pending", "finished")

    def _admit(self, threads: dict[str, int]) -> dict[str, Member]:
        """The job is uploaded to one newcomer, and the others fetch it from there."""
        client, members = self._client, {}
        try:
            job = client.scatter(self._pickled(), workers=[next(iter(threads))], hash=False, timeout=1)
        except OSError:  # it has left again
            return {}
        for address, count in threads.items():
            width, key = min(count, self._most or count), f"gputune-lease-{uuid4().hex}"
            lease = client.submit(node.Lease, self.run, job, self._kind, width, key=key, workers=[address])
            members[address] = Member(address, lease, width)
        return members

    def _pickled(self) -> bytes:
        import cloudpickle

        try:
            return cloudpickle.dumps(self._job)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(
                f"The metric cannot be sent to the workers ({error}). Use a function that holds no open "
                "file, lock or connection."
            ) from error

    def close(self) -> None:
        members, self.members = self.members, {}
        for member in members.values():
            member.lease.release()
