"""The record of each call, and the events that report a run while it goes. All plain data."""

from collections.abc import Sequence
from typing import Literal, TypedDict


class Call(TypedDict):
    """One request to a model and its reply."""

    node: str  # the strategy's own node
    path: str  # its place inside that node, such as "revised@2/solution"
    role: str | None
    system: str | None
    prompt: str
    images: list[str]  # digests
    text: str
    answer: str | None
    found_by: str | None
    second_round: bool
    truncated: bool
    temperature: float
    seed: int
    prompt_tokens: int
    completion_tokens: int
    seconds: float


class Usage(TypedDict):
    calls: int
    prompt_tokens: int
    completion_tokens: int
    seconds: float


class NodeEvent(TypedDict):
    event: Literal["node_start", "node_end", "node_skipped"]
    node: str


class CallStartEvent(TypedDict):
    event: Literal["call_start"]
    node: str
    path: str


class TokenEvent(TypedDict):
    event: Literal["token"]
    node: str
    path: str
    text: str


class CallEndEvent(TypedDict):
    event: Literal["call_end"]
    node: str
    path: str
    call: Call


Event = NodeEvent | CallStartEvent | TokenEvent | CallEndEvent


def total_usage(calls: Sequence[Call], seconds: float) -> Usage:
    return Usage(
        calls=len(calls),
        prompt_tokens=sum(call["prompt_tokens"] for call in calls),
        completion_tokens=sum(call["completion_tokens"] for call in calls),
        seconds=seconds,
    )
