"""Lets questions start as fast as the model can take their calls, and no faster."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

# More than an engine's largest batch, so that a row is waiting whenever one leaves.
DEFAULT_CONCURRENCY = 320
# Until a question makes its calls, nobody knows whether they are 1 or 50.
_MOST_STARTING = 8


@dataclass(eq=False, slots=True)
class Question:
    """One row on its way through all the strategies."""

    worker: object = None
    """Where its first call went. The others follow, to share its image."""


QUESTION: ContextVar[Question | None] = ContextVar("question", default=None)


class Traffic:
    """Counts the questions and calls in flight. It is used from one event loop."""

    def __init__(self, concurrency: int = DEFAULT_CONCURRENCY) -> None:
        self.generated_calls = 0
        self.reused_calls = 0
        self.failed_calls = 0
        self._concurrency = concurrency
        self._calls = 0
        self._starting: set[Question | None] = set()
        self._running: dict[asyncio.Task[None], Question] = {}
        self._crash: BaseException | None = None
        self._changed = asyncio.Event()

    @property
    def is_idle(self) -> bool:
        return not self._running

    @property
    def is_full(self) -> bool:
        busiest = max(self._calls, len(self._running))
        return busiest >= self._concurrency or len(self._starting) >= _MOST_STARTING

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        question = Question()
        outer = QUESTION.set(question)
        task = asyncio.create_task(work)
        QUESTION.reset(outer)
        self._running[task] = question
        self._starting.add(question)
        task.add_done_callback(self._ended)

    async def change(self) -> None:
        """Wait until a call or a question ends. What a question raised is raised here."""
        if not self._crash:
            self._changed.clear()
            await self._changed.wait()
        self.raise_crash()

    def raise_crash(self) -> None:
        if self._crash:
            raise self._crash

    async def stop(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    @contextmanager
    def call(self) -> Iterator[None]:
        """Around each call that reaches a model."""
        self._calls += 1
        self._starting.discard(QUESTION.get())
        self._changed.set()
        try:
            yield
        finally:
            self._calls -= 1
            self._changed.set()

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._starting.discard(self._running.pop(task))
        error = None if task.cancelled() else task.exception()
        self._crash = self._crash or error
        self._changed.set()
