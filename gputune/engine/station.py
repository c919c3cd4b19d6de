"""One device at work, in this process or in a Dask worker. It decides how many fits run at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from gputune.engine.cores import Cores
from gputune.engine.fit import Done, Job, Task
from gputune.engine.memory import Footprint
from gputune.engine.trainer import Stopped, Trainer


class Station:
    def __init__(self, job: Job, device: str, most: int | None) -> None:
        """`most` fits run at once: fewer where a GPU's memory asks for it, and None leaves it to that."""
        self.trainer, self.width = Trainer(job, device), most or 1
        if (free := self.trainer.backend.free_bytes()) is not None:
            self.width, self.trainer.cache.limit = Footprint.of(job.x, job.schema).share(free, most)
        self._running = 0
        self._room = threading.Condition()

    def run(self, task: Task, cores: Cores | None = None) -> Done:
        """A fit that runs out of memory is tried again with half as many at once, and at last alone."""
        last = False
        while True:
            with self._turn() as width:
                try:
                    return self.trainer.run(task, cores)
                except MemoryError as error:
                    cause = str(error) or "no detail"  # the error itself would keep the failed fit's memory
                if last:
                    raise MemoryError(
                        f"A fit ran out of memory with no other beside it ({cause}). Finished fits are kept. "
                        "Free some memory, use a larger machine, or lower max_depth or max_bin."
                    )
                last = width == 1
                with self._room:
                    self.width = min(self.width, max(1, width // 2))
                    self.trainer.cache.limit = 0 if last else self.trainer.cache.limit // 2
                self._empty()

    @contextmanager
    def _turn(self) -> Iterator[int]:
        with self._room:
            self._room.wait_for(lambda: self._running < self.width)
            if self.trainer.stop.is_set():
                raise Stopped
            self._running += 1
            width = self.width
        try:
            yield width
        finally:
            with self._room:
                self._running -= 1
                self._room.notify_all()

    def _empty(self) -> None:
        with self.trainer.backend.active():
            self.trainer.cache.clear()
            self.trainer.backend.trim()

    def close(self) -> None:
        """Ends the running fits within a round, and gives back the device's memory."""
        self.trainer.stop.set()
        with self._room:
            self._room.wait_for(lambda: not self._running)
        self.trainer.backend.forget()
        self._empty()
