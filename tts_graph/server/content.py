"""Holds a request's messages to their limits, before any image is decoded."""

from tts_graph.backends.images import declared_pixels
from tts_graph.server import limits
from tts_graph.server.errors import ApiError
from tts_graph.server.protocol import ChatRequest


def check_content(request: ChatRequest) -> None:
    parts = [part for message in request.messages for part in message.content]
    texts = [*(part.text for part in parts), *(request.choices or ())]
    urls = [part.image_url.url for part in parts if part.image_url]
    _check(sum(map(len, texts)), limits.MAX_CHARACTERS, "characters of text")
    _check(len(urls), limits.MAX_IMAGES, "images")
    _check(sum(map(declared_pixels, urls)), limits.MAX_PIXELS, "pixels")


def _check(count: int, limit: int, things: str) -> None:
    if count > limit:
        message = f"the messages hold {count:,} {things}; the limit is {limit:,}"
        raise ApiError(400, "limit_exceeded", message, param="messages")
