"""Workers on a Dask cluster. Dask carries the batches, and moves those of a worker that dies."""

import pickle
import threading
from collections import Counter, deque
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING
from uuid import uuid4

from gputune.engine.backlog import Backlog
from gputune.engine.cluster.node import BATCH_SECONDS, Receipt, run_batch
from gputune.engine.cluster.roster import POLL, Member, Roster
from gputune.engine.fit import Fit, Job, Task
from gputune.engine.scheduler import Post
from gputune.errors import InputError, RunError

if TYPE_CHECKING:
    from distributed import Client, Future

LARGEST_BATCH = 128
MOST_RECALLS = 3  # of one fit, which may be what kills its workers
RESUME = "Finished fits are kept in the run folder, and the same command resumes."
DEADLY = f"Workers keep dying on one fit. They may be short of memory: try fewer --workers. {RESUME}"


class DaskWorkers:
    def __init__(self, client: "Client", job: Job, kind: str, most: int | None) -> None:
        """`most` limits the fits at once on each worker, which are otherwise as many as its threads."""
        self._client, self._roster = client, Roster(client, job, kind, most)
        # Whichever thread pops a batch from here settles it, by calling its value.
        self._sent: dict[Future, tuple[Member, Callable[[Receipt], None]]] = {}
        self._recalls: Counter[Fit] = Counter()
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
                self._recall()
        except Exception as error:
            self._fault = error
        finally:
            if self._closing.is_set():  # a worker may have been admitted meanwhile
                self._roster.close()

    def _recall(self) -> None:
        """Dask moves a dead worker's batches only if another worker is running at that moment."""
        members = self._roster.members
        orphans = [f for f, (to, _) in self._sent.copy().items() if members.get(to.address) is not to]
        moved = {key for keys in self._client.processing().values() for key in keys} if orphans else set()
        for future in orphans:
            if future.key not in moved and not future.done() and (sent := self._sent.pop(future, None)):
                future.release()
                sent[1](Receipt(lost=True))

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

        def deliver(receipt: Receipt) -> None:
            for done in receipt.done:
                post(done)
            post(partial(self._settle, member, tasks, receipt))

        async def collect() -> None:
            try:
                receipt = await self._client.gather(future, asynchronous=True)
            except BaseException as error:  # Dask's cancellations are no `Exception`
                if self._sent.pop(future, None):
                    post(_explained(error))
            else:
                if self._sent.pop(future, None):
                    deliver(receipt)

        self._sent[future] = member, deliver
        assert self._client.loop is not None
        self._client.loop.add_callback(collect)

    def _settle(self, member: Member, tasks: list[Task], receipt: Receipt) -> None:
        if receipt.lost:
            self._recalls.update(task.fit for task in tasks)
            if max(self._recalls.values()) > MOST_RECALLS:
                raise RunError(DEADLY)
        member.batches -= 1
        self._returned.extend(tasks[len(receipt.done) :])
        for done in receipt.done:
            self._seconds = max(0.8 * self._seconds + 0.2 * done.effort.seconds, 1e-6)
        if ran := self._roster.members.get(receipt.worker):
            ran.homes, ran.width = receipt.homes, receipt.width

    def close(self) -> None:
        self._closing.set()
        self._roster.close()
        for future in self._sent.copy():
            future.release()


def _explained(error: BaseException) -> BaseException:
    """The cluster's own failures in plain words. What a fit raised stays as it is."""
    from asyncio import CancelledError as Abandoned
    from concurrent.futures import CancelledError

    from distributed import KilledWorker
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    if isinstance(error, InputError):
        return RunError(f"{error} {RESUME}")
    if isinstance(error, KilledWorker):
        return RunError(DEADLY)
    if isinstance(error, Abandoned | CancelledError | ClosedClientError | CommClosedError):
        return RunError(f"The connection to the Dask scheduler was lost. {RESUME}")
    return error
