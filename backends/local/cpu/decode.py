"""Attention of one new token a row over the shared cache, read in place."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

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

_BLOCK = 4 * LANES  # tokens between two corrections of the running softmax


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
    """A running softmax over blocks of tokens, for all the queries of one key head at once."""
    paired = is_native(cache.dtype) and size % (2 * LANES) == 0
    scores = [scratch(_BLOCK) for _ in range(group)]
    weights = [Pointer(line.ir, torch.bfloat16) if paired else line for line in scores]
    # Head by head, so that the prefix which rows share stays in the processor's cache.
    for task in team.claim(entries * key_heads):
        head, entry = task // entries, task % entries
        length = (lengths + entry).item()
        seen = _Seen(
            keys=cache + head * slots * size,
            values=cache + (head + key_heads) * slots * size,
            slots=context + (starts + entry).item(),
            length=length,
            size=size,
            paired=paired,
        )
        offsets = [((entry * key_heads + head) * group + q) * size for q in range(group)]
        softmaxes = [_Softmax(size) for _ in range(group)]
        for block in loop((length - window).at_least(0), length, _BLOCK):
            count = (length - block).at_most(_BLOCK)
            seen.score(block, count, [query + offset for offset in offsets], scores)
            for softmax, line, target in zip(softmaxes, scores, weights, strict=True):
                softmax.weigh(line, count, scale, target)
            seen.add_values(block, count, weights, [softmax.sums for softmax in softmaxes])
        for softmax, offset in zip(softmaxes, offsets, strict=True):
            means = softmax.means()
            for place, mean in enumerate(_in_order(means) if paired else means):
                (out + offset + place * LANES).store(mean)


class _Softmax:
    """One query's highest score so far, and its sums of weights and of weighted values."""

    def __init__(self, size: int) -> None:
        self.peak = Variable(Vector.of(-math.inf))
        self.total = Variable(Vector.of(0))
        self.sums = [Variable(Vector.of(0)) for _ in range(size // LANES)]

    def weigh(self, line: Pointer, count: Int, scale: float, weights: Pointer) -> None:
        """Turn a block's scores into weights, and fade the sums if the peak has risen."""
        lanes = range(0, _BLOCK, LANES)
        scores = [((line + lane).load() * scale).first(count - lane, -math.inf) for lane in lanes]
        peak = self.peak.value.at_least(reduce(Vector.at_least, scores).max())
        fade = (self.peak.value - peak).exp()
        self.peak.value = peak
        for total in (self.total, *self.sums):
            total.value *= fade
        for lane, score in zip(lanes, scores, strict=True):
            weight = (score - peak).exp().rounded(weights.dtype)
            self.total.value += weight
            (weights + lane).store(weight)

    def means(self) -> list[Vector]:
        norm = self.total.value.sum()
        return [total.value / norm for total in self.sums]


@dataclass(frozen=True)
class _Seen:
    """One head's keys and values of the tokens that an entry sees."""

    keys: Pointer
    values: Pointer
    slots: Pointer
    length: Int
    size: int
    paired: bool  # whether the processor multiplies these numbers two at a time

    def score(
        self, block: Int, count: Int, queries: Sequence[Pointer], scores: Sequence[Pointer]
    ) -> None:
        operands = [self._load(query) for query in queries]

        def lane_sums(first: Int, tokens: int) -> list[Vector]:
            """For each query, these tokens' products, folded into one vector."""
            if tokens == 1:
                offset = self._offset(first)
                self._prefetch(self.values + offset)
                key = self._load(self.keys + offset)
                return [self._products(query, key) for query in operands]
            halves = (lane_sums(first + start, tokens // 2) for start in (0, tokens // 2))
            return [_fold(a, b, 1 if tokens <= 4 else 4) for a, b in zip(*halves, strict=True)]

        for first in loop(0, count, LANES):
            for line, sums in zip(scores, lane_sums(block + first, LANES), strict=True):
                (line + first).store(sums)

    def add_values(
        self,
        block: Int,
        count: Int,
        weights: Sequence[Pointer],
        sums: Sequence[Sequence[Variable[Vector]]],
    ) -> None:
        together = 2 if self.paired else 1
        for first in loop(0, count, together):
            tokens = [block + first + step for step in range(together)]
            for token in tokens:
                self._prefetch(self.keys + self._offset(token + _BLOCK))
            rows = [self._load(self.values + self._offset(token)) for token in tokens]
            parts = _interleaved(*rows) if self.paired else rows[0]
            for line, totals in zip(weights, sums, strict=True):
                weight = (line + first).splat()
                for total, part in zip(totals, parts, strict=True):
                    total.value = self._plus_product(total.value, weight, part)

    def _offset(self, token: Int) -> Int:
        """The last token stands in for those past the end, whose weights are nothing."""
        return (self.slots + token.at_most(self.length - 1)).item() * self.size

    def _prefetch(self, head: Pointer) -> None:
        for line in range(0, self.size, 64 // head.dtype.itemsize):
            (head + line).prefetch()

    def _load(self, head: Pointer) -> list[Vector]:
        start, size = (head.as_pairs(), self.size // 2) if self.paired else (head, self.size)
        return [(start + lane).load() for lane in range(0, size, LANES)]

    def _plus_product(self, total: Vector, a: Vector, b: Vector) -> Vector:
        return total.plus_pair_products(a, b) if self.paired else total.plus_product(a, b)

    def _products(self, a: Sequence[Vector], b: Sequence[Vector]) -> Vector:
        total = Vector.of(0)
        for x, y in zip(a, b, strict=True):
            total = self._plus_product(total, x, y)
        return total


def _fold(a: Vector, b: Vector, run: int) -> Vector:
    """Add neighbouring runs of lanes. Of each four runs, a's two sums come first and then b's."""
    left = [
        start + source + pair + lane
        for start in range(0, LANES, 4 * run)
        for source in (0, LANES)
        for pair in (0, 2 * run)
        for lane in range(run)
    ]
    return a.shuffle(b, left) + a.shuffle(b, [lane + run for lane in left])


def _interleaved(first: Sequence[Vector], second: Sequence[Vector]) -> list[Vector]:
    """Two tokens' values, with each dimension's two numbers in one lane."""
    return [part for a, b in zip(first, second, strict=True) for part in a.interleaved_with(b)]


def _in_order(parts: Sequence[Vector]) -> list[Vector]:
    """Undo the order of dimensions that `_interleaved` leaves."""
    lanes = [lane % 4 + lane // 8 * 4 + lane // 4 % 2 * LANES for lane in range(2 * LANES)]
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return [a.shuffle(b, half) for a, b in pairs for half in (lanes[:LANES], lanes[LANES:])]
