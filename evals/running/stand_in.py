"""The made-up model of dry runs. It imports no slow library, as `run --dry-run` must be quick."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Literal

from tts_graph.backends.base import Backend, Completion, Request, Scores, TextListener
from tts_graph.graph_runtime.task import LETTERS, POST_PROMPTS, Task

Manner = Literal["sure", "unsure", "rambling"]
"""Sure replies agree, and the others do not. A rambling one runs into its budget, unanswered."""

_SURE, _UNSURE = 1.0, 0.01


class StandIn(Backend):
    """It never waits, so a call ends before the next one starts."""

    def __init__(self, task: Task, manner: Manner) -> None:
        self._task = task
        self._manner = manner
        self._replies = 0

    @property
    def identity(self) -> Mapping[str, str]:
        return {"model": "stand-in"}

    def thought(self) -> str:
        """A reply's text before its answer. No two are alike, as with a real model."""
        return f"[reply {self._replies}]"

    async def generate(self, request: Request, on_text: TextListener | None = None) -> Completion:
        self._replies += 1
        is_second_round = any(message.role == "assistant" for message in request.messages)
        if self._manner == "rambling" and not is_second_round:
            tokens = [self.thought(), *[" so"] * (request.max_tokens - 1)]
            return self._completion(tokens, truncated=True)
        return self._completion([f"{self.thought()} <answer>{self._answer(request)}</answer>"])

    async def score(self, request: Request, options: Sequence[str]) -> Scores:
        # The first option is usually the one that approves, as in yes or no.
        likeliest, top = (0, _SURE) if self._manner == "sure" else (len(options) - 1, 2 * _UNSURE)
        odds = (top if place == likeliest else _UNSURE for place in range(len(options)))
        return Scores(tuple(map(math.log, odds)), 0, len(options))

    def _completion(self, tokens: Sequence[str], *, truncated: bool = False) -> Completion:
        count, logprob = len(tokens), math.log(_SURE if self._manner == "sure" else _UNSURE)
        ends = tuple(itertools.accumulate(map(len, tokens)))
        figures = (logprob,) * count, (1.0,) * count
        return Completion("".join(tokens), truncated, 0, count, ends, *figures)

    def _answer(self, request: Request) -> str:
        """One of the kind that the prompt asks for, since a node may have changed the task's."""
        prompt = request.messages[-1].text
        asked = (kind for kind, posts in POST_PROMPTS.items() if any(p in prompt for p in posts))
        answers = {"yes_no": ["yes", "no"], "open": ["this", "that"]}.get(
            next(asked, self._task.kind), list(LETTERS[: len(self._task.choices) or 2])
        )
        return answers[0 if self._manner == "sure" else (self._replies - 1) % len(answers)]
