"""A request's prompt as the model reads it: tokens, positions and images."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from weakref import WeakValueDictionary

import numpy as np
import torch
from numpy.typing import NDArray

from tts_graph.backends.base import BackendError, Request
from tts_graph.backends.images import Image
from tts_graph.backends.local.chat import Chat
from tts_graph.backends.local.checkpoint import Checkpoint
from tts_graph.backends.local.families import VISION_FAMILIES, Family
from tts_graph.backends.local.vision import Picture, Vision


@dataclass(frozen=True, slots=True)
class ImageSpan:
    """Tokens that hold images, and so are computed in one forward pass."""

    start: int
    stop: int
    pictures: tuple[Picture, ...]


@dataclass(frozen=True, eq=False)
class Prompt:
    tokens: list[int]
    keys: list[Hashable]  # for the prefix tree: the tokens, with each span's first one marked
    positions: NDArray[np.int64]  # (axes, tokens)
    spans: list[ImageSpan]
    is_image: NDArray[np.bool_]
    two_way: NDArray[np.bool_] | None  # tokens that also see later ones of their kind
    next_position: int


class Prompter:
    def __init__(self, checkpoint: Checkpoint, chat: Chat) -> None:
        self._checkpoint = checkpoint
        self._chat = chat
        self._family = VISION_FAMILIES.get(checkpoint.model.config.model_type, Family())
        self._rope_index = getattr(checkpoint.model.base_model, "get_rope_index", None)
        self._in_use: WeakValueDictionary[Hashable, Prompt] = WeakValueDictionary()
        self.vision = Vision(checkpoint, self._family)
        self.position_axes = 3 if self._rope_index else 1

    def prompt(self, request: Request, cut: int = 0) -> Prompt:
        """The prompt without its last `cut` tokens. Rows that have the same one share it."""
        key = (request.messages, request.prefill, cut)
        prompt = self._in_use.get(key)
        if prompt is None:
            tokens = self._chat.tokens(request.messages, request.prefill)
            prompt = self._in_use[key] = self._build(tokens[: len(tokens) - cut], request.images)
        return prompt

    def _build(self, text_tokens: Sequence[int], images: Sequence[Image]) -> Prompt:
        tokens, spans = self._expand(text_tokens, images) if images else (list(text_tokens), [])
        self._chat.check_length(len(tokens))
        two_way = None
        if spans and self._family.two_way_images:
            pictures = tuple(picture for span in spans for picture in span.pictures)
            spans = [ImageSpan(spans[0].start, spans[-1].stop, pictures)]
            two_way = np.isin(tokens, getattr(self._checkpoint.processor, "image_token_ids", []))
        keys: list[Hashable] = list(tokens)
        for span in spans:
            # Later tokens hang under this one in the tree, so one mark sets them all apart.
            digests = tuple(picture.digests for picture in span.pictures)
            keys[span.start] = (digests, hash(tuple(tokens[span.start : span.stop])))
        image_token = self._checkpoint.model.config.image_token_id if spans else -1
        is_image = np.asarray(tokens) == image_token
        positions = self._positions(tokens, is_image, spans)
        return Prompt(tokens, keys, positions, spans, is_image, two_way, int(positions.max()) + 1)

    def _expand(
        self, text_tokens: Sequence[int], images: Sequence[Image]
    ) -> tuple[list[int], list[ImageSpan]]:
        """Put each image's tokens in the place of its placeholder."""
        image_token = getattr(self._checkpoint.processor, "image_token", None)
        placeholder = self._checkpoint.tokenizer.convert_tokens_to_ids(image_token)
        places = [index for index, token in enumerate(text_tokens) if token == placeholder]
        if len(places) != len(images):
            raise BackendError(
                f"the chat template of {self._checkpoint.name} has a place for {len(places)} "
                f"of these {len(images)} images"
            )
        groups = [images] if self._family.joint_images else [[image] for image in images]
        tokens: list[int] = []
        spans = []
        copied = 0
        for group in groups:
            picture = self.vision.picture(group)
            start = len(tokens) + places[0] - copied
            for image_tokens in picture.tokens:
                place = places.pop(0)
                tokens += [*text_tokens[copied:place], *image_tokens]
                copied = place + 1
            self._chat.check_length(len(tokens))
            spans.append(ImageSpan(start, len(tokens), (picture,)))
        return [*tokens, *text_tokens[copied:]], spans

    def _positions(
        self, tokens: list[int], is_image: NDArray[np.bool_], spans: list[ImageSpan]
    ) -> NDArray[np.int64]:
        grids = [p.grid for span in spans for p in span.pictures if p.grid is not None]
        if not (self._rope_index and grids):
            return np.tile(np.arange(len(tokens)), (self.position_axes, 1))
        positions, _ = self._rope_index(
            torch.tensor([tokens]),
            mm_token_type_ids=torch.from_numpy(is_image).long()[None],
            image_grid_thw=torch.cat(grids),
        )
        return np.asarray(positions[:, 0], dtype=np.int64)
