"""An evaluation's progress: a bar with the time left, and each strategy's accuracy so far."""

import contextlib
import time
from collections.abc import Iterator
from datetime import timedelta
from typing import TYPE_CHECKING

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table

from tts_graph.cli.terminal import note, plain, stderr

if TYPE_CHECKING:
    from tts_graph.evals.running.status import Status

LOG_EVERY_SECONDS = 30
MOST_LINES = 20


class EvalProgress:
    def __init__(self) -> None:
        self._status: Status | None = None
        self._started = self._logged = time.monotonic()
        self._spinner = Spinner("dots", style="cyan")
        self._live = Live(self, console=stderr, transient=True, redirect_stdout=False)

    @contextlib.contextmanager
    def shown(self) -> Iterator[None]:
        """A live bar on a terminal. A log gets a line now and then instead."""
        try:
            yield
        finally:
            self._live.stop()

    def update(self, status: "Status") -> None:
        now, is_new = time.monotonic(), status is not self._status
        if is_new:
            self._status, self._started = status, now
        is_due = is_new or now - self._logged > LOG_EVERY_SECONDS or status.done == status.total
        if status.total is None:
            # Such a stage may download, and a live display would garble the download's bars.
            self._live.stop()
            if is_new:
                note(status.stage)
        elif stderr.is_interactive:
            self._live.start()
        elif is_due:
            self._logged = now
            note(f"{status.stage}: {self._figures(status, status.total)}")

    def __rich__(self) -> Group:
        if (status := self._status) is None or status.total is None:
            return Group()
        bar, table = Table.grid(padding=(0, 1)), Table.grid(padding=(0, 2))
        figures = plain(self._figures(status, status.total))
        bar.add_row(self._spinner, ProgressBar(status.total, status.done, width=30), figures)
        for name, accuracy in _accuracies(status):
            table.add_row(plain(f"  {name}", "dim"), plain(accuracy))
        return Group(plain(status.stage), bar, table)

    def _figures(self, status: "Status", total: int) -> str:
        figures = [f"{status.done:,}/{total:,}"]
        if status.failed:
            figures.append(f"{status.failed:,} failed")
        if status.resumed < status.done < total:
            each = (time.monotonic() - self._started) / (status.done - status.resumed)
            figures.append(f"{timedelta(seconds=round(each * (total - status.done)))} left")
        return ", ".join(figures)


def _accuracies(status: "Status") -> list[tuple[str, str]]:
    counts = status.counts.copy()  # rich draws from a thread of its own
    several = len({budget for _, budget in counts}) > 1
    return [
        (f"{label} ({budget} tokens)" if several else label, f"{count.correct / count.judged:.1%}")
        for (label, budget), count in sorted(counts.items())[:MOST_LINES]
        if count.judged
    ]
