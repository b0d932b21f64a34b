"""Finding something out about a server once, however many calls need it."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Once(Generic[T]):
    """A result that concurrent callers on one loop share. A failure is tried again later."""

    def __init__(self) -> None:
        self._task: asyncio.Task[T] | None = None

    async def get(self, find: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if self._task is None:
            self._task = asyncio.create_task(find())
            self._task.add_done_callback(self._forget_failure)
        return await asyncio.shield(self._task)

    def _forget_failure(self, task: asyncio.Task[T]) -> None:
        if task.cancelled() or task.exception():
            self._task = None
