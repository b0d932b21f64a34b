"""Inputs and tolerances that the CPU and GPU kernels' tests share."""

import torch
from torch.testing import assert_close

from tts_graph.backends.local import attention


def assert_near(actual, exact):
    tolerance = 1e-5 if actual.dtype == torch.float32 else 2e-2
    assert_close(actual.float().cpu(), exact, atol=tolerance, rtol=tolerance)


def decode_case(dtype, size, window, device="cpu"):
    """A plan and a layer's inputs, with the exact result and the cache that it must leave."""
    lengths = [1, 16, 17, 150, 40]
    slots = torch.randperm(300)
    context = torch.cat(
        [
            slots[:length].flip(0).index_fill(0, torch.tensor(length - 1), slots[-i])
            for i, length in enumerate(lengths, 1)
        ]
    )
    lengths = torch.tensor(lengths)
    starts = lengths.cumsum(0) - lengths
    query, key, value = (
        torch.randn(1, 5, heads, size).to(dtype).transpose(1, 2) for heads in (6, 2, 2)
    )
    cache = torch.randn(2, 2, 300, size).to(dtype)
    tensors = context[starts + lengths - 1], starts, lengths, context.int()
    exact_heads = attention.Heads(
        *(x.float().clone() for x in (query, key, value, cache)), 0.2, window
    )
    exact = attention.decode_attention(attention.DecodePlan(*tensors, None), exact_heads)
    plan = attention.DecodePlan(*(x.to(device) for x in tensors), None)
    heads = attention.Heads(*(x.to(device) for x in (query, key, value, cache)), 0.2, window)
    return plan, heads, exact, exact_heads.cache
