"""The graph's input, state and result. All are plain data, so any checkpointer can save them."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Annotated, Any, NotRequired, TypedDict

from langgraph.channels import LastValue

from tts_graph.backends.images import Image
from tts_graph.graph_runtime.answers import Kind
from tts_graph.graph_runtime.calls import Call, Usage, total_usage
from tts_graph.graph_runtime.reply import Reply

_CLASSES: dict[str, Any] = {"Reply": Reply, "Image": Image}


class _Removable(LastValue[Any]):
    """Writing None takes the key out of the state, and so out of the result."""

    def update(self, values: Sequence[Any]) -> bool:
        changed = super().update(values)
        if changed and self.value is None:
            self.value = LastValue(self.typ).value
        return changed


Messages = Annotated[list[Any], _Removable]


class Input(TypedDict, total=False):
    question: str
    messages: Messages  # instead of a question
    images: list[Any]  # paths, bytes, PIL images or data URLs; the state holds their bytes
    choices: list[str]
    kind: Kind
    params: dict[str, Any]


class Result(TypedDict):
    answer: str | None
    text: str
    found_by: str | None
    confidence: float | None
    agreement: float | None
    votes: dict[str, float] | None
    calls: list[Call]
    usage: Usage


class Output(Result):
    messages: NotRequired[Messages]  # for a conversation, the one new message


class Finished(TypedDict):
    value: Any  # as `encode` gives it
    calls: list[Call]


def _merge(old: dict[str, Finished], new: dict[str, Finished] | None) -> dict[str, Finished]:
    return {} if new is None else {**old, **new}


class State(Input, Result):
    finished: Annotated[dict[str, Finished], _merge]  # by node; None empties it


def encode(value: Any) -> Any:
    """A node's value as plain data."""
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    if isinstance(value, dict):
        return {"type": "dict", "items": [[encode(k), encode(v)] for k, v in value.items()]}
    if isinstance(value, Reply | Image):
        parts = {part.name: getattr(value, part.name) for part in fields(value)}
        return {"type": type(value).__name__, **parts}
    if isinstance(value, int) and value.bit_length() > 63:  # more than a checkpoint can hold
        return {"type": "int", "digits": str(value)}
    return value


def decode(data: Any) -> Any:
    if isinstance(data, list):
        return [decode(item) for item in data]
    if not isinstance(data, dict):
        return data
    if data["type"] == "dict":
        return {decode(key): decode(value) for key, value in data["items"]}
    if data["type"] == "int":
        return int(data["digits"])
    return _CLASSES[data["type"]](**{key: part for key, part in data.items() if key != "type"})


def make_result(output: Any, calls: Sequence[Call], seconds: float) -> Result:
    """A reply gives every field, a text or number is its own answer, and a list has only text."""
    reply = output if isinstance(output, Reply) else None
    figures = reply.figures if reply else {}
    own_answer = str(output) if isinstance(output, str | int | float) else None
    return Result(
        answer=reply.answer if reply else own_answer,
        text=_text_of(output),
        found_by=reply.found_by if reply else None,
        confidence=0.0 if output is None else figures.get("confidence"),
        agreement=figures.get("agreement"),
        votes=figures.get("votes"),
        calls=list(calls),
        usage=total_usage(calls, seconds),
    )


def _text_of(output: Any) -> str:
    if isinstance(output, list):
        return "\n\n".join(_text_of(item) for item in output if item is not None)
    if isinstance(output, dict):
        return "\n\n".join(f"{key}: {_text_of(item)}" for key, item in output.items())
    return "" if output is None else str(output)
