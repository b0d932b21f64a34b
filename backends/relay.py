"""Waiting, from any event loop, for work that runs in another thread."""

import asyncio
import contextlib
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from tts_graph.backends.base import TextListener

T = TypeVar("T")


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


class BackgroundLoop:
    """An event loop on a thread of its own, which starts when it is first given work."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._starting = threading.Lock()
        self._loops: dict[int, asyncio.AbstractEventLoop] = {}  # a fork does not copy the thread

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        with self._starting:
            if (loop := self._loops.get(os.getpid())) is None:
                loop = self._loops[os.getpid()] = asyncio.new_event_loop()
                threading.Thread(target=loop.run_forever, name=self._name, daemon=True).start()
        return asyncio.run_coroutine_threadsafe(work, loop)
