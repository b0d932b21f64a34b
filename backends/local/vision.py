"""Images to placeholder tokens and features, each computed once."""

import inspect
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any
from weakref import WeakValueDictionary

import PIL.Image
import torch

from tts_graph.backends.images import Image
from tts_graph.backends.local.checkpoint import Checkpoint
from tts_graph.backends.local.families import Family

_KEPT_IMAGE_TOKENS = 16_384


@dataclass(eq=False)
class Picture:
    """One image as the model takes it, or several that the processor must see together."""

    digests: tuple[str, ...]
    tokens: list[list[int]]  # what stands for each image in the prompt
    grid: torch.Tensor | None  # the patch grid, for models with positions in several axes
    pixel_inputs: dict[str, Any]  # emptied once `features` is set
    features: Any = None

    @property
    def token_count(self) -> int:
        return sum(map(len, self.tokens))


class Vision:
    def __init__(self, checkpoint: Checkpoint, family: Family) -> None:
        self._checkpoint = checkpoint
        # A CPU is fastest on what fits in its cache, and a GPU on all the tiles at once.
        self._tile_axis = family.tile_axis if checkpoint.model.device.type == "cpu" else None
        self._in_use: WeakValueDictionary[tuple[str, ...], Picture] = WeakValueDictionary()
        self._recent: OrderedDict[tuple[str, ...], Picture] = OrderedDict()

    def picture(self, images: Sequence[Image]) -> Picture:
        """Preprocess, which is enough to know the prompt's length."""
        digests = tuple(image.digest for image in images)
        if digests in self._recent:
            self._recent.move_to_end(digests)
        picture = self._in_use.get(digests) or self._preprocess(digests, images)
        self._in_use[digests] = picture
        return picture

    def encode(self, picture: Picture) -> None:
        """Run the vision tower, unless it has seen this picture."""
        if picture.features is not None:
            return
        model = self._checkpoint.model
        encode = model.base_model.get_image_features
        wanted = inspect.signature(encode).parameters
        inputs = {
            name: value.to(model.device, model.dtype if value.is_floating_point() else None)
            for name, value in picture.pixel_inputs.items()
            if name in wanted
        }
        parts = [encode(**part, return_dict=True) for part in self._split(inputs)]
        picture.features = joined_features(parts)
        picture.pixel_inputs = {}
        self._recent[picture.digests] = picture
        excess = sum(kept.token_count for kept in self._recent.values()) - _KEPT_IMAGE_TOKENS
        while excess > 0 and len(self._recent) > 1:
            excess -= self._recent.popitem(last=False)[1].token_count

    def _split(self, inputs: dict[str, torch.Tensor]) -> list[dict[str, torch.Tensor]]:
        if self._tile_axis is None:
            return [inputs]
        tiles = zip(*(value.split(1, self._tile_axis) for value in inputs.values()), strict=True)
        return [dict(zip(inputs, tile, strict=True)) for tile in tiles]

    def _preprocess(self, digests: tuple[str, ...], images: Sequence[Image]) -> Picture:
        processor: Any = self._checkpoint.processor
        tokenizer = self._checkpoint.tokenizer
        pixels, options = sized_pixels(self._checkpoint, images)
        inputs = processor(
            text=[
                tokenizer.eos_token
                + tokenizer.eos_token.join([processor.image_token] * len(images))
            ],
            images=[pixels],
            add_special_tokens=False,
            return_tensors="pt",
            **options,
        )
        tokens = inputs["input_ids"][0].tolist()
        tokens = tokens[tokens.index(tokenizer.eos_token_id) :]
        runs = groupby(tokens, lambda token: token == tokenizer.eos_token_id)
        per_image = [list(run) for is_separator, run in runs if not is_separator]
        return Picture(digests, per_image, inputs.get("image_grid_thw"), dict(inputs))


def sized_pixels(
    checkpoint: Checkpoint, images: Sequence[Image]
) -> tuple[list[PIL.Image.Image], dict[str, Any]]:
    """The images' pixels and the processor options that together give the wanted image size."""
    size = getattr(getattr(checkpoint.processor, "image_processor", None), "size", None) or {}
    scales_to_an_edge = size.get("longest_edge") and not size.get("shortest_edge")
    if checkpoint.image_size and scales_to_an_edge:
        # This kind of processor would scale a smaller image back up.
        options = {"size": {"longest_edge": checkpoint.image_size}}
        return [image.to_pil() for image in images], options
    return [image.to_pil(checkpoint.image_size) for image in images], {}


def joined_features(outputs: Sequence[Any]) -> Any:
    """A tower's outputs as if they came from one call, less its large hidden states."""
    joined = {"pooler_output": _join([output.pooler_output for output in outputs])}
    if "deepstack_features" in outputs[0]:
        layers = zip(*(output.deepstack_features for output in outputs), strict=True)
        joined["deepstack_features"] = [_join(layer) for layer in layers]
    return type(outputs[0])(**joined)


def _join(parts: Sequence[Any]) -> Any:
    return torch.cat(list(parts)) if torch.is_tensor(parts[0]) else tuple(chain(*parts))
