"""`tts_graph.register_primitive` and `tts_graph.register_filter`."""

from collections.abc import Callable
from typing import Any

from tts_graph.dsl import keys, sandbox
from tts_graph.dsl.catalog import bundled_strategies
from tts_graph.errors import TtsGraphError
from tts_graph.graph_runtime.primitives import PRIMITIVES
from tts_graph.graph_runtime.primitives.custom import FunctionPrimitive

_own_filters: set[str] = set()


def register_primitive(name: str, function: Callable[..., Any]) -> None:
    """Let strategy files use `type: NAME`. Registering a name again replaces your function.

    The function's parameters are the node's keys, checked against their annotations, and what it
    returns is the node's value. It may be async; otherwise it runs in a thread.
    """
    is_own = isinstance(PRIMITIVES.get(name), FunctionPrimitive)
    is_taken = name in PRIMITIVES or name in bundled_strategies()
    _check("primitive", name, function, is_taken=is_taken and not is_own)
    primitive = FunctionPrimitive(function)
    keys.PRIMITIVES[name] = primitive.keys(name)
    PRIMITIVES[name] = primitive


def register_filter(name: str, function: Callable[..., Any]) -> None:
    """Let templates use `value | NAME(...)`. Registering a name again replaces your function."""
    filters = sandbox.SANDBOX.filters
    _check("filter", name, function, is_taken=name in filters and name not in _own_filters)
    sandbox.register_filter(name, function)
    _own_filters.add(name)


def _check(what: str, name: object, function: object, *, is_taken: bool) -> None:
    if not (isinstance(name, str) and name.isidentifier()):
        raise TtsGraphError(f"a {what}'s name must be an identifier, not {name!r}")
    if is_taken:
        raise TtsGraphError(f"'{name}' is built in; give your {what} another name")
    if not callable(function):
        raise TtsGraphError(f"{what} '{name}' needs a function, not {type(function).__name__}")
