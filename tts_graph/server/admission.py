"""Letting requests in: no more at once, and none larger, than the server's capacity."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import Request

from tts_graph.server import limits
from tts_graph.server.errors import ApiError

RETRY_AFTER_SECONDS = 2


class Admission:
    """Used from the server's event loop only."""

    def __init__(self, capacity: limits.Capacity) -> None:
        self.capacity = capacity
        self.in_progress = 0
        self.closed = asyncio.Event()  # setting it ends the requests in progress

    @contextmanager
    def place(self) -> Iterator[None]:
        """Taken before the body is read, so that the places also bound the memory for bodies."""
        if self.in_progress >= self.capacity.requests:
            message = f"the server is at its limit of {self.capacity.requests} requests at once"
            headers = {"Retry-After": str(RETRY_AFTER_SECONDS)}
            raise ApiError(429, "server_overloaded", message, headers=headers)
        self.in_progress += 1
        try:
            yield
        finally:
            self.in_progress -= 1

    async def read_body(self, request: Request) -> bytearray:
        """Bytes are counted as they come, since a chunked body declares no length."""
        self._check_size(int(request.headers.get("content-length", 0)))
        body = bytearray()
        try:
            async with asyncio.timeout(limits.BODY_SECONDS):
                async for chunk in request.stream():
                    self._check_size(len(body) + len(chunk))
                    body += chunk
        except TimeoutError:
            message = f"the body did not arrive within {limits.BODY_SECONDS:g} seconds"
            raise ApiError(408, "body_timeout", message, headers={"Connection": "close"}) from None
        return body

    def _check_size(self, size: int) -> None:
        if size > self.capacity.body_mib * 2**20:
            message = f"the body is larger than the limit of {self.capacity.body_mib} MiB"
            raise ApiError(413, "body_too_large", message)
