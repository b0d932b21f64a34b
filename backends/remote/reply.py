"""From the pieces of a server's or a chat model's reply to a Completion."""

import codecs
import dataclasses
import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tts_graph.backends.base import (
    CONFIDENCE_TOP_TOKENS,
    BackendError,
    Completion,
    Request,
    TextListener,
)

# What OpenAI and vLLM write in place of a log-probability that they do not have.
UNKNOWN_LOGPROB = -9999.0
_CHARACTERS_PER_TOKEN = 4
_OUT_OF_TOKENS = {"length", "max_tokens", "max_output_tokens"}
_UNFINISHED = {"abort", "error", "content_filter"}


@dataclass(frozen=True, slots=True)
class _Token:
    data: bytes
    logprob: float
    confidence: float | None


class ReplyReader:
    """Collects one reply, and cuts it at a stop string that the other side wrote past.

    `subject` names the model in errors. `echo` says that the reply starts by repeating the prefill.
    """

    def __init__(
        self, subject: str, request: Request, on_text: TextListener | None, *, echo: bool = False
    ) -> None:
        self.finish_reason: str | None = None
        self.prompt_tokens: int | None = None
        self.completion_tokens: int | None = None
        self._subject = subject
        self._request = request
        self._on_text = on_text
        self._echo_left = len(request.prefill) if echo else 0
        # Before min_tokens a stop string does not count, and only the server knows where that is.
        self._stops = () if request.min_tokens else tuple(filter(None, request.stop))
        self._pieces: list[str] = []
        self._held = ""
        self._was_cut = False
        self._tokens: list[_Token] = []

    def add_chunk(self, chunk: Mapping[str, Any]) -> None:
        """Take one chunk of a streamed chat completion, or a whole one."""
        if usage := chunk.get("usage"):
            self.prompt_tokens = usage.get("prompt_tokens")
            self.completion_tokens = usage.get("completion_tokens")
        for choice in (chunk.get("choices") or ())[:1]:
            message = choice.get("message") or choice.get("delta") or {}
            self.add_text(message.get("content") or message.get("refusal") or "")
            self.add_logprobs(choice.get("logprobs"))
            self.finish_reason = choice.get("finish_reason") or self.finish_reason

    def add_text(self, piece: str) -> None:
        piece, self._echo_left = piece[self._echo_left :], max(0, self._echo_left - len(piece))
        if self._was_cut:
            return
        text = self._held + piece
        if starts := [start for stop in self._stops if (start := text.find(stop)) >= 0]:
            self._was_cut, self._held = True, ""
            self._release(text[: min(starts)])
            return
        safe = max(0, len(text) - max(map(len, self._stops), default=1) + 1)
        self._held = text[safe:]
        self._release(text[:safe])

    def add_logprobs(self, logprobs: Mapping[str, Any] | None) -> None:
        """Take OpenAI's `logprobs` object."""
        self._tokens.extend(map(_read_token, (logprobs or {}).get("content") or ()))

    def finish(self) -> Completion:
        self._release(self._held)
        reason = (self.finish_reason or "").lower()
        if reason in _UNFINISHED:
            raise BackendError(f"{self._subject} gave up on the reply: {reason}")
        text = "".join(self._pieces)
        completion = Completion(
            text=text,
            truncated=reason in _OUT_OF_TOKENS and not self._was_cut,
            prompt_tokens=self.prompt_tokens or 0,
            completion_tokens=self._count_tokens(text),
        )
        return completion if self._was_cut else _with_tokens(completion, self._tokens)

    def _release(self, text: str) -> None:
        if text:
            self._pieces.append(text)
            if self._on_text:
                self._on_text(text)

    def _count_tokens(self, text: str) -> int:
        request, count = self._request, self.completion_tokens
        if count is None:
            estimate = math.ceil(len(text) / _CHARACTERS_PER_TOKEN)
            return len(self._tokens) or min(estimate, request.max_tokens)
        if count > request.max_tokens + 1:  # Some count an end-of-turn token past the budget.
            raise BackendError(
                f"{self._subject} ignored max_tokens: it wrote {count} tokens, "
                f"and the limit was {request.max_tokens}"
            )
        if count < min(request.min_tokens, request.max_tokens):
            raise BackendError(
                f"{self._subject} ignored min_tokens: it wrote {count} tokens, "
                f"and the minimum was {request.min_tokens}"
            )
        return count


def _read_token(entry: Mapping[str, Any]) -> _Token:
    data = bytes(entry["bytes"]) if entry.get("bytes") else entry["token"].encode()
    rivals = sorted(map(_logprob, entry.get("top_logprobs") or ()), reverse=True)
    top = rivals[:CONFIDENCE_TOP_TOKENS]
    known = len(top) == CONFIDENCE_TOP_TOKENS and top[-1] > UNKNOWN_LOGPROB
    return _Token(data, _logprob(entry), -statistics.fmean(top) if known else None)


def _logprob(entry: Mapping[str, Any]) -> float:
    return UNKNOWN_LOGPROB if entry["logprob"] is None else float(entry["logprob"])


def _with_tokens(completion: Completion, tokens: Sequence[_Token]) -> Completion:
    """Add the per-token figures, if they describe this reply: all of it and nothing else."""
    # A server may bill the end-of-turn token without listing it.
    if not tokens or completion.completion_tokens - len(tokens) not in (0, 1):
        return completion
    logprobs = tuple(token.logprob for token in tokens)
    confidences = tuple(token.confidence for token in tokens if token.confidence is not None)
    return dataclasses.replace(
        completion,
        completion_tokens=len(tokens),
        token_ends=_token_ends(completion.text, (token.data for token in tokens)),
        logprobs=logprobs if min(logprobs) > UNKNOWN_LOGPROB else None,
        token_confidences=confidences if len(confidences) == len(tokens) else None,
    )


def _token_ends(text: str, tokens: Iterable[bytes]) -> tuple[int, ...] | None:
    """Where each token ends in `text`, or None if the tokens do not spell it."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")  # A character can span tokens.
    ends, end = [], 0
    for token in tokens:
        piece = decoder.decode(token)
        if end == 0 and not text[:1].isspace():
            piece = piece.lstrip()
        # The last tokens run past the text: a stop string, the end of the turn.
        if piece.startswith(text[end : end + len(piece)]):
            end = min(len(text), end + len(piece))
        elif not (piece.startswith("<") and piece.endswith(">")):  # Special tokens write nothing.
            return None
        ends.append(end)
    return tuple(ends) if end == len(text) else None
