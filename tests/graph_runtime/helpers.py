import asyncio
import time

import PIL.Image

from tts_graph import ScriptedModel
from tts_graph.backends.base import BackendError
from tts_graph.backends.images import load_image

ANSWER = "Because. <answer>7</answer>"


def picture(colour="red", size=(40, 20)):
    return PIL.Image.new("RGB", size, colour)


def prompt_of(request):
    return request.messages[-1].text


def prompts(model):
    return [prompt_of(request) for request in model.requests]


def eventually(condition):
    deadline = time.monotonic() + 3
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.005)
    return condition()


def image_block(colour="red"):
    return {"type": "image_url", "image_url": {"url": load_image(picture(colour)).to_data_url()}}


def about(text, colour="red"):
    """A user's message with an image."""
    return {"role": "user", "content": [{"type": "text", "text": text}, image_block(colour)]}


def colours(images):
    names = {load_image(picture(name)): name for name in ("red", "green", "blue")}
    return [names.get(image, "other") for image in images]


def echo(**options):
    """Answers with its prompt."""
    return ScriptedModel(lambda request: f"<answer>{prompt_of(request)}</answer>", **options)


class Gate(ScriptedModel):
    """Replies only once `size` calls are waiting, and fails the prompt "fail" instead."""

    def __init__(self, size):
        super().__init__(ANSWER)
        self.size = size
        self.arrived = 0
        self.cancelled = 0

    async def generate(self, request, on_text=None):
        self.arrived += 1
        try:
            async with asyncio.timeout(5):
                while self.arrived < self.size or prompt_of(request) == "hang":  # noqa: ASYNC110
                    await asyncio.sleep(0.002)
        except asyncio.CancelledError:
            self.cancelled += 1
            raise
        if prompt_of(request) == "fail":
            raise BackendError("it broke")
        return await super().generate(request, on_text)
