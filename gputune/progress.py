"""Progress and notices on standard error: a live line in a terminal, plain lines anywhere else."""

import sys
from collections.abc import Callable
from datetime import timedelta
from time import monotonic
from typing import TYPE_CHECKING, Self

from gputune.engine.study import Progress
from gputune.metrics import Metric

if TYPE_CHECKING:
    from rich.live import Live

LIVE_EVERY, PLAIN_EVERY = 0.2, 10.0


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


class Display:
    def __init__(self, metric: Metric, shown: bool) -> None:
        self._metric, self._shown = metric, shown
        self._live: Live | None = None
        self._began = monotonic()
        self._due = self._began + 1
        self._latest: Callable[[], Progress] | None = None

    def __enter__(self) -> Self:
        if self._shown and sys.stderr.isatty():
            from rich.console import Console
            from rich.live import Live

            self._live = Live(
                console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
            )
            self._live.start()
            self._due = self._began
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if self._live:
            self._live.stop()
        if self._shown and self._latest and kind is None:
            say(self._line(self._latest(), ended=True))

    def watch(self, progress: Callable[[], Progress]) -> None:
        self._latest = progress
        if not self._shown or monotonic() < self._due:
            return
        self._due = monotonic() + (LIVE_EVERY if self._live else PLAIN_EVERY)
        now = progress()
        if self._live is None:
            return say(self._line(now))
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        row = Table.grid(padding=(0, 1))
        row.add_row(ProgressBar(1, self._share(now), width=12), Text(self._line(now), no_wrap=True))
        self._live.update(row, refresh=True)

    def _share(self, now: Progress) -> float:
        spent = monotonic() - self._began
        return max(now.share, 0 if now.seconds_left is None else spent / (spent + now.seconds_left))

    def _line(self, now: Progress, ended: bool = False) -> str:
        spent, share = monotonic() - self._began, self._share(now)
        parts = [f"{now.fits:,} fits", f"{now.fits / spent:.1f}/s"]
        if now.best is not None:
            parts.append(
                f"best inner {self._metric.name} {-now.best if self._metric.maximise else now.best:.5g}"
            )
        if ended:
            parts.append(f"done in {spent:.1f} s")
        elif share > 0.01:
            parts.append(f"{timedelta(seconds=round(spent * (1 - share) / share))} left")
        return ", ".join(parts)
