"""Waiting, from any event loop, for work that runs in another thread."""

import asyncio
import contextlib
import functools
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

from tts_graph.backends.base import TextListener

T = TypeVar("T")

_starting = threading.Lock()


async def relay(
    start: Callable[[TextListener | None], Future[T]], on_text: TextListener | None
) -> T:
    """Await the work that `start` begins, and hand its text to `on_text` on the caller's loop."""
    if on_text is None:
        return await asyncio.wrap_future(start(None))
    loop = asyncio.get_running_loop()
    pieces: asyncio.Queue[str | None] = asyncio.Queue()

    def send(piece: str | None) -> None:
        with contextlib.suppress(RuntimeError):  # The caller left, and its loop is closed.
            loop.call_soon_threadsafe(pieces.put_nowait, piece)

    work = start(send)
    work.add_done_callback(lambda _: send(None))
    try:
        while (piece := await pieces.get()) is not None:
            on_text(piece)
        return await asyncio.wrap_future(work)
    finally:
        work.cancel()


def in_background(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Run on the one loop that owns every connection, since connections cannot change loops."""
    with _starting:
        loop = _background_loop(os.getpid())
    return asyncio.run_coroutine_threadsafe(work, loop)


@functools.cache
def _background_loop(process: int) -> asyncio.AbstractEventLoop:
    """One for each process, since a fork does not copy the loop's thread."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="tts-graph-remote", daemon=True).start()
    return loop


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
