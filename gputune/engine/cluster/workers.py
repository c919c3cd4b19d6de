"""Workers on a Dask cluster. Dask carries the batches, and moves those of a worker that dies."""

import pickle
import threading
from collections import deque
from functools import partial
from typing import TYPE_CHECKING
from uuid import uuid4

from gputune.engine.backlog import Backlog
from gputune.engine.cluster.node import BATCH_SECONDS, Receipt, run_batch
from gputune.engine.cluster.roster import POLL, Member, Roster
from gputune.engine.fit import Job, Task
from gputune.engine.scheduler import Post
from gputune.errors import InputError, RunError

if TYPE_CHECKING:
    from distributed import Client, Future

LARGEST_BATCH = 128


class DaskWorkers:
    def __init__(self, client: "Client", job: Job, kind: str, most: int | None) -> None:
        """`most` limits the fits at once on each worker, which are otherwise as many as its threads."""
        self._client, self._roster = client, Roster(client, job, kind, most)
        self._sent: set[Future] = set()
        self._returned: deque[Task] = deque()
        self._seconds = BATCH_SECONDS  # of a fit, lately
        self._timed = False
        self._fault: Exception | None = None
        self._closing = threading.Event()
        self._roster.refresh()
        threading.Thread(target=self._watch, name="gputune-roster", daemon=True).start()

    @property
    def slots(self) -> int:
        return sum(member.width for member in self._roster.members.values())

    def _watch(self) -> None:
        try:
            while not self._closing.wait(5 * POLL):
                self._roster.refresh()
        except Exception as error:
            self._fault = error
        finally:
            if self._closing.is_set():  # a worker may have been admitted meanwhile
                self._roster.close()

    def fill(self, backlog: Backlog, post: Post) -> None:
        """Every thread gets a batch. While fits are plenty it gets a second, to hide the network."""
        if self._fault is not None:
            raise _explained(self._fault)
        members, slots = self._roster.ready, self.slots
        for depth in (1, 2):
            while open_ := [member for member in members if member.batches < depth * member.width]:
                waiting = len(backlog) + len(self._returned)
                if not waiting or (depth == 2 and (self._timed or waiting <= slots)):
                    return
                member = min(open_, key=lambda m: m.batches / m.width)
                size = min(BATCH_SECONDS / 2 / self._seconds, waiting / (3 * max(slots, 1)), LARGEST_BATCH)
                self._send(member, self._take(backlog, member, max(1, int(size))), post)

    def _take(self, backlog: Backlog, member: Member, size: int) -> list[Task]:
        tasks: list[Task] = []
        while len(tasks) < size and not (tasks and self._timed):
            held = (home for other in self._roster.members.values() for home in other.homes)
            task = self._returned.popleft() if self._returned else backlog.take(member.homes, shun=held)
            self._timed = task.seconds is not None  # its allowance runs from now, so it must not queue
            if task.fit.home not in member.homes:
                member.homes = (task.fit.home, *member.homes)
            tasks.append(task)
        return tasks

    def _send(self, member: Member, tasks: list[Task], post: Post) -> None:
        future = self._client.submit(
            run_batch, self._roster.run, pickle.dumps(tasks), key=f"gputune-fits-{uuid4().hex}",
            workers=[member.address], allow_other_workers=True,
        )  # fmt: skip
        member.batches += 1
        self._sent.add(future)

        async def collect() -> None:
            try:
                receipt = await self._client.gather(future, asynchronous=True)
            except BaseException as error:  # Dask's cancellations are no `Exception`
                return post(_explained(error))
            for done in receipt.done:
                post(done)
            post(partial(self._settle, future, member, tasks, receipt))

        assert self._client.loop is not None
        self._client.loop.add_callback(collect)

    def _settle(self, future: "Future", member: Member, tasks: list[Task], receipt: Receipt) -> None:
        self._sent.remove(future)
        member.batches -= 1
        self._returned.extend(tasks[len(receipt.done) :])
        for done in receipt.done:
            self._seconds = max(0.8 * self._seconds + 0.2 * done.effort.seconds, 1e-6)
        if ran := self._roster.members.get(receipt.worker):
            ran.homes, ran.width = receipt.homes, receipt.width

    def close(self) -> None:
        self._closing.set()
        self._roster.close()
        for future in self._sent:
            future.release()


def _explained(error: BaseException) -> BaseException:
    """The cluster's own failures in plain words. What a fit raised stays as it is."""
    from asyncio import CancelledError as Abandoned
    from concurrent.futures import CancelledError

    from distributed import KilledWorker
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    resume = "Finished fits are kept in the run folder, and the same command resumes."
    if isinstance(error, InputError):
        return RunError(f"{error} {resume}")
    if isinstance(error, KilledWorker):
        return RunError(
            f"One fit was on several workers as they died, the last at {error.last_worker.address}. They may "
            f"be short of memory: try fewer --workers. {resume}"
        )
    if isinstance(error, Abandoned | CancelledError | ClosedClientError | CommClosedError):
        return RunError(f"The connection to the Dask scheduler was lost. {resume}")
    return error
