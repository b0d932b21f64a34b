"""Plain batched `generate`, for architectures that the scheduler cannot run exactly.

The rows still draw through the engine's sampler, so settings, seeds and figures mean the same.
"""

from collections.abc import Hashable
from concurrent.futures import Executor
from functools import cache, partial
from typing import Any

import torch
import transformers
from torch import Tensor

from tts_graph.backends.base import BackendError
from tts_graph.backends.local.chat import template_options
from tts_graph.backends.local.checkpoint import Checkpoint
from tts_graph.backends.local.engine import Engine
from tts_graph.backends.local.row import Row
from tts_graph.backends.local.sampler import sample
from tts_graph.backends.local.vision import sized_pixels

_MAX_ROWS = 16


class GenerateEngine(Engine):
    def __init__(self, checkpoint: Checkpoint, thread: Executor) -> None:
        super().__init__(checkpoint, thread)
        tokenizer = checkpoint.tokenizer
        tokenizer.padding_side = "left"
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        # `generate` fills whatever it is not told from this object, so only the end tokens stay.
        checkpoint.model.generation_config = transformers.GenerationConfig(
            eos_token_id=sorted(checkpoint.end_tokens), pad_token_id=tokenizer.pad_token_id
        )

    def step(self) -> None:
        self._take_batch()
        if self.running:
            self._generate(self.running)
        self.running = []

    def _take_batch(self) -> None:
        others: list[Row] = []
        while self.may_admit(_MAX_ROWS):
            row = self.waiting.popleft()
            if not row.done:
                alike = not self.running or _layout(row) == _layout(self.running[0])
                (self.running if alike else others).append(row)
        self.requeue(others)

    def _generate(self, rows: list[Row]) -> None:
        inputs = self._inputs(rows)
        for row, tokens, mask in zip(
            rows, inputs["input_ids"], inputs["attention_mask"], strict=True
        ):
            self.chat.check_length(int(mask.sum()))
            if not row.tokens:
                row.begin(tokens[mask.bool()].tolist(), self.checkpoint)
        start = inputs["input_ids"].shape[1]

        def choose(tokens: Tensor, logits: Tensor) -> Tensor:
            place = tokens.shape[1] - start
            # After a failed batch, a row first repeats the tokens that it had already drawn.
            drawing = [i for i, row in enumerate(rows) if not row.done and row.generated == place]
            if drawing:
                orders = [rows[i].order(i) for i in drawing]
                draws = sample(logits, orders, self.checkpoint.end_tokens)
                for index, draw in zip(drawing, draws, strict=True):
                    rows[index].accept(draw)
            chosen = [
                row.tokens[min(row.prompt_length + place, len(row.tokens) - 1)] for row in rows
            ]
            return torch.zeros_like(logits).scatter(1, tokens.new_tensor(chosen)[:, None], 1.0)

        def finished(tokens: Tensor, logits: Tensor, **_: object) -> Tensor:
            return torch.tensor([row.done for row in rows], device=tokens.device)

        self.checkpoint.model.generate(
            **inputs,
            max_new_tokens=max(row.max_tokens for row in rows),
            eos_token_id=None,
            logits_processor=transformers.LogitsProcessorList([choose]),
            stopping_criteria=transformers.StoppingCriteriaList([finished]),
        )
        for row in rows:
            row.fail(BackendError("generate stopped before the reply had ended"))

    def _inputs(self, rows: list[Row]) -> dict[str, Any]:
        conversations = []
        options: dict[str, Any] = {}
        sized = cache(partial(sized_pixels, self.checkpoint))  # samples share their images
        for row in rows:
            request = row.request
            if request.drop_images_after is not None:
                raise BackendError(f"drop_images_after cannot be used with {self.checkpoint.name}")
            self.chat.check_length(len(self.chat.tokens(request.messages, request.prefill)))
            turns = []
            for message in request.messages:
                pixels, options = sized(message.images)
                turns.append((message.role, message.text, pixels))
            if request.prefill:
                turns.append(("assistant", request.prefill, []))
            conversations.append(self.chat.conversation(turns))
        processor = self.checkpoint.processor
        padding = {"padding": True, "padding_side": "left", **options}
        inputs = (processor or self.checkpoint.tokenizer).apply_chat_template(
            conversations,
            return_dict=True,
            return_tensors="pt",
            **template_options(rows[0].request.prefill),
            **({"processor_kwargs": padding} if processor else {"padding": True}),
        )
        shape = inputs["input_ids"].shape
        kept = slice(shape[1] - rows[0].cut)
        return self.checkpoint.place(
            {name: x[:, kept] if x.shape[:2] == shape else x for name, x in inputs.items()}
        )


def _layout(row: Row) -> Hashable:
    """Rows of one layout can go through the processor together."""
    return bool(row.request.prefill), len(row.request.images), row.cut
