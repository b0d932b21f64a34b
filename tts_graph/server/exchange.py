"""One chat completion, from the first byte of its request to the last of its reply."""

import asyncio
import logging
import time
import traceback
from collections.abc import AsyncGenerator, Coroutine
from contextlib import aclosing
from typing import Any, NamedTuple, cast

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from langchain_core.messages import AIMessage, AIMessageChunk
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from tts_graph.errors import TtsGraphError
from tts_graph.server.admission import Admission
from tts_graph.server.content import check_content
from tts_graph.server.errors import ApiError, as_api_error
from tts_graph.server.protocol import ChatRequest, read_request
from tts_graph.server.replies import EventStream, completion
from tts_graph.server.strategies import ServedStrategy, Strategies

logger = logging.getLogger(__name__)


class _Job(NamedTuple):
    request: ChatRequest
    strategy: ServedStrategy
    messages: list[dict[str, Any]]
    options: dict[str, Any]


class Exchange(Response):
    """The work is done inside the response, since only there can it see the client leave."""

    def __init__(self, strategies: Strategies, admission: Admission) -> None:
        super().__init__()
        self._strategies = strategies
        self._admission = admission
        self._subject = "a request"  # until it names a strategy
        self._started = time.perf_counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        stream = EventStream(send)
        try:
            with self._admission.place():
                work = self._work(Request(scope, receive), stream)
                reply = await _first_of(work, self._fail_at_shutdown())
            self._log(_cost(reply))
            if stream.begun:
                await stream.finish(reply)
            else:
                await JSONResponse(completion(self._subject, reply))(scope, receive, send)
        except Exception as cause:
            if isinstance(cause, ClientDisconnect):
                self._log("the client left")
            else:
                await self._refuse(as_api_error(cause), stream, scope, receive, send)
            if not isinstance(cause, TtsGraphError | ClientDisconnect):
                raise  # for uvicorn to log, with its traceback
            # These frames hold the request, in cycles that may not be collected for a long time.
            traceback.clear_frames(cause.__traceback__)

    async def _refuse(self, error: ApiError, stream: EventStream, *asgi: Any) -> None:
        self._log(f"{error.status} {error}")
        await (stream.fail(error) if stream.begun else error.response()(*asgi))

    def _log(self, outcome: str) -> None:
        logger.info("%s (%.2f s): %s", self._subject, time.perf_counter() - self._started, outcome)

    async def _work(self, http: Request, stream: EventStream) -> AIMessage:
        job = await asyncio.to_thread(self._read, await self._admission.read_body(http))
        self._subject = job.strategy.name
        if job.request.stream:
            return await _first_of(_streamed(job, stream), _fail_if_left(http), stream.keep_alive())
        whole = job.strategy.chat.ainvoke(job.messages, **job.options)
        return await _first_of(whole, _fail_if_left(http))

    def _read(self, body: bytearray) -> _Job:
        request = read_request(body)
        strategy = self._strategies.find(request.model)
        check_content(request)
        messages = [message.model_dump(exclude_unset=True) for message in request.messages]
        return _Job(request, strategy, messages, strategy.options(request))

    async def _fail_at_shutdown(self) -> None:
        await self._admission.closed.wait()
        raise ApiError(503, "shutting_down", "the server is shutting down")


async def _streamed(job: _Job, stream: EventStream) -> AIMessage:
    """Send the text as it comes, and give the chunk that holds the usage."""
    stream.prepare(job.strategy.name, include_usage=job.request.stream_options.include_usage)
    chunks = job.strategy.chat.astream(job.messages, **job.options)
    async with aclosing(cast(AsyncGenerator[AIMessageChunk, None], chunks)):
        async for chunk in chunks:
            await stream.add(chunk.text)
    return chunk


async def _fail_if_left(http: Request) -> None:
    while (await http.receive())["type"] != "http.disconnect":
        pass
    raise ClientDisconnect


async def _first_of(
    work: Coroutine[Any, Any, AIMessage], *watchers: Coroutine[Any, Any, None]
) -> AIMessage:
    """The work's result, unless a watcher raises first. Either way, all of them have ended."""
    tasks: list[asyncio.Task[Any]] = [asyncio.create_task(part) for part in (work, *watchers)]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return cast(AIMessage, next(task for task in tasks if task.done()).result())
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _cost(reply: AIMessage) -> str:
    tokens = reply.usage_metadata["output_tokens"] if reply.usage_metadata else 0
    return f"calls: {reply.response_metadata['calls']:,}, tokens written: {tokens:,}"
