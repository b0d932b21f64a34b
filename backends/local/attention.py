"""The attention function that stock models call, and its portable forms.

All rows travel as one unpadded sequence. A plan, passed as a keyword through the stock forward,
says which cache slots each token writes and which it sees.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn.attention.bias import causal_lower_right
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from tts_graph.backends.local.kv_store import KVStore, store

NAME = "tts_graph"


@dataclass(frozen=True, slots=True)
class Heads:
    """One layer's inputs. Queries, keys and values have the shape (1, heads, tokens, head size)."""

    query: Tensor
    key: Tensor
    value: Tensor
    cache: Tensor
    scale: float
    window: int | None


class Plan(Protocol):
    def attend(self, heads: Heads) -> Tensor:
        """Store the keys and values, and return (1, tokens, heads, head size)."""


def _attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    plan: Plan,
    kv_store: KVStore,
    scaling: float,
    sliding_window: int | None = None,
    **_: object,
) -> tuple[Tensor, None]:
    cache = kv_store.layer(module.layer_idx, key)
    return plan.attend(Heads(query, key, value, cache, scaling, sliding_window)), None


AttentionInterface.register(NAME, _attention)


CausalAttention = Callable[[Tensor, Tensor, Tensor, float], Tensor]


def causal_attention(query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
    """The queries are the last of the keys' tokens."""
    if query.shape[2] == key.shape[2]:
        return _masked_attention(query, key, value, scale, None)
    # CUDA's fused kernels know this mask without its being built.
    fused = causal_lower_right(query.shape[2], key.shape[2]) if query.is_cuda else None
    mask = _distances(query, key) >= 0 if fused is None else fused
    return _masked_attention(query, key, value, scale, mask)


def _masked_attention(
    query: Tensor, key: Tensor, value: Tensor, scale: float, mask: Tensor | None
) -> Tensor:
    # The fused GPU kernels take a mask or grouped heads, but not both.
    key, value = (x.repeat_interleave(query.shape[1] // x.shape[1], dim=1) for x in (key, value))
    return scaled_dot_product_attention(
        query, key, value, attn_mask=mask, is_causal=mask is None, scale=scale
    ).transpose(1, 2)


def _distances(query: Tensor, key: Tensor) -> Tensor:
    places = torch.arange(key.shape[2], device=key.device, dtype=torch.int32)
    return places[-query.shape[2] :, None] - places


@dataclass(frozen=True, slots=True)
class Segment:
    """A run of one row's tokens in a prefill."""

    length: int
    context: Tensor  # the slots that it sees, its own last
    two_way: Tensor | None


@dataclass(frozen=True, slots=True)
class PrefillPlan:
    writes: Tensor
    segments: Sequence[Segment]
    causal: CausalAttention

    def attend(self, heads: Heads) -> Tensor:
        store(heads.cache, self.writes, heads.key, heads.value)
        queries = heads.query.split([segment.length for segment in self.segments], dim=2)
        pairs = zip(queries, self.segments, strict=True)
        return torch.cat([self._attend(query, segment, heads) for query, segment in pairs], dim=1)

    def _attend(self, query: Tensor, segment: Segment, heads: Heads) -> Tensor:
        key, value = heads.cache.index_select(2, segment.context.to(query.device)).split(1)
        if heads.window is None and segment.two_way is None:
            return self.causal(query, key, value, heads.scale)
        distances = _distances(query, key)
        mask = (distances >= 0) & (distances < (heads.window or key.shape[2]))
        if segment.two_way is not None:
            two_way = segment.two_way.to(query.device)
            mask[:, -segment.length :] |= two_way[:, None] & two_way
        return _masked_attention(query, key, value, heads.scale, mask)


@dataclass(frozen=True, slots=True)
class DecodePlan:
    """One token an entry. Entry i sees the slots context[starts[i] : starts[i] + lengths[i]]."""

    writes: Tensor
    starts: Tensor
    lengths: Tensor
    context: Tensor
    kernel: Callable[["DecodePlan", Heads], Tensor]

    def attend(self, heads: Heads) -> Tensor:
        return self.kernel(self, heads)


def decode_attention(plan: DecodePlan, heads: Heads) -> Tensor:
    """For devices without a kernel: gather every entry's context, padded to the longest."""
    store(heads.cache, plan.writes, heads.key, heads.value)
    back = torch.arange(
        min(int(plan.lengths.max()), heads.window or 2**31), device=plan.lengths.device
    )
    seen = back < plan.lengths[:, None]
    slots = plan.context[((plan.starts + plan.lengths - 1)[:, None] - back) * seen]
    key, value = heads.cache[:, :, slots.to(heads.cache.device)].transpose(1, 2)
    # A key head's queries stand in the place of tokens, so its keys are not copied for each.
    query = heads.query[0].transpose(0, 1).unflatten(1, (key.shape[1], -1))
    mask = seen[:, None, None].to(query.device)
    output = scaled_dot_product_attention(query, key, value, attn_mask=mask, scale=heads.scale)
    return output.flatten(1, 2)[None]
