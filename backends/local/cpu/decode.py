"""Attention of one new token a row over the shared cache, read in place."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from tts_graph.backends.local.attention import DecodePlan, Heads
from tts_graph.backends.local.cpu.jit import Kernel, Team
from tts_graph.backends.local.cpu.matmul import is_native
from tts_graph.backends.local.cpu.vectors import (
    LANES,
    Int,
    Pointer,
    Variable,
    Vector,
    loop,
    scratch,
)


def decode_attention(plan: DecodePlan, heads: Heads) -> Tensor:
    query, key, value = (
        x.transpose(1, 2).contiguous() for x in (heads.query, heads.key, heads.value)
    )
    _, key_heads, slots, size = heads.cache.shape
    entries = len(plan.writes)
    out = torch.empty_like(query)
    _store(key, value, heads.cache, plan.writes, entries, slots, key_heads=key_heads, size=size)
    _attend(
        query,
        heads.cache,
        plan.context,
        plan.starts,
        plan.lengths,
        out,
        entries,
        slots,
        heads.window or 2**40,
        key_heads=key_heads,
        group=query.shape[2] // key_heads,
        size=size,
        scale=heads.scale,
    )
    return out


@Kernel
def _store(
    team: Team,
    key: Pointer,
    value: Pointer,
    cache: Pointer,
    writes: Pointer,
    entries: Int,
    slots: Int,
    *,
    key_heads: int,
    size: int,
) -> None:
    for task in team.share(entries * key_heads):
        slot = (writes + task // key_heads).item()
        for half, source in enumerate((key, value)):
            target = cache + ((task % key_heads + half * key_heads) * slots + slot) * size
            for lane in range(0, size, LANES):
                (target + lane).store((source + task * size + lane).load())


@Kernel
def _attend(
    team: Team,
    query: Pointer,
    cache: Pointer,
    context: Pointer,
    starts: Pointer,
    lengths: Pointer,
    out: Pointer,
    entries: Int,
    slots: Int,
    window: Int,
    *,
    key_heads: int,
    group: int,
    size: int,
    scale: float,
) -> None:
    """A running softmax over blocks of 16 tokens, for all the queries of one key head at once."""
    lanes = range(0, size, LANES)
    partial_scores, weights = scratch(group * LANES * LANES), scratch(group * LANES)
    # Head by head, so that the prefix which rows share stays in the processor's cache.
    for task in team.claim(entries * key_heads):
        head, entry = task // entries, task % entries
        keys = cache + head * slots * size
        values = keys + slots * (key_heads * size)
        seen, length = context + (starts + entry).item(), (lengths + entry).item()
        first_query = (entry * key_heads + head) * (group * size)
        peaks = [Variable(Vector.of(-math.inf)) for _ in range(group)]
        totals = [Variable(Vector.of(0)) for _ in range(group)]
        sums = [[Variable(Vector.of(0)) for _ in lanes] for _ in range(group)]
        for block in loop((length - window).at_least(0), length, LANES):
            count = (length - block).at_most(LANES)
            queries = [_operands(query + first_query + q * size, size) for q in range(group)]
            for token in loop(0, count):
                upcoming = (seen + (block + token + LANES).at_most(length - 1)).item() * size
                for line in range(0, size, 64 // cache.dtype.itemsize):
                    (keys + upcoming + line).prefetch()
                    (values + upcoming + line).prefetch()
                key = _operands(keys + (seen + block + token).item() * size, size)
                for q in range(group):
                    products = _products(queries[q], key, paired=len(key) < len(lanes))
                    (partial_scores + (token + q * LANES) * LANES).store(products)
            for q in range(group):
                parts = [(partial_scores + (q * LANES + t) * LANES).load() for t in range(LANES)]
                scores = (_lane_sums(parts) * scale).first(count, -math.inf)
                peak = peaks[q].value.at_least(scores.max())
                fade, weight = (peaks[q].value - peak).exp(), (scores - peak).exp()
                (weights + q * LANES).store(weight)
                peaks[q].value = peak
                totals[q].value = weight.plus_product(totals[q].value, fade)
                for total in sums[q]:
                    total.value *= fade
            for token in loop(0, count):
                value = values + (seen + block + token).item() * size
                parts = [(value + lane).load() for lane in lanes]
                for q in range(group):
                    weight = (weights + token + q * LANES).splat()
                    for total, part in zip(sums[q], parts, strict=True):
                        total.value = total.value.plus_product(weight, part)
        for q in range(group):
            norm = totals[q].value.sum()
            for lane, total in zip(lanes, sums[q], strict=True):
                (out + first_query + (q * size + lane)).store(total.value / norm)


def _operands(start: Pointer, size: int) -> list[Vector]:
    """A head's numbers, in pairs where the processor can multiply them so."""
    if is_native(start.dtype) and size % (2 * LANES) == 0:
        start, size = start.as_pairs(), size // 2
    return [(start + lane).load() for lane in range(0, size, LANES)]


def _products(a: Sequence[Vector], b: Sequence[Vector], paired: bool) -> Vector:
    total = Vector.of(0)
    for x, y in zip(a, b, strict=True):
        total = total.plus_pair_products(x, y) if paired else total.plus_product(x, y)
    return total


def _lane_sums(vectors: Sequence[Vector]) -> Vector:
    """One vector whose i-th lane is the sum of the i-th vector's lanes."""
    width = LANES // 2
    while width:
        # The lanes of a that have this bit clear fold into themselves, and those of b beside them.
        low = [lane if not lane & width else LANES + lane - width for lane in range(LANES)]
        high = [lane + width for lane in low]
        pairs = zip(vectors[:width], vectors[width:], strict=True)
        vectors = [a.shuffle(b, low) + a.shuffle(b, high) for a, b in pairs]
        width //= 2
    return vectors[0]
