"""A live table of a run's nodes."""

import contextlib
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from rich.console import RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from tts_graph.cli.terminal import plain, stderr
from tts_graph.graph_runtime.calls import Event

TAIL_PIECES = 200


@dataclass(slots=True)
class _Row:
    started: float | None = None
    ended: float | None = None
    skipped: bool = False
    calls_started: int = 0
    calls_ended: int = 0
    tokens: int = 0
    writing: dict[str, list[str]] = field(default_factory=dict)  # pieces, by call in flight


class Progress:
    """Takes a run's events and draws one line for each node."""

    def __init__(self, nodes: Iterable[str]) -> None:
        self._rows = {name: _Row() for name in nodes}
        self._spinner = Spinner("dots", style="cyan")
        self._lock = threading.Lock()  # rich draws from a thread of its own

    def shown(self) -> contextlib.AbstractContextManager[object]:
        """A live table on a terminal. A log gets a line as each node ends instead."""
        if not stderr.is_interactive:
            return contextlib.nullcontext()
        return Live(self, console=stderr, refresh_per_second=8, redirect_stdout=False)

    def update(self, event: Event) -> None:
        with self._lock:
            row = self._rows[event["node"]]
            if event["event"] == "token":
                row.writing[event["path"]].append(event["text"])
            elif event["event"] == "call_start":
                row.calls_started += 1
                row.writing[event["path"]] = []
            elif event["event"] == "call_end":
                row.calls_ended += 1
                row.tokens += event["call"]["completion_tokens"]
                del row.writing[event["path"]]
            elif event["event"] == "node_start":
                row.started = time.monotonic()
            else:
                row.ended = time.monotonic()
                row.skipped = event["event"] == "node_skipped"
                if not stderr.is_interactive:
                    figures = ", ".join(figure.plain for figure in _figures(row) if figure)
                    stderr.print(plain(f"{event['node']}: {figures or 'done'}"))

    def __rich__(self) -> Table:
        table = Table.grid(padding=(0, 2), expand=True)
        for justify in ("left", "left", "right", "right", "right"):
            table.add_column(justify=justify, no_wrap=True)
        table.add_column(ratio=1, no_wrap=True, overflow="crop")
        with self._lock:
            for name, row in self._rows.items():
                table.add_row(self._mark(row), plain(name), *_figures(row))
        return table

    def _mark(self, row: _Row) -> RenderableType:
        if row.skipped or row.started is None:
            return Text("·", "dim")
        return self._spinner.render(time.monotonic()) if row.ended is None else Text("✓", "green")


def _figures(row: _Row) -> list[Text]:
    if row.skipped:
        return [Text("skipped", "dim")]
    if row.started is None or not row.calls_started:
        return []
    tokens = row.tokens + sum(map(len, row.writing.values()))
    seconds = (row.ended or time.monotonic()) - row.started
    return [
        Text(f"{row.calls_ended}/{row.calls_started} calls"),
        Text(f"{tokens:,} tokens"),
        Text(f"{seconds:.1f} s"),
        _latest_words(next(iter(row.writing.values()), [])),
    ]


def _latest_words(pieces: list[str]) -> Text:
    room = max(stderr.width - 52, 10)
    words = "".join(pieces[-TAIL_PIECES:]).split()
    return plain(" ".join(words)[-room:], "dim")
