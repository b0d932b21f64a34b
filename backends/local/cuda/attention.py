"""Attention of one new token a row over the shared cache, read in place.

The launch depends on shapes alone, never on lengths, so a CUDA graph can replay it.
"""

# Triton's kernels take untyped parameters, and its decorator has no type.
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators

import torch
import triton
import triton.language as tl
from torch import Tensor

from tts_graph.backends.local.attention import DecodePlan, Heads
from tts_graph.backends.local.kv_store import store

_BLOCK_TOKENS = 64
# A small batch splits each context among several programs, to have about this many in all.
_PROGRAMS = 256
_MOST_SPLITS = 16


def decode_attention(plan: DecodePlan, heads: Heads) -> Tensor:
    store(heads.cache, plan.writes, heads.key, heads.value)
    query = heads.query.transpose(1, 2).contiguous()
    _, entries, query_heads, size = query.shape
    _, key_heads, slots, _ = heads.cache.shape
    splits = min(_MOST_SPLITS, triton.next_power_of_2(max(1, _PROGRAMS // (entries * key_heads))))
    sums = query.new_empty(entries * query_heads, splits, size, dtype=torch.float32)
    log_totals = query.new_empty(entries * query_heads, splits, dtype=torch.float32)
    out = torch.empty_like(query)
    group = query_heads // key_heads
    shape = {"SIZE": size, "SIZE_BLOCK": max(16, triton.next_power_of_2(size)), "SPLITS": splits}
    with torch.cuda.device_of(query):
        attend_to_split[entries, key_heads, splits](
            query,
            heads.cache[0],
            heads.cache[1],
            *(x.to(query.device) for x in (plan.context, plan.starts, plan.lengths)),
            sums,
            log_totals,
            slots,
            heads.window or 2**30,
            heads.scale,
            GROUP=group,
            GROUP_BLOCK=max(16, triton.next_power_of_2(group)),
            TOKENS=_BLOCK_TOKENS,
            num_stages=2,
            **shape,
        )
        merge_splits[(entries * query_heads,)](sums, log_totals, out, **shape)
    return out


@triton.jit
def attend_to_split(
    query,
    keys,
    values,
    context,
    starts,
    lengths,
    sums,
    log_totals,
    slots,
    window,
    scale,
    GROUP: tl.constexpr,
    GROUP_BLOCK: tl.constexpr,
    TOKENS: tl.constexpr,
    SIZE: tl.constexpr,
    SIZE_BLOCK: tl.constexpr,
    SPLITS: tl.constexpr,
):
    entry, head, split = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    members, lanes = tl.arange(0, GROUP_BLOCK), tl.arange(0, SIZE_BLOCK)
    rows = (entry * tl.num_programs(1) + head) * GROUP + members
    real = (members < GROUP)[:, None] & (lanes < SIZE)[None, :]
    queries = tl.load(query + rows[:, None] * SIZE + lanes[None, :], mask=real, other=0.0)
    start, length = tl.load(starts + entry), tl.load(lengths + entry)

    peak = tl.full([GROUP_BLOCK], -1e30, tl.float32)
    total = tl.zeros([GROUP_BLOCK], tl.float32)
    weighted = tl.zeros([GROUP_BLOCK, SIZE_BLOCK], tl.float32)
    for block in range(tl.maximum(length - window, 0) + split * TOKENS, length, SPLITS * TOKENS):
        places = block + tl.arange(0, TOKENS)
        seen = places < length
        slot = tl.load(context + start + places, mask=seen, other=0).to(tl.int64)
        offsets = (head.to(tl.int64) * slots + slot)[:, None] * SIZE + lanes[None, :]
        present = seen[:, None] & (lanes < SIZE)[None, :]
        key = tl.load(keys + offsets, mask=present, other=0.0)
        value = tl.load(values + offsets, mask=present, other=0.0)
        scores = tl.dot(queries, tl.trans(key), input_precision="ieee") * scale
        scores = tl.where(seen[None, :], scores, -1e30)
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        fade, weights = tl.exp(peak - new_peak), tl.exp(scores - new_peak[:, None])
        total = total * fade + tl.sum(weights, 1)
        added = tl.dot(weights.to(value.dtype), value, input_precision="ieee")
        weighted = weighted * fade[:, None] + added
        peak = new_peak

    total = tl.maximum(total, 1e-30)  # a split past the context's end has seen nothing
    parts = rows * SPLITS + split
    tl.store(sums + parts[:, None] * SIZE + lanes[None, :], weighted / total[:, None], mask=real)
    tl.store(log_totals + parts, peak + tl.log(total), mask=members < GROUP)


@triton.jit
def merge_splits(
    sums, log_totals, out, SIZE: tl.constexpr, SIZE_BLOCK: tl.constexpr, SPLITS: tl.constexpr
):
    row, lanes = tl.program_id(0), tl.arange(0, SIZE_BLOCK)
    parts = row * SPLITS + tl.arange(0, SPLITS)
    logs = tl.load(log_totals + parts)
    shares = tl.exp(logs - tl.max(logs, 0))
    real = lanes < SIZE
    means = tl.load(sums + parts[:, None] * SIZE + lanes[None, :], mask=real[None, :], other=0.0)
    merged = tl.sum(means * shares[:, None], 0) / tl.sum(shares, 0)
    tl.store(out + row * SIZE + lanes, merged, mask=real)
