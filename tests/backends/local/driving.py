"""Ways to drive the engine and the stock model with the same requests."""

import threading
from functools import wraps

import numpy as np
import PIL.Image
import torch
import transformers

from tests.backends.tiny_models import stock_greedy, stock_inputs
from tts_graph.backends.base import Message, Request
from tts_graph.backends.images import load_image
from tts_graph.backends.local.row import Row


def noise(seed, width=64, height=64):
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 6, 3), dtype=np.uint8)
    return load_image(PIL.Image.fromarray(coarse).resize((width, height)))


def ask(text, *images, max_tokens=12, **settings):
    return Request((Message("user", text, images),), max_tokens=max_tokens, **settings)


def run_rows(model, rows):
    """Submit rows so that the engine's first step sees them all, and wait until it is idle."""
    all_queued = threading.Event()
    model.engine.thread.submit(all_queued.wait)
    for row in rows:
        model.engine.submit(row)
    all_queued.set()
    settle(model)
    return rows


def settle(model):
    engine = model.engine
    while engine.thread.submit(lambda: bool(engine.waiting or engine.running)).result():
        pass


def written(row):
    row.future.result()
    return list(row.tokens[row.prompt_length :])


def engine_tokens(model, requests):
    return [written(row) for row in run_rows(model, [Row(request) for request in requests])]


def load_stock(name, **options):
    config = transformers.AutoConfig.from_pretrained(name)
    sees = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    loader = transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM
    reader = transformers.AutoProcessor if sees else transformers.AutoTokenizer
    return loader.from_pretrained(name, **{"dtype": "float32"} | options), reader.from_pretrained(
        name
    )


def stock_tokens(stock, requests):
    return [stock_greedy(*stock, r.messages, r.max_tokens, r.prefill) for r in requests]


def spy(monkeypatch, owner, name):
    """The positional arguments of every call to a method, which still runs."""
    calls, method = [], getattr(owner, name)

    def noting(*arguments, **options):
        calls.append(arguments)
        return method(*arguments, **options)

    monkeypatch.setattr(owner, name, wraps(method)(noting))
    return calls


def cache_gb(tokens):
    """The budget that holds so many tokens of a tiny model: 3 layers, 2 key heads of size 16."""
    return (tokens + 0.5) * 3 * 2 * 2 * 16 * 4 / 2**30


def stock_logprobs(stock, request, tokens):
    """The stock model's log-probabilities at each of the tokens that follow a prompt."""
    model, processor = stock
    inputs = stock_inputs(processor, request.messages, request.prefill)
    start = inputs["input_ids"].shape[1]
    output = model.generate(
        **inputs,
        max_new_tokens=len(tokens),
        do_sample=False,
        prefix_allowed_tokens_fn=lambda _, so_far: [tokens[len(so_far) - start]],
        output_logits=True,
        return_dict_in_generate=True,
    )
    return torch.cat(output.logits).log_softmax(1)
