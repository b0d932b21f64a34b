"""Images to placeholder tokens and features, each computed once."""

import inspect
import math
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any
from weakref import WeakValueDictionary

import PIL.Image
import torch

from tts_graph.backends.base import BackendError
from tts_graph.backends.images import Image
from tts_graph.backends.local.checkpoint import Checkpoint
from tts_graph.backends.local.families import Family

_KEPT_FEATURE_TOKENS = 16_384
_KEPT_PICTURES = 1024


@dataclass(eq=False)
class Picture:
    """One image as the model takes it, or several that the processor must see together."""

    digests: tuple[str, ...]
    tokens: list[list[int]]  # what stands for each image in the prompt
    grid: torch.Tensor | None  # the patch grid, for models with positions in several axes
    pixel_inputs: dict[str, Any]  # emptied when it is encoded

    @property
    def token_count(self) -> int:
        return sum(map(len, self.tokens))


class Vision:
    def __init__(self, checkpoint: Checkpoint, family: Family) -> None:
        self._checkpoint = checkpoint
        # A CPU is fastest on what fits in its cache, and a GPU on all the tiles at once.
        self._tile_axis = family.tile_axis if checkpoint.model.device.type == "cpu" else None
        self._in_use: WeakValueDictionary[tuple[str, ...], Picture] = WeakValueDictionary()
        # A picture is small. It is kept for longer than its features, since a prompt whose image
        # is in the prefix cache needs only its tokens.
        self._recent: OrderedDict[Picture, None] = OrderedDict()
        self._features: OrderedDict[Picture, Any] = OrderedDict()

    def picture(self, images: Sequence[Image]) -> Picture:
        """Preprocess, which is enough to know the prompt's length."""
        digests = tuple(image.digest for image in images)
        picture = self._in_use.get(digests) or self._preprocess(digests, images)
        self._in_use[digests] = picture
        if picture in self._recent:
            self._recent.move_to_end(picture)
        return picture

    def features(self, picture: Picture, images: Sequence[Image]) -> Any:
        """What the vision tower makes of a picture, whose own images are among `images`."""
        if picture not in self._features:
            by_digest = {image.digest: image for image in images}
            own = [by_digest[digest] for digest in picture.digests]
            inputs = picture.pixel_inputs or self._preprocess(picture.digests, own).pixel_inputs
            picture.pixel_inputs = {}
            self._features[picture] = self._encode(inputs)
            self._recent[picture] = None
            self._forget_oldest()
        self._features.move_to_end(picture)
        return self._features[picture]

    def _forget_oldest(self) -> None:
        excess = sum(picture.token_count for picture in self._features) - _KEPT_FEATURE_TOKENS
        while excess > 0 and len(self._features) > 1:
            excess -= self._features.popitem(last=False)[0].token_count
        if len(self._recent) > _KEPT_PICTURES:
            self._recent.popitem(last=False)

    def _encode(self, inputs: dict[str, torch.Tensor]) -> Any:
        encode = self._checkpoint.model.base_model.get_image_features
        # Each tile's hidden states go before the next tile's are made.
        tiles = (
            joined_features([encode(**part, return_dict=True)]) for part in self._split(inputs)
        )
        return joined_features(list(tiles))

    def _split(self, inputs: dict[str, torch.Tensor]) -> list[dict[str, torch.Tensor]]:
        if self._tile_axis is None:
            return [inputs]
        tiles = zip(*(value.split(1, self._tile_axis) for value in inputs.values()), strict=True)
        return [dict(zip(inputs, tile, strict=True)) for tile in tiles]

    def _preprocess(self, digests: tuple[str, ...], images: Sequence[Image]) -> Picture:
        processor: Any = self._checkpoint.processor
        tokenizer = self._checkpoint.tokenizer
        pixels, options = sized_pixels(self._checkpoint, images)
        text = "".join([tokenizer.eos_token + processor.image_token] * len(images))
        try:
            inputs = processor(
                text=[text],
                images=[pixels],
                add_special_tokens=False,
                return_tensors="pt",
                **options,
            )
        except ValueError as error:
            raise BackendError(f"{self._checkpoint.name} cannot take this image: {error}") from None
        tokens = inputs["input_ids"][0].tolist()
        tokens = tokens[tokens.index(tokenizer.eos_token_id) :]
        runs = groupby(tokens, lambda token: token == tokenizer.eos_token_id)
        per_image = [list(run) for is_separator, run in runs if not is_separator]
        wanted = inspect.signature(self._checkpoint.model.base_model.get_image_features).parameters
        pixel_inputs = self._checkpoint.place({key: inputs[key] for key in inputs if key in wanted})
        return Picture(digests, per_image, inputs.get("image_grid_thw"), pixel_inputs)


def sized_pixels(
    checkpoint: Checkpoint, images: Sequence[Image]
) -> tuple[list[PIL.Image.Image], dict[str, Any]]:
    """The images' pixels and the processor options that together give the wanted image size."""
    resizer: Any = getattr(checkpoint.processor, "image_processor", None)
    size = getattr(resizer, "size", None) or {}
    scales_to_an_edge = size.get("longest_edge") and not size.get("shortest_edge")
    if checkpoint.image_size and scales_to_an_edge:
        # This kind of processor would scale a smaller image back up.
        return [image.to_pil() for image in images], {
            "size": {"longest_edge": checkpoint.image_size}
        }
    options = {}
    if checkpoint.image_size and hasattr(resizer, "max_patches"):
        # This kind counts tiles by an image's shape alone, however small it is.
        tiles = math.ceil(checkpoint.image_size / size["height"]) ** 2
        options = {"max_patches": min(tiles, resizer.max_patches)}
    return [image.to_pil(checkpoint.image_size) for image in images], options


def joined_features(outputs: Sequence[Any]) -> Any:
    """A tower's outputs as if they came from one call, less its large hidden states."""
    joined = {"pooler_output": _join([output.pooler_output for output in outputs])}
    if "deepstack_features" in outputs[0]:
        layers = zip(*(output.deepstack_features for output in outputs), strict=True)
        joined["deepstack_features"] = [_join(layer) for layer in layers]
    return type(outputs[0])(**joined)


def _join(parts: Sequence[Any]) -> Any:
    return torch.cat(list(parts)) if torch.is_tensor(parts[0]) else tuple(chain(*parts))
