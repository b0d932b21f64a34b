"""The decode step: static shapes in a few batch sizes, recorded once and then replayed."""

import logging
from array import array
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from tts_graph.backends.local.attention import DecodePlan
from tts_graph.backends.local.kernels import Step
from tts_graph.backends.local.prefix_tree import SCRATCH_SLOT
from tts_graph.backends.local.probe import ProbedPlan, ProbedRow
from tts_graph.backends.local.runner import Runner

# Recording costs several plain steps, so a batch size that is only passed through is not recorded.
_STEPS_BEFORE_RECORDING = 3

log = logging.getLogger(__name__)


class Entry(NamedTuple):
    """One token to read. It sees `length` slots of the batch's context, from `start` on."""

    token: int
    position: int
    write: int
    start: int
    length: int


_PADDING = Entry(token=0, position=0, write=SCRATCH_SLOT, start=0, length=1)


@dataclass(slots=True)
class _Bucket:
    entries: Tensor
    plan: DecodePlan
    step: Step
    uses: int = 0


@dataclass(slots=True)
class Batch:
    entries: list[Entry] = field(default_factory=list)
    context: "array[int]" = field(default_factory=lambda: array("i"))
    probed: list[tuple[ProbedRow, int]] = field(default_factory=list)  # with their entries


class Decoder:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._context = torch.zeros(2**20, dtype=torch.int32, device=runner.device)
        self._buckets: dict[int, _Bucket] = {}

    def forget_recordings(self) -> None:
        """Recordings hold addresses, so they end when the store or the context buffer moves."""
        self._buckets.clear()

    def logits(self, batch: Batch) -> Tensor:
        """One row for each entry, valid until the next call."""
        if len(batch.context) > len(self._context):
            self._context = self._context.new_zeros(2 * len(batch.context))
            self.forget_recordings()
        self._context[: len(batch.context)] = torch.frombuffer(batch.context, dtype=torch.int32)
        size = bucket_size(len(batch.entries))
        bucket = self._buckets.get(size) or self._add_bucket(size)
        padded = batch.entries + [_PADDING] * (size - len(batch.entries))
        bucket.entries.copy_(torch.tensor(padded).T)
        if batch.probed:
            return self._probe(bucket, batch)
        if bucket.uses == _STEPS_BEFORE_RECORDING and self._runner.kernels.record:
            try:
                bucket.step = self._runner.kernels.record(bucket.step)
            except RuntimeError as error:
                log.warning("decode steps of %d rows are slower, being unrecorded: %s", size, error)
        bucket.uses += 1
        return bucket.step()[: len(batch.entries)]

    def _probe(self, bucket: _Bucket, batch: Batch) -> Tensor:
        """Not recorded, as the probe's shapes change with every step."""
        tokens, positions, *_ = bucket.entries
        plan = ProbedPlan(bucket.plan, batch.probed)
        logits = self._runner.logits(tokens, positions[None], plan)
        plan.hand_over()
        return logits[: len(batch.entries)]

    def _add_bucket(self, size: int) -> _Bucket:
        entries = torch.zeros(len(_PADDING), size, dtype=torch.int64, device=self._runner.device)
        tokens, positions, writes, starts, lengths = entries
        kernel = self._runner.kernels.decode_attention
        plan = DecodePlan(writes, starts, lengths, self._context, kernel)
        step = partial(self._runner.logits, tokens, positions[None], plan)
        self._buckets[size] = _Bucket(entries, plan, step)
        return self._buckets[size]


def bucket_size(entries: int) -> int:
    """1, 2, 4, 6, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40, ...: at most a quarter is padding."""
    unit = max(2, 1 << max(0, entries.bit_length() - 3))
    return 1 if entries == 1 else -(-entries // unit) * unit
