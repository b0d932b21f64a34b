"""A backend that replies from a script, for testing strategies without a model."""

import asyncio
import itertools
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from tts_graph.backends.base import (
    CONFIDENCE_TOP_TOKENS,
    Backend,
    BackendError,
    Completion,
    Request,
    Scores,
    TextListener,
)

_WORD = re.compile(r"\s*\S+\s*|\s+")


class ScriptedModel(Backend):
    """Replies with one fixed text, with queued texts in order, or with a function of the request.

    A word counts as a token of the given `probability`. `scores` gives an option's probability.
    Requests are kept in `requests` unless `record` is off.
    """

    def __init__(
        self,
        script: str | Iterable[str | Completion] | Callable[[Request], str | Completion],
        *,
        scores: Callable[[Request, str], float] = lambda request, option: 1.0,
        probability: float = 0.9,
        seconds: float = 0.0,
        name: str = "scripted",
        record: bool = True,
    ) -> None:
        if callable(script):
            self._reply_to = script
        else:
            queue = itertools.repeat(script) if isinstance(script, str) else iter(script)
            self._reply_to = lambda request: _next_reply(queue)
        self._scores = scores
        self._logprob = math.log(probability)
        self._seconds = seconds
        self._name = name
        self._record = record
        self.requests: list[Request] = []

    @property
    def identity(self) -> Mapping[str, str]:
        return {"model": self._name}

    async def generate(self, request: Request, on_text: TextListener | None = None) -> Completion:
        reply = self._reply_to(request)
        await self._receive(request)
        completion = reply if isinstance(reply, Completion) else self._complete(request, reply)
        if on_text:
            for word in _WORD.findall(completion.text):
                on_text(word)
        return completion

    async def score(self, request: Request, options: Sequence[str]) -> Scores:
        await self._receive(request)
        probabilities = (self._scores(request, option) for option in options)
        logprobs = tuple(math.log(p) if p else -math.inf for p in probabilities)
        return Scores(logprobs, _prompt_words(request), len(options))

    async def _receive(self, request: Request) -> None:
        if self._record:
            self.requests.append(request)
        await asyncio.sleep(self._seconds)

    def _complete(self, request: Request, text: str) -> Completion:
        for stop in request.stop:
            text = text.partition(stop)[0]
        words = _WORD.findall(text)
        kept = words[: request.max_tokens]
        return Completion(
            text="".join(kept),
            truncated=len(kept) < len(words),
            prompt_tokens=_prompt_words(request),
            completion_tokens=len(kept),
            token_ends=tuple(itertools.accumulate(map(len, kept))),
            logprobs=(self._logprob,) * len(kept),
            # There are no rival tokens, so this is just a figure that rises with the probability.
            token_confidences=(1 + self._logprob / CONFIDENCE_TOP_TOKENS,) * len(kept),
        )


def _next_reply(queue: Iterable[str | Completion]) -> str | Completion:
    for reply in queue:
        return reply
    raise BackendError("the script has no reply left")


def _prompt_words(request: Request) -> int:
    texts = [request.prefill, *(message.text for message in request.messages)]
    return sum(len(text.split()) for text in texts)
