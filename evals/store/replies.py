"""The replies that the models really gave, kept so that no call is made twice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from tts_graph.backends.base import BackendError, Completion, Request, Scores
from tts_graph.evals.store.database import Database, digest_of

Outcome = Completion | Scores

_ARRAYS = {"token_ends": "<i4", "logprobs": "<f8", "token_confidences": "<f8"}
_LENGTHS = ("max_tokens", "min_tokens")


@dataclass(frozen=True, slots=True)
class CallKey:
    """Calls with one `digest` differ at most in how long their replies may be."""

    digest: str
    max_tokens: int
    min_tokens: int
    request: dict[str, Any]

    @classmethod
    def of(
        cls, identity: Mapping[str, str], request: Request, options: Sequence[str] | None = None
    ) -> "CallKey":
        names = (part.name for part in fields(request) if part.name not in _LENGTHS)
        plain = {name: getattr(request, name) for name in names}
        plain["messages"] = [
            {"role": turn.role, "text": turn.text, "images": [one.digest for one in turn.images]}
            for turn in request.messages
        ]
        plain |= {"temperature": float(request.temperature), "top_p": float(request.top_p)}
        plain |= {"identity": dict(identity), "options": options}
        # Without the settings that are off, so that a new one leaves stored replies usable.
        plain = {name: value for name, value in plain.items() if value is not None}
        return cls(digest_of(plain), request.max_tokens, request.min_tokens, plain)


@dataclass(frozen=True, slots=True)
class StoredReply:
    max_tokens: int
    min_tokens: int
    outcome: Outcome


class Replies:
    def __init__(self, database: Database, evaluation: int) -> None:
        self._database = database
        self._evaluation = evaluation

    def find(self, digest: str) -> list[StoredReply]:
        """Oldest first. Failed calls are left out, so they are made again."""
        cursor = self._database.execute(
            "SELECT max_tokens, min_tokens, text, truncated, prompt_tokens, completion_tokens, "
            f"{', '.join(_ARRAYS)} FROM replies WHERE digest = ? AND error IS NULL ORDER BY rowid",
            digest,
        )
        return [StoredReply(most, least, _outcome(*cells)) for most, least, *cells in cursor]

    def save(self, key: CallKey, outcome: Outcome | BackendError) -> None:
        columns: dict[str, object] = {part.name: getattr(key, part.name) for part in fields(key)}
        columns["evaluation"] = self._evaluation
        if isinstance(outcome, BackendError):
            columns["error"] = str(outcome)
        else:
            for part in fields(outcome):
                value = getattr(outcome, part.name)
                packed = part.name in _ARRAYS and value is not None
                columns[part.name] = (
                    np.array(value, _ARRAYS[part.name]).tobytes() if packed else value
                )
        with self._database.transaction():
            self._database.insert("replies", columns, replace=True)


def _outcome(
    text: str | None, truncated: int, prompt_tokens: int, completion_tokens: int, *blobs: bytes
) -> Outcome:
    arrays: dict[str, Any] = {
        name: tuple(np.frombuffer(blob, kind).tolist())
        for (name, kind), blob in zip(_ARRAYS.items(), blobs, strict=True)
        if blob is not None
    }
    if text is None:
        return Scores(arrays["logprobs"], prompt_tokens, completion_tokens)
    return Completion(text, bool(truncated), prompt_tokens, completion_tokens, **arrays)
