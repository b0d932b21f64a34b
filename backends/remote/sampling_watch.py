"""Noticing a model that decodes greedily whatever temperature it is sent."""

import dataclasses
import threading
import warnings

from tts_graph.backends.base import Completion, Request

# Below these, a model that does sample repeats itself too.
_MIN_TEMPERATURE = 0.5
_MIN_TOP_P = 0.5
_MIN_REPLY_TOKENS = 12
_LIKELY_REPLY_LOGPROB = -5.0
# The evidence needed before saying anything.
_MIN_COPIES = 2
_MIN_COPIED_TOKENS = 64
_REMEMBERED_PROMPTS = 4096


class SamplingWarning(UserWarning):
    """Samples that should differ are copies, so a vote over them is one chain counted n times."""


class SamplingWatch:
    """Compares replies to requests that differ only in their seed. Makes no call of its own."""

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._lock = threading.Lock()
        self._first_replies: dict[int, tuple[int, int]] = {}  # prompt -> seed, text; as hashes
        self._copies = 0
        self._copied_tokens = 0
        self._settled = False

    def observe(self, request: Request, completion: Completion) -> None:
        with self._lock:
            if self._settled or not _should_vary(request):
                return
            self._compare(request, completion)
            if self._copies < _MIN_COPIES or self._copied_tokens < _MIN_COPIED_TOKENS:
                return
            self._settled = True
        warnings.warn(
            f"{self._subject} seems to ignore temperature: at {request.temperature:g}, with "
            "different seeds, its samples are identical word for word. A vote over them counts "
            "copies of one chain. Turn sampling on there, or use another backend.",
            SamplingWarning,
            stacklevel=2,
        )

    def _compare(self, request: Request, completion: Completion) -> None:
        prompt, text = hash(dataclasses.replace(request, seed=0)), hash(completion.text)
        first_seed, first_text = self._first_replies.setdefault(prompt, (request.seed, text))
        if len(self._first_replies) > _REMEMBERED_PROMPTS:
            del self._first_replies[next(iter(self._first_replies))]
        if text != first_text:
            self._settled = True
        elif request.seed != first_seed and _unlikely_to_repeat(completion):
            self._copies += 1
            self._copied_tokens += completion.completion_tokens


def _should_vary(request: Request) -> bool:
    return (
        request.temperature >= _MIN_TEMPERATURE
        and request.top_p >= _MIN_TOP_P
        and request.top_k != 1
    )


def _unlikely_to_repeat(completion: Completion) -> bool:
    if completion.logprobs is not None and sum(completion.logprobs) > _LIKELY_REPLY_LOGPROB:
        return False
    # Characters too, because hidden reasoning is counted among the tokens of a one-letter reply.
    return min(completion.completion_tokens, len(completion.text) // 3) >= _MIN_REPLY_TOKENS
