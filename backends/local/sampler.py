"""From logits to tokens, for a batch whose rows each have their own settings and seed."""

import hashlib
import math
import struct
from collections.abc import Collection, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from tts_graph.backends.base import CONFIDENCE_TOP_TOKENS, Request

# The vocabulary is searched in two levels, blocks and then one block, so that it is never sorted.
_BLOCK = 64
_LOWEST_TEMPERATURE = 1e-5


class Order(NamedTuple):
    """One token to draw."""

    logits_row: int
    request: Request
    place: int  # in the reply; with the seed, it fixes the random numbers
    forced: int | None = None

    @property
    def is_random(self) -> bool:
        request = self.request
        greedy = request.temperature < _LOWEST_TEMPERATURE or request.top_k == 1
        return self.forced is None and not greedy


class Draw(NamedTuple):
    token: int
    logprob: float
    confidence: float


def sample(logits: Tensor, orders: Sequence[Order], end_tokens: Collection[int]) -> list[Draw]:
    logits = _select(logits, [order.logits_row for order in orders])
    if remainder := logits.shape[1] % _BLOCK:
        logits = torch.nn.functional.pad(logits, (0, _BLOCK - remainder), value=-math.inf)
    logprobs = logits.log_softmax(1, dtype=torch.float32)
    confidences = -_highest(logprobs, CONFIDENCE_TOP_TOKENS).mean(1)
    _forbid_early_ends(logprobs, orders, end_tokens)

    tokens = torch.tensor([order.forced or 0 for order in orders], device=logits.device)
    random = [i for i, order in enumerate(orders) if order.is_random]
    greedy = [i for i, order in enumerate(orders) if not order.is_random and order.forced is None]
    if greedy:
        tokens[greedy] = _likeliest(_select(logprobs, greedy))
    if random:
        tokens[random] = _draw_from_nucleus(_select(logprobs, random), [orders[i] for i in random])
    chosen = logprobs.gather(1, tokens[:, None])[:, 0]
    return list(map(Draw, tokens.tolist(), *torch.stack([chosen, confidences]).tolist()))


def _select(rows: Tensor, wanted: list[int]) -> Tensor:
    return rows[: len(wanted)] if wanted == list(range(len(wanted))) else rows[wanted]


def _forbid_early_ends(logprobs: Tensor, orders: Sequence[Order], ends: Collection[int]) -> None:
    early = [
        [row]
        for row, order in enumerate(orders)
        if order.forced is None and order.place < order.request.min_tokens
    ]
    if early and ends:
        logprobs[torch.tensor(early), torch.tensor(list(ends))] = -math.inf


def _blocks(values: Tensor) -> Tensor:
    return values.view(len(values), -1, _BLOCK)


def _inside(values: Tensor, blocks: Tensor) -> Tensor:
    """Each row's values in the blocks that it names."""
    return _blocks(values).gather(1, blocks[..., None].expand(-1, -1, _BLOCK)).flatten(1)


def _highest(values: Tensor, count: int) -> Tensor:
    peaks = _blocks(values).amax(2)
    best_blocks = peaks.topk(min(count, peaks.shape[1]), sorted=False).indices
    return _inside(values, best_blocks).topk(count).values


def _likeliest(logprobs: Tensor) -> Tensor:
    block = _blocks(logprobs).amax(2).argmax(1, keepdim=True)
    return block[:, 0] * _BLOCK + _inside(logprobs, block).argmax(1)


def _draw_from_nucleus(logprobs: Tensor, orders: Sequence[Order]) -> Tensor:
    requests = [order.request for order in orders]
    settings = [(r.temperature, r.top_p, r.top_k or math.inf) for r in requests]
    temperature, top_p, top_k = torch.tensor(settings, device=logprobs.device).unbind(1)
    weights = (logprobs / temperature[:, None]).softmax(1)
    if any(r.top_k for r in requests):
        weights = _keep_top_k(weights, top_k, max(r.top_k or 1 for r in requests))
    if all(r.top_p == 1 for r in requests):
        return _draw(weights, orders, attempt=0)
    return _draw_until_inside(weights, top_p.where(top_p < 1, math.inf), orders, attempt=0)


def _keep_top_k(weights: Tensor, top_k: Tensor, largest_k: int) -> Tensor:
    top = weights.topk(min(largest_k, weights.shape[1])).values
    lowest = top.gather(1, top_k.clamp(max=top.shape[1]).long()[:, None] - 1)
    kept = weights * ((weights >= lowest) | top_k.isinf()[:, None])
    return kept / kept.sum(1, keepdim=True)


def _draw_until_inside(
    weights: Tensor, top_p: Tensor, orders: Sequence[Order], attempt: int
) -> Tensor:
    """Rejection sampling: a token is in the nucleus if all likelier ones hold less than top_p.

    A miss rules out every token that is no likelier, which leaves the nucleus whole, so the draw
    is exact and a few attempts are enough for any top_p.
    """
    tokens = _draw(weights, orders, attempt)
    likelier = torch.gt(weights, weights.gather(1, tokens[:, None]), out=torch.empty_like(weights))
    mass = likelier.mul_(weights).sum(1)
    missed = ((mass >= top_p) & (mass > 0)).nonzero()[:, 0].tolist()
    if missed:
        again = [orders[i] for i in missed]
        tokens[missed] = _draw_until_inside(likelier[missed], top_p[missed], again, attempt + 1)
    return tokens


def _draw(weights: Tensor, orders: Sequence[Order], attempt: int) -> Tensor:
    uniforms = torch.tensor([_uniforms(order, attempt) for order in orders], device=weights.device)
    block = _invert(_blocks(weights).sum(2), uniforms[:, :1])
    return (block * _BLOCK + _invert(_inside(weights, block), uniforms[:, 1:]))[:, 0]


def _invert(weights: Tensor, uniforms: Tensor) -> Tensor:
    totals = weights.cumsum(1)
    found = torch.searchsorted(totals, uniforms * totals[:, -1:], right=True)
    return found.clamp(max=weights.shape[1] - 1)


def _uniforms(order: Order, attempt: int) -> list[float]:
    """Two numbers in [0, 1) that depend on nothing else in the batch."""
    key = f"{order.request.seed} {order.place} {attempt}".encode()
    words = struct.unpack("<2I", hashlib.blake2b(key, digest_size=8).digest())
    return [(word >> 9) / 2**23 for word in words]
