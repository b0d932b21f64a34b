"""Reads a conversation, in LangChain's or OpenAI's form, as a task."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)

from tts_graph.backends.base import Message
from tts_graph.backends.images import Image, ImageError, load_data_url
from tts_graph.graph_runtime.task import Conversation, Task, TaskError, read_images, read_task

WORDLESS_QUESTION = "Describe what you see."

_TEXT_BLOCKS = ("text", "input_text", "output_text")
_IMAGE_BLOCKS = ("image", "image_url", "input_image")
# What another model wrote in its turn, but did not say to the user.
_UNSPOKEN_BLOCKS = ("reasoning", "thinking", "redacted_thinking")


def as_messages(given: Any) -> list[BaseMessage]:
    """Messages, dicts or (role, text) pairs. One of them alone is a conversation too."""
    try:
        return convert_to_messages(given if isinstance(given, list) else [given])
    except (ValueError, TypeError, LookupError, AttributeError, NotImplementedError) as error:
        reason = str(error).partition("\n")[0]
        raise TaskError(f"'messages' must be a list of chat messages: {reason:.200}") from None


def without_last_replies(given: Any) -> list[BaseMessage]:
    """In a parent graph, other nodes may already have replied to the user's last message."""
    messages = as_messages(given)
    while messages and isinstance(messages[-1], AIMessage):
        messages.pop()
    return messages


def read_conversation(
    messages: Sequence[BaseMessage],
    images: object = None,
    choices: object = None,
    kind: object = None,
) -> Task:
    """The user's last turn is the question. `images` are shown with it."""
    turns = [
        _read_turn(message, f"messages[{index}]")
        for index, message in enumerate(messages)
        if not _calls_tools(message)
    ]
    # Chat templates want one system turn, first, and then turns that alternate.
    turns = _merged(sorted(turns, key=lambda turn: turn.role != "system"))
    if not turns or turns[-1].role != "user":
        raise TaskError("'messages' must end with a message from the user")
    *earlier, last = turns
    shown = (*last.images, *read_images(images))
    if not (last.text.strip() or shown):
        raise TaskError("the user's last message is empty")
    carried = () if shown else next((turn.images for turn in earlier[::-1] if turn.images), ())
    question = last.text if last.text.strip() else WORDLESS_QUESTION
    task = read_task(question, shown or carried, choices, kind)
    spoken = tuple(turn for turn in earlier if turn.text or turn.images)
    is_free = kind is None and not task.choices
    return replace(task, conversation=Conversation(spoken, carried), is_free=is_free)


def images_by_message(messages: Sequence[BaseMessage]) -> list[list[Image]]:
    """The images of each message that has any. Whatever else they hold is passed over."""
    groups = (
        [_read_image(block, f"messages[{index}]") for block in _blocks(message) if _is_image(block)]
        for index, message in enumerate(messages)
    )
    return [group for group in groups if group]


def _calls_tools(message: BaseMessage) -> bool:
    return isinstance(message, AIMessage) and bool(message.tool_calls)


def _read_turn(message: BaseMessage, place: str) -> Message:
    texts, images = [], []
    for block in _blocks(message):
        if block.get("type") in _TEXT_BLOCKS and isinstance(block.get("text"), str):
            texts.append(block["text"])
        elif _is_image(block):
            images.append(_read_image(block, place))
        elif block.get("type") not in _UNSPOKEN_BLOCKS:
            raise TaskError(
                f"{place}: cannot read a block of type {block.get('type')!r:.40}; "
                "a strategy reads only text and images"
            )
    text = "\n".join(texts)
    if isinstance(message, HumanMessage):
        return Message("user", text, tuple(images))
    if isinstance(message, ToolMessage):
        return Message("user", f"Result of {message.name or 'a tool'}: {text}", tuple(images))
    if images:
        raise TaskError(f"{place}: only a message from the user or a tool may hold images")
    if isinstance(message, SystemMessage | AIMessage):
        return Message("system" if isinstance(message, SystemMessage) else "assistant", text)
    raise TaskError(f"{place}: a message must be from the system, user, assistant or a tool")


def _blocks(message: BaseMessage) -> list[Mapping[str, Any]]:
    parts = [message.content] if isinstance(message.content, str) else message.content
    return [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]


def _is_image(block: Mapping[str, Any]) -> bool:
    return block.get("type") in _IMAGE_BLOCKS


def _read_image(block: Mapping[str, Any], place: str) -> Image:
    """Only from bytes in the block itself: a message may be a stranger's."""
    inner = block.get("image_url") or block.get("source")
    source = inner if isinstance(inner, Mapping) else {"url": inner, **block}
    payload = source.get("base64") or source.get("data")
    url = f"data:;base64,{payload}" if isinstance(payload, str) else source.get("url")
    if not (isinstance(url, str) and url.startswith("data:")):
        raise ImageError(
            f"{place}: an image must be base64 or a data URL (data:image/png;base64,...). "
            "A message cannot name a file or a web address"
        )
    try:
        return load_data_url(url)
    except ImageError as error:
        raise ImageError(f"{place}: {error}") from None


def _merged(turns: Iterable[Message]) -> list[Message]:
    merged = []
    for role, group in groupby(turns, key=lambda turn: turn.role):
        parts = list(group)
        text = "\n\n".join(part.text for part in parts if part.text)
        merged.append(Message(role, text, tuple(image for part in parts for image in part.images)))
    return merged
