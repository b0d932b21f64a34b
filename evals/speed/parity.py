"""Checks the engine's log-probabilities against the stock model's, before anything is timed."""

from collections.abc import Sequence
from typing import Any

import torch

from tts_graph.backends.base import Message, Request
from tts_graph.backends.images import load_image
from tts_graph.backends.local.checkpoint import read_checkpoint
from tts_graph.backends.local.model import LocalModel
from tts_graph.backends.local.row import Row
from tts_graph.backends.local.vision import sized_pixels
from tts_graph.evals.speed.workloads import QUESTION

_TOKENS = 24
_IMAGE_SIZE = 512


def logprob_errors(
    name: str, device: str, dtype: str, images: Sequence[str]
) -> tuple[float, float]:
    """The mean distance from stock float32 of the engine, and of the stock model, in `dtype`."""
    model = LocalModel(name, device=device, dtype=dtype, image_size=_IMAGE_SIZE)
    lengths: dict[str, Any] = {"min_tokens": _TOKENS, "max_tokens": _TOKENS}
    rows = [
        Row(
            Request(
                (Message("user", QUESTION, (load_image(path),)),),
                temperature=1.0,
                seed=seed,
                **lengths,
            )
        )
        for seed, path in enumerate(images)
    ]
    futures = [model.engine.submit(row) for row in rows]
    ours = torch.tensor([future.result().logprobs for future in futures])
    exact, stock = (
        _stock_logprobs(read_checkpoint(name, device, precision, _IMAGE_SIZE, None), model, rows)
        for precision in (torch.float32, getattr(torch, dtype))
    )
    return float((ours - exact).abs().mean()), float((stock - exact).abs().mean())


@torch.inference_mode()
def _stock_logprobs(stock: Any, model: LocalModel, rows: Sequence[Row]) -> torch.Tensor:
    """Stock `generate`, made to write the tokens that the engine wrote."""
    results = []
    for row in rows:
        pixels, options = sized_pixels(stock, row.request.images)
        inputs = stock.processor.apply_chat_template(
            model.engine.chat.conversation([("user", QUESTION, pixels)]),
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs=options,
        ).to(stock.model.device, stock.model.dtype)
        output = stock.model.generate(
            **inputs,
            do_sample=False,
            max_new_tokens=_TOKENS,
            prefix_allowed_tokens_fn=lambda _, so_far, row=row: [row.tokens[len(so_far)]],
            output_logits=True,
            return_dict_in_generate=True,
        )
        logprobs = torch.cat(output.logits).log_softmax(1).cpu()
        results.append(logprobs[range(_TOKENS), list(row.tokens[-_TOKENS:])])
    return torch.stack(results)
