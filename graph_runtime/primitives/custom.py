"""A user's Python function as a primitive. Its parameters are the node's keys."""

import asyncio
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import PIL.Image
from pydantic import PydanticUserError, create_model

from tts_graph.backends.images import Image, load_image
from tts_graph.dsl import keys as dsl_keys
from tts_graph.dsl.names import CONTROL_KEYS
from tts_graph.errors import TtsGraphError
from tts_graph.graph_runtime.context import Context
from tts_graph.graph_runtime.errors import NodeError
from tts_graph.graph_runtime.reply import Reply
from tts_graph.graph_runtime.sizes import images_in

# The language's own checks for these, whose messages are written for a file's author.
_KEY_TYPES: dict[Any, Any] = {
    str: dsl_keys.Text,
    Image: dsl_keys.Image,
    list[Image]: dsl_keys.Images,
    Reply: get_args(dsl_keys.Replies)[0],
}


@dataclass(frozen=True, slots=True)
class FunctionPrimitive:
    function: Callable[..., Any]

    async def __call__(self, keys: dsl_keys.Keys, context: Context) -> Any:
        arguments = dict(keys)
        if inspect.iscoroutinefunction(self.function):
            returned = await self.function(**arguments)
        else:
            returned = await asyncio.to_thread(self.function, **arguments)
        value = await asyncio.to_thread(_as_node_value, returned)
        # An image that is only handed back takes no more memory.
        given = {id(image) for image in images_in(arguments)}
        made = [image for image in images_in(value) if id(image) not in given]
        context.budget.spend_bytes(sum(len(image.data) for image in made), context.path)
        return context.counted(value)

    def keys(self, name: str) -> type[dsl_keys.Keys]:
        fields: dict[str, Any] = {}
        for key, parameter in inspect.signature(self.function, eval_str=True).parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TtsGraphError(f"primitive '{name}': '{parameter}' cannot be given by name")
            if key in ("type", *CONTROL_KEYS):
                raise TtsGraphError(f"primitive '{name}': '{key}' is already a key of every node")
            default = ... if parameter.default is parameter.empty else parameter.default
            hint = Any if parameter.annotation is parameter.empty else parameter.annotation
            fields[key] = (_key_type(hint), default)
        doc = inspect.getdoc(self.function) or name
        keys = create_model(name, __base__=dsl_keys.Keys, __doc__=doc, **fields)
        try:
            keys.model_rebuild()
        except PydanticUserError:
            raise TtsGraphError(
                f"primitive '{name}': a parameter's type must be plain data, "
                "tts_graph.Image or tts_graph.Reply"
            ) from None
        return keys


def _key_type(hint: Any) -> Any:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return Annotated[(_key_type(parts[0]), *parts[1:])]
    if hint in _KEY_TYPES:
        return _KEY_TYPES[hint]
    if origin in (list, dict, Union, UnionType):
        generic: Any = Union if origin is UnionType else origin
        return generic[tuple(map(_key_type, parts))]
    return hint


def _as_node_value(value: object) -> Any:
    """Only what templates can use and checkpointers can save."""
    if isinstance(value, PIL.Image.Image):
        return load_image(value)
    if isinstance(value, list | tuple):
        return [_as_node_value(item) for item in value]
    if isinstance(value, dict):
        return {_as_node_value(key): _as_node_value(item) for key, item in value.items()}
    if value is None or isinstance(value, str | int | float | Reply | Image):
        return value
    raise NodeError(
        f"its function returned {type(value).__name__}, which is not text, a number, a reply, "
        "an image, or a list or dict of these"
    )
