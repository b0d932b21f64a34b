"""Writes down a workload's calls, so that a peer can make the same ones."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tts_graph.backends.base import Backend, Completion, Request, Scores, TextListener
from tts_graph.backends.local.model import LocalModel
from tts_graph.backends.local.vision import sized_pixels

_QUIET_SECONDS = 0.3

Wave = list[tuple[Request, Completion]]
Lane = list[Wave]  # one strategy on one question: each wave waits for the one before, and no other


class Remembering(Backend):
    """Passes calls to a model and keeps the replies."""

    def __init__(self, model: LocalModel) -> None:
        self.model = model
        self.replies: dict[Request, Completion] = {}

    @property
    def identity(self) -> Mapping[str, str]:
        return self.model.identity

    async def generate(self, request: Request, on_text: TextListener | None = None) -> Completion:
        return self.replies.setdefault(request, await self.model.generate(request, on_text))

    async def score(self, request: Request, options: Sequence[str]) -> Scores:
        return await self.model.score(request, options)


class Lockstep(Remembering):
    """Holds calls back until no more come, which sorts them into waves that can run together."""

    def __init__(self, timed: Remembering) -> None:
        super().__init__(timed.model)
        self.replies = timed.replies
        self.waves: Lane = []
        self._held: list[tuple[Request, asyncio.Future[Completion]]] = []

    async def generate(self, request: Request, on_text: TextListener | None = None) -> Completion:
        self._held.append((request, asyncio.get_running_loop().create_future()))
        return await self._held[-1][1]

    async def drive(self, work: asyncio.Future[Any]) -> None:
        while not work.done():
            before = len(self._held)
            await asyncio.wait([work], timeout=_QUIET_SECONDS)
            if self._held and len(self._held) == before:
                held, self._held = self._held, []
                new = {request for request, _ in held} - self.replies.keys()
                await asyncio.gather(*map(super().generate, new))
                self.waves.append([(request, self.replies[request]) for request, _ in held])
                for request, future in held:
                    future.set_result(self.replies[request])
        work.result()


def distinct(lanes: Sequence[Lane]) -> list[Lane]:
    """Each call once, at its longest budget: the work that is left after sharing."""
    calls = [call for lane in lanes for wave in lane for call in wave]
    calls.sort(key=lambda call: call[1].completion_tokens)
    longest = {replace(call[0], max_tokens=1): call for call in calls}
    kept = set(map(id, longest.values()))
    waves = ([[call for call in wave if id(call) in kept] for wave in lane] for lane in lanes)
    return [left for lane in waves if (left := [wave for wave in lane if wave])]


def for_peers(lanes: Sequence[Lane], model: LocalModel, files: Mapping[str, str]) -> dict[str, Any]:
    """The calls as plain data. `files` gives the path of each image digest."""
    checkpoint, chat = model.engine.checkpoint, model.engine.chat

    def call(request: Request, reply: Completion) -> dict[str, Any]:
        return {
            "prompt": checkpoint.tokenizer.decode(chat.tokens(request.messages, request.prefill)),
            "images": [files[image.digest] for image in request.images],
            "temperature": request.temperature,
            "top_p": request.top_p,
            "prompt_tokens": reply.prompt_tokens,
            "tokens": reply.completion_tokens,
        }

    options = sized_pixels(checkpoint, [])[1]
    return {
        "processor_options": options,
        "longest_edge": None if "size" in options else checkpoint.image_size,
        "lanes": [[[call(*pair) for pair in wave] for wave in lane] for lane in lanes],
    }
