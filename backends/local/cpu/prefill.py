"""bfloat16 attention of many queries at once: for prompts, and for vision towers."""

import math
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from tts_graph.backends.local.cpu.jit import Kernel, Team
from tts_graph.backends.local.cpu.matmul import PANEL, half_panels, is_native, multiply_tile
from tts_graph.backends.local.cpu.vectors import LANES, Int, Pointer, Variable, Vector, loop
from tts_graph.backends.local.devices import cpu_has

VISION_ATTENTION = "tts_graph_vision"

_TILE_ROWS = 6
_STRIP = 2 * PANEL
# Five terms of the series are far more exact than the bfloat16 that the weights are stored in.
_EXP_TERMS = 5


def suits(dtype: torch.dtype, head_size: int) -> bool:
    """On processors with AMX, torch's own attention has wider units to use."""
    return is_native(dtype) and head_size % _STRIP == 0 and not cpu_has("amx_bf16")


def causal_attention(query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
    return _attention(query, key, value, scale, lead=key.shape[2] - query.shape[2])


def _vision_attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: Any, **options: Any
) -> Any:
    causal = options.get("is_causal", getattr(module, "is_causal", True))
    if attention_mask is not None or causal or not suits(query.dtype, query.shape[3]):
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    scale = options.get("scaling") or query.shape[3] ** -0.5
    return _attention(query, key, value, scale, lead=key.shape[2]), None


AttentionInterface.register(VISION_ATTENTION, _vision_attention)
AttentionMaskInterface.register(VISION_ATTENTION, sdpa_mask)


