"""A chat model's reply as a chat completion, whole or as a stream of events."""

import asyncio
import json
import time
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage
from starlette.types import Send

from tts_graph.server.errors import ApiError

KEEP_ALIVE_SECONDS = 15.0

_FIGURES = ("answer", "confidence", "agreement", "votes", "calls")
_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),  # or nginx holds the events back
]


def completion(model: str, reply: AIMessage) -> dict[str, Any]:
    message = {"role": "assistant", "content": reply.text, "refusal": None}
    return {
        **_heading("chat.completion", model),
        "choices": [_choice(reply.response_metadata["finish_reason"], message=message)],
        "usage": _usage(reply),
        "tts_graph": _figures(reply),
    }


class EventStream:
    """Begins only when it has something to send, so that an early error gets its HTTP status."""

    def __init__(self, send: Send) -> None:
        self.begun = False
        self._send = send
        self._heading: dict[str, Any] = {}
        self._role = {"role": "assistant"}  # for the first delta only
        self._include_usage = False

    def prepare(self, model: str, *, include_usage: bool) -> None:
        self._heading = _heading("chat.completion.chunk", model)
        self._include_usage = include_usage
        if include_usage:
            self._heading["usage"] = None

    async def add(self, text: str) -> None:
        role, self._role = self._role, {}
        await self._chunk(choices=[_choice(None, delta={**role, "content": text})])

    async def finish(self, reply: AIMessage) -> None:
        last = _choice(reply.response_metadata["finish_reason"], delta=self._role)
        await self._chunk(choices=[last], tts_graph=_figures(reply))
        if self._include_usage:
            await self._chunk(choices=[], usage=_usage(reply))
        await self._write("data: [DONE]", is_last=True)

    async def fail(self, error: ApiError) -> None:
        """With no [DONE] after it, so that no client takes half a reply for a whole one."""
        await self._write(f"data: {json.dumps(error.body())}", is_last=True)

    async def keep_alive(self) -> None:
        """A vote has no text until it ends, and clients and proxies give up on a silent line."""
        while True:
            await asyncio.sleep(KEEP_ALIVE_SECONDS)
            await self._write(": working")

    async def _chunk(self, **fields: Any) -> None:
        await self._write(f"data: {json.dumps(self._heading | fields)}")

    async def _write(self, line: str, *, is_last: bool = False) -> None:
        if not self.begun:
            self.begun = True
            start = {"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS}
            await self._send(start)
        body = f"{line}\n\n".encode()
        await self._send({"type": "http.response.body", "body": body, "more_body": not is_last})


def _heading(kind: str, model: str) -> dict[str, Any]:
    created = int(time.time())
    return {"id": f"chatcmpl-{uuid4().hex}", "object": kind, "created": created, "model": model}


def _choice(finish_reason: str | None, **content: Any) -> dict[str, Any]:
    return {"index": 0, **content, "logprobs": None, "finish_reason": finish_reason}


def _usage(reply: AIMessage) -> dict[str, int]:
    usage = reply.usage_metadata
    assert usage is not None
    return {
        "prompt_tokens": usage["input_tokens"],
        "completion_tokens": usage["output_tokens"],
        "total_tokens": usage["total_tokens"],
    }


def _figures(reply: AIMessage) -> dict[str, Any]:
    return {name: reply.response_metadata.get(name) for name in _FIGURES}
