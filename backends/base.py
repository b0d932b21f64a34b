"""The one interface between strategies and models."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from tts_graph.backends.images import Image
from tts_graph.errors import TtsGraphError

CONFIDENCE_TOP_TOKENS = 20

TextListener = Callable[[str], None]


class BackendError(TtsGraphError):
    """A model could not be loaded, or a call to it failed."""


class ContextWindowError(BackendError):
    """A prompt is too long for the model."""


@dataclass(frozen=True, slots=True)
class Message:
    """One turn. Its images come before its text, so that calls about one image share a prefix."""

    role: Literal["system", "user", "assistant"]
    text: str
    images: tuple[Image, ...] = ()


@dataclass(frozen=True, slots=True)
class Request:
    """Everything that decides a call's reply. Nothing is inherited from the model's own config."""

    messages: tuple[Message, ...]
    prefill: str = ""
    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int | None = None
    min_tokens: int = 0
    max_tokens: int = 1024
    stop: tuple[str, ...] = ()
    seed: int = 0
    drop_images_after: int | None = None

    @property
    def images(self) -> tuple[Image, ...]:
        return tuple(image for message in self.messages for image in message.images)


@dataclass(frozen=True, slots=True)
class Completion:
    """What the model wrote after the prefill, without the stop string.

    The last three fields have one entry for each of the `completion_tokens`, the end-of-turn token
    included, and are None where the backend cannot give them.
    """

    text: str
    truncated: bool
    prompt_tokens: int
    completion_tokens: int
    token_ends: tuple[int, ...] | None = None  # text[: token_ends[i]] is what tokens 0..i wrote
    logprobs: tuple[float, ...] | None = None  # before temperature, top-p and top-k
    token_confidences: tuple[float, ...] | None = None  # minus the mean of the top 20 logprobs


@dataclass(frozen=True, slots=True)
class Scores:
    """The log-probability of each option as the continuation of a request, not normalised."""

    logprobs: tuple[float, ...]
    prompt_tokens: int
    completion_tokens: int


class Backend(ABC):
    """A model. One instance serves any number of threads and event loops at once.

    Cancelling a call frees whatever it held. A failed call raises BackendError.
    """

    parameters: int | None = None  # how many weights it has, where that is known

    @property
    @abstractmethod
    def identity(self) -> Mapping[str, str]:
        """`model`, its name, and whatever else decides its replies: revision, precision, ..."""

    @abstractmethod
    async def generate(self, request: Request, on_text: TextListener | None = None) -> Completion:
        """Complete a request. `on_text` gets each new piece, in the caller's loop and context."""

    @abstractmethod
    async def score(self, request: Request, options: Sequence[str]) -> Scores:
        """Score each option as the text that follows the request's prefill."""