def _attention(query: Tensor, key: Tensor, value: Tensor, scale: float, lead: int) -> Tensor:
    """Query i sees the keys up to number lead + i. Inputs are (batch, heads, tokens, size)."""
    batch, heads, queries, size = query.shape
    key_heads, keys = key.shape[1:3]
    padded = -(-keys // _STRIP) * _STRIP
    query, key, value = (x if x.stride(3) == 1 else x.contiguous() for x in (query, key, value))
    out = query.new_empty(batch, queries, heads, size)
    packed = query.new_empty(key_heads, 2, padded * size)
    scores = torch.empty(torch.get_num_threads(), _TILE_ROWS, padded + LANES)
    for item in range(batch):
        strides = (*key.stride()[1:3], *value.stride()[1:3])
        _pack(key[item], value[item], packed, key_heads, keys, padded, *strides, size=size)
        _attend(
            query[item],
            packed,
            scores,
            out[item],
            *(heads, heads // key_heads, queries, keys, padded, lead, *query.stride()[1:3]),
            size=size,
            scale=scale,
        )
    return out


@Kernel
def _pack(
    team: Team,
    key: Pointer,
    value: Pointer,
    packed: Pointer,
    heads: Int,
    tokens: Int,
    padded: Int,
    key_head_step: Int,
    key_step: Int,
    value_head_step: Int,
    value_step: Int,
    *,
    size: int,
) -> None:
    """Lay keys and values out as the weights of two products. The last token fills the padding."""
    groups = padded // LANES
    for task in team.share(heads * groups):
        head, first = task // groups, task % groups * LANES
        keys = packed.as_pairs() + head * padded * size
        values = keys + padded * (size // 2)
        places = [(first + token).at_most(tokens - 1) for token in range(LANES)]
        panel = keys + first // PANEL * (PANEL * size // 2) + first % PANEL
        for pair in loop(0, size // 2, LANES):
            rows = [((key + head * key_head_step + t * key_step).as_pairs() + pair) for t in places]
            for offset, column in enumerate(_transposed([row.load() for row in rows])):
                (panel + (pair + offset) * PANEL).store(column)
        for lane in loop(0, size, LANES):
            panel = values + lane // PANEL * padded * (PANEL // 2) + lane % PANEL
            rows = [value + head * value_head_step + t * value_step + lane for t in places]
            for even in range(0, LANES, 2):
                paired = rows[even].load().paired_with(rows[even + 1].load())
                (panel + (first + even) * (PANEL // 2)).store(paired)


def _transposed(rows: list[Vector]) -> list[Vector]:
    half = LANES // 2
    low = [lane // 2 + lane % 2 * LANES for lane in range(LANES)]
    for _ in range(LANES.bit_length() - 1):
        rows = [
            a.shuffle(b, [lane + start for lane in low])
            for a, b in zip(rows[:half], rows[half:], strict=True)
            for start in (0, half)
        ]
    return rows


@Kernel
def _attend(
    team: Team,
    query: Pointer,
    packed: Pointer,
    scores: Pointer,
    out: Pointer,
    heads: Int,
    group: Int,
    queries: Int,
    keys: Int,
    padded: Int,
    lead: Int,
    head_step: Int,
    query_step: Int,
    *,
    size: int,
    scale: float,
) -> None:
    tiles, pairs, width = queries.ceil_div(_TILE_ROWS), size // 2, padded + LANES
    own_scores = scores + team.index * width * _TILE_ROWS
    lines = [own_scores + width * row for row in range(_TILE_ROWS)]
    for task in team.claim(heads * tiles):
        head, top = task // tiles, task % tiles * _TILE_ROWS
        key_panels = packed.as_pairs() + head // group * padded * size
        value_panels = key_panels + padded * pairs
        places = [(top + row).at_most(queries - 1) for row in range(_TILE_ROWS)]
        reach = (lead + places[-1] + 1).at_most(keys).ceil_div(_STRIP) * _STRIP
        rows = [(query + head * head_step + place * query_step).as_pairs() for place in places]
        for first in loop(0, reach, _STRIP):
            products = multiply_tile(rows, half_panels(key_panels + first * pairs, 2, pairs), pairs)
            for line, vectors in zip(lines, products, strict=True):
                for lane, vector in enumerate(vectors):
                    (line + first + lane * LANES).store(vector)
        for row in loop(0, _TILE_ROWS):
            seen = (lead + (top + row).at_most(queries - 1) + 1).at_most(keys)
            line = own_scores + width * row
            (line + padded).store(_softmax_in_place(line, seen, reach, scale))
        for first in loop(0, size, _STRIP):
            columns = half_panels(value_panels + first * (padded // 2), 2, padded // 2)
            products = multiply_tile(lines, columns, reach // 2)
            for line, place, vectors in zip(lines, places, products, strict=True):
                target = out + (place * heads + head) * size + first
                for lane, vector in enumerate(vectors):
                    (target + lane * LANES).store(vector * (line + padded).load())


def _softmax_in_place(line: Pointer, seen: Int, reach: Int, scale: float) -> Vector:
    """Turn float32 scores into bfloat16 weights, and give the factor that normalises them."""
    for first in loop(seen // LANES * LANES, reach, LANES):
        (line + first).store((line + first).load().first(seen - first, -math.inf))
    peaks = [Variable(Vector.of(-math.inf)) for _ in range(_STRIP // LANES)]
    for first in loop(0, reach, _STRIP):
        for place, peak in enumerate(peaks):
            peak.value = peak.value.at_least((line + first + place * LANES).load())
    highest = (
        peaks[0].value.at_least(peaks[1].value).at_least(peaks[2].value.at_least(peaks[3].value))
    )
    shift, total = highest.max() * -scale, Variable(Vector.of(0))
    weights = Pointer(line.ir, torch.bfloat16)
    for first in loop(0, reach, _STRIP):
        lanes = range(0, _STRIP, LANES)
        block = [
            shift.plus_product((line + first + lane).load(), scale).exp(_EXP_TERMS)
            for lane in lanes
        ]
        total.value += (block[0] + block[1]) + (block[2] + block[3])
        for lane, weight in zip(lanes, block, strict=True):
            (weights + first + lane).store(weight)
    return Vector.of(1) / total.value.sum()
