"""Which keys of a caller's input, or of a parent graph's state, a strategy reads."""

from collections.abc import Mapping
from typing import Any

from tts_graph.dsl.mistakes import suggest
from tts_graph.graph_runtime.conversation import without_last_replies
from tts_graph.graph_runtime.state import Input
from tts_graph.graph_runtime.task import TaskError

INPUT_KEYS = tuple(Input.__annotations__)


def check_input_keys(given: object, *, is_parent_state: bool) -> Mapping[str, Any]:
    """Refuse what LangGraph would drop in silence, leaving the model to answer blind."""
    if is_parent_state and not isinstance(given, Mapping):  # a pydantic model or a dataclass
        given = {key: getattr(given, key) for key in (*INPUT_KEYS, "image") if hasattr(given, key)}
    if not isinstance(given, Mapping):
        raise TaskError(f"the input must be a dict with a 'question', not {type(given).__name__}")
    unknown = [key for key in given if key not in INPUT_KEYS]
    if is_parent_state:  # which has keys of its own
        unknown = [key for key in unknown if key == "image" and "images" not in given]
    if unknown:
        raise TaskError(f"unknown input key '{unknown[0]}'{suggest(unknown[0], INPUT_KEYS)}")
    if given.get("messages") is None:
        return given
    if is_parent_state:
        messages = None if given.get("question") else without_last_replies(given["messages"])
        return {**given, "messages": messages}
    if given.get("question") is not None:
        raise TaskError("give a 'question' or 'messages', not both")
    return given
