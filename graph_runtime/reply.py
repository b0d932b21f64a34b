"""A reply, as templates see it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tts_graph.backends.base import Completion
from tts_graph.dsl.data import ReplyLike
from tts_graph.errors import TtsGraphError
from tts_graph.graph_runtime.answers import Found, same_answer

_NEEDS_LOGPROBS = "it needs the log-probabilities of a sample, which the backend did not give"


class MissingFigureError(TtsGraphError):
    """A strategy used a figure that this reply does not have."""


def _figure(name: str, why_missing: str) -> Any:
    def read(reply: "Reply") -> Any:
        if name not in reply.figures:
            raise MissingFigureError(f"this reply has no '{name}': {why_missing}")
        return reply.figures[name]

    return property(read)


@dataclass(frozen=True, slots=True)
class Reply(ReplyLike):
    text: str
    answer: str | None
    found_by: str | None
    reasoning: str
    tokens: int
    truncated: bool
    figures: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)

    confidence = _figure("confidence", _NEEDS_LOGPROBS)
    logprob = _figure("logprob", _NEEDS_LOGPROBS)
    token_confidences = _figure("token_confidences", _NEEDS_LOGPROBS)
    probabilities = _figure("probabilities", "only a `choose` node gives them")
    votes = _figure("votes", "only a `vote` node gives them")
    agreement = _figure("agreement", "only a `vote` node gives it")

    def __str__(self) -> str:
        return self.text

    @staticmethod
    def count_answers(replies: Sequence[ReplyLike]) -> list[int]:
        return [len(group) for group in group_by_answer(replies)]

    def with_answer_of(self, second_round: "Reply") -> "Reply":
        """This chain, with the answer and confidence of its second round."""
        figures = {name: value for name, value in self.figures.items() if name != "confidence"}
        if "confidence" in second_round.figures:
            figures["confidence"] = second_round.confidence
        return replace(self, answer=second_round.answer, found_by="second_round", figures=figures)


def make_reply(prefill: str, completion: Completion, found: Found | None) -> Reply:
    """The reply of one call. `found` is the answer in the prefill and completion together."""
    text = prefill + completion.text
    reasoning = text[: found.statement[0]] + text[found.statement[1] :] if found else text
    return Reply(
        text=text,
        answer=found.answer if found else None,
        found_by=found.method if found else None,
        reasoning=reasoning.strip(),
        tokens=completion.completion_tokens,
        truncated=completion.truncated,
        figures=_figures(completion, found, len(prefill)),
    )


def group_by_answer(replies: Sequence[ReplyLike | None]) -> list[list[int]]:
    """The positions of the replies that share each answer, earliest answer first."""
    groups: dict[str, list[int]] = {}
    first_spelling: dict[str, str] = {}
    for position, reply in enumerate(replies):
        if not isinstance(reply, Reply) or (answer := reply.answer) is None:
            continue
        if answer not in first_spelling:
            equals = (known for known in groups if same_answer(known, answer))
            first_spelling[answer] = next(equals, answer)
        groups.setdefault(first_spelling[answer], []).append(position)
    return list(groups.values())


def _figures(completion: Completion, found: Found | None, offset: int) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    if (logprobs := completion.logprobs) is not None:
        figures["logprob"] = sum(logprobs) / max(len(logprobs), 1)
    if completion.token_confidences is not None:
        figures["token_confidences"] = list(completion.token_confidences)
    if found is None:
        figures["confidence"] = 0.0
    elif logprobs is not None and completion.token_ends is not None:
        start, end = (edge - offset for edge in found.span)
        figures["confidence"] = _probability(logprobs, completion.token_ends, start, end)
    return figures


def _probability(logprobs: Sequence[float], ends: Sequence[int], start: int, end: int) -> float:
    """Of the tokens that wrote text[start:end]; 0 if the model wrote none of it."""
    tokens = zip(logprobs, (0, *ends), ends, strict=False)
    # A token that holds only the first bytes of a character has no width, but is part of it.
    inside = [
        logprob
        for logprob, left, right in tokens
        if left < end and (right > start or left == start)
    ]
    return math.exp(sum(inside)) if inside else 0.0
