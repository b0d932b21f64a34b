"""Reading prompts into the cache, many rows to a forward pass."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from tts_graph.backends.local.attention import PrefillPlan, Segment
from tts_graph.backends.local.context import blind_from, position, visible_slots
from tts_graph.backends.local.prefix_tree import SCRATCH_SLOT
from tts_graph.backends.local.prompt import ImageSpan
from tts_graph.backends.local.row import Row
from tts_graph.backends.local.runner import Runner
from tts_graph.backends.local.vision import Picture, joined_features

# Bounds the activations of one pass. Only an image's tokens, which cannot be split, exceed it.
PASS_TOKENS = 2048


@dataclass(frozen=True, slots=True)
class Piece:
    """The tokens start:stop of a row. The cache already has the row's first `known`."""

    row: Row
    start: int
    stop: int
    known: int
    features: Mapping[Picture, Any]

    @property
    def spans(self) -> list[ImageSpan]:
        return [span for span in self.row.prompt.spans if self.start <= span.start < self.stop]

    @property
    def is_generated(self) -> bool:
        return self.start >= self.row.prompt_length

    def positions(self) -> NDArray[np.int64]:
        positions = self.row.prompt.positions
        if not self.is_generated:
            return positions[:, self.start : self.stop]
        run = position(self.row, self.start) + np.arange(self.stop - self.start)
        return np.tile(run, (len(positions), 1))

    def writes(self) -> list[int]:
        first_new = min(max(self.start, self.known), self.stop)
        return [*[SCRATCH_SLOT] * (first_new - self.start), *self.row.slots[first_new : self.stop]]

    def segment(self, device: torch.device) -> Segment:
        context = torch.tensor(visible_slots(self.row, self.stop), device=device)
        two_way = self.row.prompt.two_way
        if two_way is None or not self.spans:
            return Segment(self.stop - self.start, context, None)
        flags = torch.tensor(two_way[self.start : self.stop], device=device)
        return Segment(self.stop - self.start, context, flags)


def pieces(row: Row, known: int, features: Mapping[Picture, Any]) -> list[Piece]:
    """Split what a row still has to read, which is all it holds slots for after the `known`."""
    stop = len(row.slots)
    if known == stop:
        return []
    start = _outside_images(row, known)
    cuts = {_outside_images(row, cut) for cut in range(start, stop, PASS_TOKENS)}
    cuts |= {min(max(cut, start), stop) for cut in (row.prompt_length, blind_from(row), stop)}
    return [Piece(row, *bounds, known, features) for bounds in pairwise(sorted(cuts))]


def _outside_images(row: Row, index: int) -> int:
    return next((span.start for span in row.prompt.spans if span.start < index < span.stop), index)


def prefill(runner: Runner, work: Iterable[Piece]) -> None:
    """Pieces run in order, so one may rely on slots that an earlier one fills."""
    for batch in _passes(work):
        features = [
            piece.features[p] for piece in batch for span in piece.spans for p in span.pictures
        ]
        tokens = [token for piece in batch for token in piece.row.tokens[piece.start : piece.stop]]
        writes = [slot for piece in batch for slot in piece.writes()]
        positions = np.concatenate([piece.positions() for piece in batch], axis=1)
        runner.read(
            torch.tensor(tokens, device=runner.device),
            torch.tensor(positions, device=runner.device),
            PrefillPlan(
                torch.tensor(writes, device=runner.device),
                [piece.segment(runner.device) for piece in batch],
                runner.kernels.causal_attention,
            ),
            joined_features(features) if features else None,
        )


def _passes(work: Iterable[Piece]) -> Iterator[list[Piece]]:
    batch: list[Piece] = []
    tokens = 0
    for piece in work:
        tokens += piece.stop - piece.start
        # A model can write its image token, which must not share a pass with real images.
        if batch and (tokens > PASS_TOKENS or piece.is_generated != batch[0].is_generated):
            yield batch
            batch, tokens = [], piece.stop - piece.start
        batch.append(piece)
    if batch:
        yield batch
