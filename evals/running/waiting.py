"""Runs a coroutine from synchronous code, and lets it clean up after Ctrl-C."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


def run_to_end(work: Coroutine[Any, Any, T]) -> T:
    """On a thread of its own, since the caller may have a running loop, as in a notebook."""
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop = runner.get_loop()
    task = loop.create_task(work)
    with ThreadPoolExecutor(1, "tts-graph-eval") as thread:
        try:
            return thread.submit(loop.run_until_complete, task).result()
        finally:
            loop.call_soon_threadsafe(task.cancel)
            thread.submit(runner.close)
