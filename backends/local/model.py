"""LocalModel: weights on this machine, behind the backend interface."""

import asyncio
from collections.abc import Mapping, Sequence

from tts_graph.backends.base import Backend, Completion, Request, Scores, TextListener
from tts_graph.backends.local.devices import DeviceMap
from tts_graph.backends.local.loading import load_engine
from tts_graph.backends.local.row import Row
from tts_graph.backends.option_scores import Spelling, exclusive_logprobs
from tts_graph.backends.relay import relay


class LocalModel(Backend):
    """A model from the hub or a folder, run by the batching engine.

    `device` is a torch device, or "auto" to spread the weights over all GPUs; `device_map` places
    them by hand. `image_size` is the longest edge given to the model. `cache_gb` bounds the memory
    for keys and values, by default to a share of what is free once the weights are loaded.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        device: str | None = None,
        device_map: DeviceMap | None = None,
        dtype: str | None = None,
        image_size: int | None = None,
        revision: str | None = None,
        cache_gb: float | None = None,
    ) -> None:
        self.engine = load_engine(
            name,
            device=device_map or device,
            dtype=dtype,
            image_size=image_size,
            revision=revision,
            cache_gb=cache_gb,
        )
        self.parameters = self.engine.checkpoint.parameters

    @property
    def identity(self) -> Mapping[str, str]:
        return self.engine.checkpoint.identity

    async def generate(self, request: Request, on_text: TextListener | None = None) -> Completion:
        return await relay(lambda send: self.engine.submit(Row(request, on_text=send)), on_text)

    async def score(self, request: Request, options: Sequence[str]) -> Scores:
        split = self.engine.thread.submit(self.engine.chat.split_options, request, options)
        cut, endings = await asyncio.wrap_future(split)
        rows = [Row(request, forced=ending, cut=cut) for ending in endings]
        try:
            scored = await asyncio.gather(
                *(asyncio.wrap_future(self.engine.submit(r)) for r in rows)
            )
        finally:
            for row in rows:
                row.future.cancel()
        totals: dict[Spelling, float] = {row.forced: sum(row.logprobs) for row in rows}
        return Scores(
            logprobs=exclusive_logprobs(endings, totals),
            prompt_tokens=scored[0].prompt_tokens,
            completion_tokens=sum(map(len, endings)),
        )
