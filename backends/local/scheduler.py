"""Continuous batching: rows join and leave between steps, within a budget of cache slots."""

import logging
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

from tts_graph.backends.base import BackendError
from tts_graph.backends.local.checkpoint import Checkpoint
from tts_graph.backends.local.context import cache_key, position, visible_slots
from tts_graph.backends.local.decoder import Batch, Decoder, Entry
from tts_graph.backends.local.engine import Engine
from tts_graph.backends.local.guessing import guess
from tts_graph.backends.local.kv_store import StoreFullError
from tts_graph.backends.local.prefill import PASS_TOKENS, Piece, pieces, prefill
from tts_graph.backends.local.prefix_tree import SCRATCH_SLOT, PrefixTree
from tts_graph.backends.local.probe import ProbedRow
from tts_graph.backends.local.prompt import Prompter
from tts_graph.backends.local.row import Row
from tts_graph.backends.local.runner import Runner
from tts_graph.backends.local.sampler import Order, sample
from tts_graph.backends.local.vision import Picture

# Slots left free for each running row when another is admitted, so that few are put back.
_HEADROOM = 16
# Preprocessing such an image leaves 100 MiB behind, in pieces that the tower cannot all reuse.
_LARGE_IMAGE_TOKENS = 512

log = logging.getLogger(__name__)


class Scheduler(Engine):
    """A running row has slots for all but its last token, which the next decode step reads."""

    def __init__(self, checkpoint: Checkpoint, thread: Executor, cache_bytes: int | None) -> None:
        super().__init__(checkpoint, thread)
        self.prompter = Prompter(checkpoint, self.chat)
        self.runner = Runner(checkpoint.model, self.prompter.position_axes)
        self.decoder = Decoder(self.runner)
        self.tree = PrefixTree(self.runner.kv_store.capacity(cache_bytes))

    def step(self) -> None:
        work = self._admit()
        self._fit_store()
        prefill(self.runner, work)
        if any(piece.features for piece in work):
            self.runner.kernels.release_memory()
        self._retire()
        self._make_room()
        if self.running:
            self._decode()
        self._retire()

    def abandon(self, error: Exception) -> None:
        store = self.runner.kv_store
        cannot_grow = isinstance(error, StoreFullError) and store.size > 1
        # A new tree, since the failed step left slots half written.
        self.tree = PrefixTree(store.size - 1 if cannot_grow else self.tree.capacity)
        for row in self.running:
            del row.slots[:]
        if cannot_grow:
            log.warning("memory has run short, so the cache stays at %d tokens", store.size - 1)
            self.requeue(self.running)
            self.running = []
        else:
            super().abandon(error)

    def _admit(self) -> list[Piece]:
        """Start waiting rows in their order, until one pass of prefill is full."""
        work: list[Piece] = []
        tokens = 0
        while self.may_admit(self.runner.kernels.max_rows):
            row = self.waiting.popleft()
            if row.done or not self._prepare(row):
                continue
            keys = [cache_key(row, i, token) for i, token in enumerate(row.tokens[:-1])]
            known = self.tree.hold_prefix(keys)
            missing = len(keys) - len(known)
            fits = missing + 1 + _HEADROOM * len(self.running) <= self.tree.room
            if not fits or (missing and tokens >= PASS_TOKENS):
                self.tree.release(known)
                self.requeue([row])
                break
            features = self._encode_images(row, len(known))
            if row.done:
                self.tree.release(known)
                continue
            self.running.append(row)
            row.slots.extend(known)
            for key in keys[len(known) :]:
                row.slots.append(self.tree.hold_next(row.slots, key)[0])
            work += pieces(row, len(known), features)
            tokens += missing
        return work

    def _prepare(self, row: Row) -> bool:
        try:
            if not row.tokens:
                row.prompt = self.prompter.prompt(row.request, row.cut)
                row.begin(row.prompt.tokens, self.checkpoint)
            if len(row.tokens) > self.tree.capacity:
                raise BackendError(
                    f"this call needs more than the {self.tree.capacity:,} tokens that fit in the "
                    "cache; raise cache_gb, or use a smaller image size or token budget"
                )
        except Exception as error:
            row.fail(error)
        return not row.done

    def _encode_images(self, row: Row, known: int) -> dict[Picture, Any]:
        """The features of the row's images that are not wholly among its `known` tokens."""
        pictures = [p for span in row.prompt.spans if span.stop > known for p in span.pictures]
        if any(p.pixel_inputs and p.token_count > _LARGE_IMAGE_TOKENS for p in pictures):
            self.runner.kernels.release_memory()
        try:
            return {p: self.prompter.vision.features(p, row.request.images) for p in pictures}
        except Exception as error:
            row.fail(error)
            return {}

    def _make_room(self) -> None:
        """Put the newest rows back in the queue. What they lose from the cache is recomputed."""
        while self.tree.room < len(self.running):
            row = self.running.pop()
            self._release(row, keep=0)
            self.requeue([row])

    def _decode(self) -> None:
        spare = min(self.runner.kernels.free_entries, self.tree.room) // len(self.running) - 1
        guesses = [guess(row, spare) for row in self.running]
        batch = Batch()
        entry_of_slot: dict[int, int] = {}
        orders: list[Order] = []
        for row, guessed in zip(self.running, guesses, strict=True):
            entries = self._add_entries(batch, entry_of_slot, row, guessed)
            orders += [row.order(entry, ahead) for ahead, entry in enumerate(entries)]
            if isinstance(row, ProbedRow):
                batch.probed.append((row, entries[0]))
        self._fit_store()
        draws = iter(sample(self.decoder.logits(batch), orders, self.checkpoint.end_tokens))
        for row, guessed in zip(self.running, guesses, strict=True):
            on_track = True
            for expected in (*guessed, None):
                draw = next(draws)
                if on_track and not row.done:
                    row.accept(draw)
                    on_track = draw.token == expected
            self._release(row, keep=len(row.tokens) - 1)

    def _add_entries(
        self, batch: Batch, entry_of_slot: dict[int, int], row: Row, guessed: Sequence[int]
    ) -> list[int]:
        """Add a row's last token and its guesses. Rows that agree so far share their entries."""
        added: list[tuple[int, int, int]] = []
        for token in (row.tokens[-1], *guessed):
            index = len(row.slots)
            slot, is_new = self.tree.hold_next(row.slots, cache_key(row, index, token))
            row.slots.append(slot)
            if slot not in entry_of_slot:
                entry_of_slot[slot] = len(batch.entries) + len(added)
                added.append((token, index, slot if is_new else SCRATCH_SLOT))
        if added:
            context = visible_slots(row, len(row.slots))
            dropped, start = len(row.slots) - len(context), len(batch.context)
            batch.context += context
            batch.entries += [
                Entry(token, position(row, index), write, start, index + 1 - dropped)
                for token, index, write in added
            ]
        return [entry_of_slot[slot] for slot in row.slots[-1 - len(guessed) :]]

    def _fit_store(self) -> None:
        if self.tree.size > self.runner.kv_store.size:
            self.decoder.forget_recordings()
            self.runner.kv_store.grow(self.tree.size, most=self.tree.capacity + 1)

    def _retire(self) -> None:
        for row in [row for row in self.running if row.done]:
            self._release(row, keep=0)
            self.running.remove(row)

    def _release(self, row: Row, keep: int) -> None:
        self.tree.release(row.slots[keep:])
        del row.slots[keep:]
