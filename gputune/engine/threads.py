"""Workers as threads of this process: one fit on each core, or several at once on one GPU."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from gputune.engine.backlog import Backlog
from gputune.engine.cores import Cores, dismiss_team, shares
from gputune.engine.fit import Done, Task
from gputune.engine.scheduler import Post
from gputune.engine.station import Station

CELLS_A_THREAD = 50_000  # a fit gains nothing from a further thread with less work than this


class ThreadWorkers:
    def __init__(self, station: Station, spread: bool) -> None:
        """With `spread`, the slots are cores, and idle ones are lent to the running fits."""
        self._station, self.trainer, self._spread = station, station.trainer, spread
        self._pool = ThreadPoolExecutor(station.width, "gputune-fit")
        self._running: dict[Task, Cores] = {}
        dismiss_team()

    @property
    def slots(self) -> int:
        return self._station.width

    def fill(self, backlog: Backlog, post: Post) -> None:
        running, new = self._running, []
        while backlog and len(running) < self.slots:
            new.append(backlog.take(self.trainer.cache.homes(), shun=(task.fit.home for task in running)))
            running[new[-1]] = Cores()
        if self._spread:
            wanted = [self._useful_cores(task) for task in running]
            for cores, count in zip(running.values(), shares(self.slots, wanted), strict=True):
                cores.lend(count)
        for task in new:
            future = self._pool.submit(self._run, task, running[task])
            future.add_done_callback(partial(self._ended, task, post))

    def _useful_cores(self, task: Task) -> int:
        job = self.trainer.job
        return (task.fit.most_rows or job.sets.size(task.fit.rows)) * job.x.shape[1] // CELLS_A_THREAD

    def _run(self, task: Task, cores: Cores) -> Done:
        try:
            return self._station.run(task, cores)
        finally:
            dismiss_team()

    def _ended(self, task: Task, post: Post, future: "Future[Done]") -> None:
        if not future.cancelled():
            post(partial(self._release, task))
            post(future.exception() or future.result())

    def _release(self, task: Task) -> None:
        del self._running[task]

    def close(self) -> None:
        self._station.close()
        self._pool.shutdown(cancel_futures=True)
