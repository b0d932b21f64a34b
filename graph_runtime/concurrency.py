"""Running coroutines together, and waiting for them from synchronous code."""

import asyncio
import concurrent.futures
import queue
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from tts_graph.backends.relay import BackgroundLoop

T = TypeVar("T")

# Work that hands over each item as it has it.
Producer = Callable[[Callable[[T], None]], Coroutine[Any, Any, None]]

_END: Any = object()
_LOOP = BackgroundLoop("tts-graph-loop")


async def together(coroutines: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Run all at once. The first failure cancels the rest, and is raised as itself."""
    pending = list(coroutines)
    if len(pending) == 1:
        return [await pending[0]]
    tasks = [asyncio.create_task(coroutine) for coroutine in pending]
    try:
        return await asyncio.gather(*tasks)
    except BaseException:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        raise


async def produced(produce: Producer[T]) -> AsyncGenerator[T, None]:
    """Each item as it comes. Closing the iterator cancels the work."""
    items: asyncio.Queue[T] = asyncio.Queue()
    task = asyncio.create_task(produce(items.put_nowait))
    task.add_done_callback(lambda _: items.put_nowait(_END))
    try:
        while (item := await items.get()) is not _END:
            yield item
        task.result()
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        with suppress(BaseException):
            task.result()  # or its unread cancellation holds the task's images in a cycle


def produced_blocking(produce: Producer[T]) -> Iterator[T]:
    """As `produced`, for a thread."""
    items: queue.SimpleQueue[T] = queue.SimpleQueue()
    future = _LOOP.submit(produce(items.put))
    future.add_done_callback(lambda _: items.put(_END))
    try:
        while (item := items.get()) is not _END:
            yield item
        future.result()
    finally:
        future.cancel()


class BlockingGroup:
    """Lets threads wait for coroutines that stand or fall together.

    The coroutines run on one background loop, so the waiting thread may have a running loop of
    its own, as in a notebook, and a backend keeps its connections from call to call.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._futures: list[concurrent.futures.Future[Any]] = []
        self._failure: BaseException | None = None

    def wait(self, coroutine: Coroutine[Any, Any, T]) -> T:
        with self._lock:
            if self._failure:
                coroutine.close()
                raise self._failure
            future = _LOOP.submit(coroutine)
            self._futures.append(future)
        try:
            return future.result()
        except BaseException as error:
            failure = self.cancel(error)
        raise failure

    def cancel(self, reason: BaseException) -> BaseException:
        """Cancel everything. Every waiter raises the first reason given, which is returned."""
        with self._lock:
            self._failure = self._failure or reason
            for future in self._futures:
                future.cancel()
            return self._failure
