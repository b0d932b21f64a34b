"""When a reply that was written under one token budget answers a call with another."""

from dataclasses import replace
from typing import TypeVar

from tts_graph.backends.base import Completion, Request
from tts_graph.evals.store.replies import Outcome, StoredReply

T = TypeVar("T")


def fit(stored: StoredReply, request: Request) -> Outcome | None:
    """What the model would have written for `request`, or None if the reply does not tell."""
    reply, budget = stored.outcome, request.max_tokens
    if (stored.max_tokens, stored.min_tokens) == (budget, request.min_tokens):
        return reply
    if not (isinstance(reply, Completion) and _same_minimum(stored, request)):
        return None
    if reply.completion_tokens > budget:
        return _cut(reply, request)
    return None if reply.truncated and budget > stored.max_tokens else reply


def _same_minimum(stored: StoredReply, request: Request) -> bool:
    """A minimum above the budget acts like the budget, but for a stop string in the last token."""
    reaches_budget = stored.min_tokens > request.min_tokens == request.max_tokens
    return stored.min_tokens == request.min_tokens or (reaches_budget and not request.stop)


def _cut(reply: Completion, request: Request) -> Completion | None:
    if reply.token_ends is None:
        return None
    budget = request.max_tokens
    end = reply.token_ends[budget - 1]
    if request.stop and not reply.truncated and end == len(reply.text):
        return None  # The budget may end inside the stop string, whose text is gone.
    return replace(
        reply,
        text=reply.text[:end],
        truncated=True,
        completion_tokens=budget,
        token_ends=reply.token_ends[:budget],
        logprobs=_first(budget, reply.logprobs),
        token_confidences=_first(budget, reply.token_confidences),
    )


def _first(count: int, values: tuple[T, ...] | None) -> tuple[T, ...] | None:
    return None if values is None else values[:count]
