"""Workers as threads of this process: one fit on each core, or several at once on one GPU."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from gputune.engine.backlog import Backlog
from gputune.engine.fit import Done, Task
from gputune.engine.scheduler import Post
from gputune.engine.station import Station

CELLS_A_THREAD = 50_000  # a fit gains nothing from a further thread with less work than this


class ThreadWorkers:
    def __init__(self, station: Station, spread: bool) -> None:
        """With `spread`, the slots are cores, and the last few fits get those that would stand idle."""
        self._station, self.trainer, self._spread = station, station.trainer, spread
        self._pool = ThreadPoolExecutor(station.width, "gputune-fit")
        self._running: dict[Task, int] = {}

    @property
    def slots(self) -> int:
        return self._station.width

    def fill(self, backlog: Backlog, post: Post) -> None:
        while backlog and (free := self.slots - sum(self._running.values())) > 0:
            share = free // len(backlog)
            task = backlog.take(self.trainer.cache.homes(), shun=(task.fit.home for task in self._running))
            self._running[task] = threads = max(1, min(share, self._useful_threads(task)))
            future = self._pool.submit(self._station.run, task, threads)
            future.add_done_callback(partial(self._ended, task, post))

    def _useful_threads(self, task: Task) -> int:
        job = self.trainer.job
        rows = task.fit.most_rows or job.sets.size(task.fit.rows)
        return rows * job.x.shape[1] // CELLS_A_THREAD if self._spread else 1

    def _ended(self, task: Task, post: Post, future: "Future[Done]") -> None:
        if not future.cancelled():
            post(partial(self._release, task))
            post(future.exception() or future.result())

    def _release(self, task: Task) -> None:
        del self._running[task]

    def close(self) -> None:
        self._station.close()
        self._pool.shutdown(cancel_futures=True)
