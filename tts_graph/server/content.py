"""Holds a request's messages to their limits, before any image is decoded."""

import base64
import io

import PIL.Image

from tts_graph.backends.images import FORMATS
from tts_graph.server import limits
from tts_graph.server.errors import ApiError
from tts_graph.server.protocol import ChatRequest


def check_content(request: ChatRequest) -> None:
    parts = [part for message in request.messages for part in message.content]
    texts = [*(part.text for part in parts), *(request.choices or ())]
    urls = [part.image_url.url for part in parts if part.image_url]
    _check(sum(map(len, texts)), limits.MAX_CHARACTERS, "characters of text")
    _check(len(urls), limits.MAX_IMAGES, "images")
    _check(sum(map(_declared_pixels, urls)), limits.MAX_PIXELS, "pixels")


def _check(count: int, limit: int, things: str) -> None:
    if count > limit:
        message = f"the messages hold {count:,} {things}; the limit is {limit:,}"
        raise ApiError(400, "limit_exceeded", message, param="messages")


def _declared_pixels(url: str) -> int:
    """From the header alone. What has none counts for nothing: the image reader will refuse it."""
    try:
        data = base64.b64decode(url.partition(",")[2])
        with PIL.Image.open(io.BytesIO(data), formats=FORMATS) as image:
            return image.width * image.height
    except (OSError, ValueError, EOFError, SyntaxError, PIL.Image.DecompressionBombError):
        return 0
