"""What each primitive does. Its keys are declared in `dsl.keys`, under the same name."""

from collections.abc import Awaitable, Callable
from typing import Any

from tts_graph.dsl.keys import ValueKeys
from tts_graph.graph_runtime.context import Context
from tts_graph.graph_runtime.primitives.choose import choose
from tts_graph.graph_runtime.primitives.crop import crop
from tts_graph.graph_runtime.primitives.sample import sample
from tts_graph.graph_runtime.primitives.vote import vote

Primitive = Callable[[Any, Context], Awaitable[Any]]


async def value(keys: ValueKeys, context: Context) -> Any:
    return keys.of


PRIMITIVES: dict[str, Primitive] = {
    "sample": sample,
    "choose": choose,
    "vote": vote,
    "crop": crop,
    "value": value,
}
