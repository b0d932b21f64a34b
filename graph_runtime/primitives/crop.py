"""`crop`: part of an image, at its full resolution."""

import asyncio
from collections.abc import Sequence

from tts_graph.backends.images import Image, load_image
from tts_graph.dsl.keys import CropKeys
from tts_graph.graph_runtime.context import Context

# A crop decodes and encodes pixels, so a loop of them must run out of steps much sooner.
STEPS_PER_CROP = 100


async def crop(keys: CropKeys, context: Context) -> Image:
    context.budget.spend_steps(STEPS_PER_CROP, context.path)
    part = await asyncio.to_thread(_cut, keys.image, keys.box)
    context.budget.spend_bytes(len(part.data), context.path)
    return part


def _cut(image: Image, box: Sequence[float]) -> Image:
    left, right = _pixels(box[0], box[2], image.width)
    top, bottom = _pixels(box[1], box[3], image.height)
    return load_image(image.to_pil().crop((left, top, right, bottom)))


def _pixels(start: float, end: float, length: int) -> tuple[int, int]:
    """At least one, however thin the box."""
    first = min(round(start * length), length - 1)
    return first, max(round(end * length), first + 1)
