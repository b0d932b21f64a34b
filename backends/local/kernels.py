"""The best way to run each part of a step on the model's device."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from tts_graph.backends.local.attention import (
    CausalAttention,
    DecodePlan,
    Heads,
    causal_attention,
    decode_attention,
)

Step = Callable[[], Tensor]

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Kernels:
    causal_attention: CausalAttention = causal_attention
    decode_attention: Callable[[DecodePlan, Heads], Tensor] = decode_attention
    # Records a step of static shapes, and returns a function that repeats it without Python.
    record: Callable[[Step], Step] | None = None
    # Hands back the memory that preparing and encoding an image left free.
    release_memory: Callable[[], object] = lambda: None
    # A step of up to this many entries takes about as long as a step of one.
    free_entries: int = 4
    max_rows: int = 64


def prepare_kernels(model: Any) -> Kernels:
    """Choose kernels, and fit the model's modules to them."""
    devices = {parameter.device for parameter in model.parameters()}
    kinds = {device.type for device in devices}
    if kinds == {"cuda"}:
        return _cuda_kernels(model, recordable=len(devices) == 1 and _is_static(model))
    if kinds == {"cpu"} and model.dtype != torch.float16:
        from tts_graph.backends.local.cpu import jit, vectors

        if jit.is_available() and _head_size(model) % vectors.LANES == 0:
            return _cpu_kernels(model)
    return Kernels()


def _cuda_kernels(model: Any, recordable: bool) -> Kernels:
    try:
        from tts_graph.backends.local.cuda import attention, graphs

        attention.decode_attention(*_trial_step(model))
    except Exception as error:  # Triton may be missing, lack a C compiler, or not know this card
        log.warning("decoding is slower, because Triton cannot run here: %s", error)
        return Kernels(free_entries=32)
    return Kernels(
        decode_attention=attention.decode_attention,
        record=graphs.Recorder(model.device) if recordable else None,
        free_entries=32,
        max_rows=256,
    )


def _trial_step(model: Any) -> tuple[DecodePlan, Heads]:
    zero = torch.zeros(1, dtype=torch.int64, device=model.device)
    cache = torch.zeros(2, 1, 1, _head_size(model), dtype=model.dtype, device=model.device)
    query, key, value = (cache[:1].clone() for _ in range(3))
    plan = DecodePlan(zero, zero, zero + 1, zero.int(), decode_attention)
    return plan, Heads(query, key, value, cache, scale=1.0, window=None)


def _cpu_kernels(model: Any) -> Kernels:
    from tts_graph.backends.local.cpu import decode, heap, modules, prefill, tape

    heap.keep_freed_memory()
    modules.accelerate(model)
    fast_prefill = prefill.suits(model.dtype, _head_size(model))
    return Kernels(
        causal_attention=prefill.causal_attention if fast_prefill else causal_attention,
        decode_attention=decode.decode_attention,
        record=tape.record if _is_static(model) else None,
        release_memory=heap.release_freed_memory,
        free_entries=8,
        max_rows=128,
    )


def _head_size(model: Any) -> int:
    text = model.config.get_text_config()
    return int(getattr(text, "head_dim", None) or text.hidden_size // text.num_attention_heads)


def _is_static(model: Any) -> bool:
    """Whether every decode step runs the same torch operations, whatever its tokens are."""
    text = model.config.get_text_config()
    return not (
        getattr(text, "num_experts", None)
        or "dynamic" in str(getattr(text, "rope_parameters", ""))
        or getattr(model.config, "quantization_config", None)
    )
