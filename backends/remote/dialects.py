"""What each kind of server accepts, and a Request in its words."""

import functools
import json
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from tts_graph.backends.base import CONFIDENCE_TOP_TOKENS, BackendError, Message, Request
from tts_graph.backends.images import Image

Json = dict[str, Any]

SEED_RANGE = 2**31  # The widest that every server takes.


def _vllm_fields(request: Request) -> Json:
    return {
        "top_k": request.top_k or -1,
        "min_p": 0.0,
        "repetition_penalty": 1.0,
        "min_tokens": request.min_tokens,
    }


def _llama_cpp_fields(request: Request) -> Json:
    return {"top_k": request.top_k or 0, "min_p": 0.0, "repeat_penalty": 1.0}


def _transformers_fields(request: Request) -> Json:
    # Without do_sample, this server stays greedy at any temperature.
    config = {
        "do_sample": request.temperature > 0,
        "top_k": request.top_k or 0,
        "repetition_penalty": 1.0,
        "min_new_tokens": request.min_tokens,
    }
    return {"generation_config": json.dumps(config)}


@dataclass(frozen=True, slots=True)
class Dialect:
    name: str
    own_fields: Callable[[Request], Json] = lambda request: {}
    length_field: str = "max_tokens"
    top_k: bool = False
    min_tokens: bool = False
    # "test": it depends on the server's version, flags or template, so it is tried out first.
    prefill: Literal["yes", "no", "test"] = "test"
    logprobs: Literal["raw", "after temperature", "no"] = "raw"
    prompt_logprobs: bool = False
    max_stops: int | None = None  # Replies are cut at the remaining ones on our side.


DIALECTS = {
    dialect.name: dialect
    for dialect in (
        Dialect(
            "vllm", _vllm_fields, top_k=True, min_tokens=True, prefill="yes", prompt_logprobs=True
        ),
        Dialect(
            "sglang",
            _vllm_fields,
            top_k=True,
            min_tokens=True,
            prefill="yes",
            logprobs="after temperature",
        ),
        Dialect("llama.cpp", _llama_cpp_fields, top_k=True),
        Dialect("ollama"),
        Dialect("openai", length_field="max_completion_tokens", prefill="no", max_stops=4),
        Dialect(
            "transformers",
            _transformers_fields,
            top_k=True,
            min_tokens=True,
            prefill="no",
            logprobs="no",
            max_stops=0,
        ),
        Dialect("generic", max_stops=4),
    )
}
_OWNERS = {"vllm": "vllm", "sglang": "sglang", "llamacpp": "llama.cpp", "library": "ollama"}


def recognise(cards: Sequence[Json], model: str) -> Dialect:
    """Tell the kind of server from its list of models. A gateway's list can mix several."""
    for card in [card for card in cards if card.get("id") == model] or cards[:1]:
        if name := _OWNERS.get(str(card.get("owned_by"))):
            return DIALECTS[name]
        if card.get("status") in ({"value": "loaded"}, {"value": "unloaded"}):
            return DIALECTS["transformers"]
    return DIALECTS["generic"]


def refuse_unsupported(subject: str, request: Request, supported: Mapping[str, bool]) -> None:
    """Raise if the request needs a feature that is not marked as supported."""
    needed = {
        "prefill": bool(request.prefill),
        "top_k": bool(request.top_k) and request.temperature > 0,
        "min_tokens": request.min_tokens > 0,
        "stop together with min_tokens": request.min_tokens > 0 and bool(request.stop),
        "drop_images_after": request.drop_images_after is not None,
    }
    if missing := [name for name, used in needed.items() if used and not supported.get(name)]:
        raise BackendError(
            f"{subject} does not support {missing[0]}; "
            "remove it from the strategy, or use a local model"
        )


def request_body(request: Request, dialect: Dialect, image_size: int | None) -> Json:
    """Every sampling value is sent, even a neutral one: servers fill gaps from a model's config."""
    messages = [chat_message(message, image_size) for message in request.messages]
    body = {
        "messages": messages,
        "temperature": request.temperature,
        "top_p": request.top_p,
        "frequency_penalty": 0.0,
        "presence_penalty": 0.0,
        "seed": request.seed % SEED_RANGE,
        dialect.length_field: request.max_tokens,
        **dialect.own_fields(request),
    }
    if stops := list(filter(None, request.stop))[: dialect.max_stops]:
        body["stop"] = stops
    if request.prefill:
        messages.append({"role": "assistant", "content": request.prefill})
        body |= {"continue_final_message": True, "add_generation_prompt": False}
    return body


def logprob_fields(request: Request, dialect: Dialect) -> Json:
    """Ask for log-probabilities only where they will be the model's own."""
    unscaled = dialect.logprobs == "after temperature" and request.temperature in (0, 1)
    if dialect.logprobs == "raw" or unscaled:
        return {"logprobs": True, "top_logprobs": CONFIDENCE_TOP_TOKENS}
    return {}


def chat_message(message: Message, image_size: int | None) -> Json:
    if not message.images:
        return {"role": message.role, "content": message.text}
    with _encoding:  # The samples of a vote arrive together, and should encode their image once.
        urls = [_data_url(image, image_size) for image in message.images]
    images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    text = [{"type": "text", "text": message.text}] if message.text else []
    return {"role": message.role, "content": [*images, *text]}


_encoding = threading.Lock()
_data_url = functools.lru_cache(maxsize=8)(Image.to_data_url)
