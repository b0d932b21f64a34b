"""`tts_graph.load`."""

import os
from collections.abc import Mapping
from typing import Any

from langgraph.types import Checkpointer

from tts_graph.dsl.loader import load_strategy
from tts_graph.errors import TtsGraphError
from tts_graph.graph_runtime.graph import StrategyGraph, compile_strategy
from tts_graph.graph_runtime.limits import Limits, read_limits
from tts_graph.graph_runtime.setup import Setup
from tts_graph.models import Model, ModelLoader
from tts_graph.roles import used_roles


def load(
    strategy: str | os.PathLike[str],
    /,
    model: Model = None,
    *,
    roles: Mapping[str, Model] | None = None,
    limits: Limits | None = None,
    seed: int = 0,
    max_tokens: int | None = None,
    prefill: str | None = None,
    checkpointer: Checkpointer = None,
    params: Mapping[str, Any] | None = None,
    **more_params: Any,
) -> StrategyGraph:
    """Compile a bundled strategy, or a YAML file, to a LangGraph graph.

    Args:
        strategy: A bundled strategy's name, or a path.
        model: A hub id or folder, a backend such as `LocalModel` or `RemoteModel`, or a LangChain
            chat model. By default, the default model for this machine.
        roles: The models for nodes that say `model: ROLE`. Unbound roles use `model`.
        limits: The most calls, tokens and seconds that one question may use.
        seed: Fixes every random draw.
        max_tokens: Replaces the default budget of a call, and caps every node.
        prefill: Starts the model's turn in every sample that expects <answer> tags.
        checkpointer: Saves the state after each step, as in any LangGraph graph.
        params: The strategy's params, for those whose names clash with these arguments.
        **more_params: The strategy's other params.
    """
    if not isinstance(strategy, str | os.PathLike):
        raise TtsGraphError(f"the strategy must be a name or a path, not {strategy!r:.60}")
    if twice := sorted(more_params.keys() & (params or {}).keys()):
        raise TtsGraphError(f"the param '{twice[0]}' is given twice: by itself, and in params")
    checked = load_strategy(strategy)
    bound = checked.bind({**(params or {}), **more_params})
    _check_options(seed, max_tokens, prefill)
    limits = read_limits(limits)
    roles = used_roles(roles or {}, [checked])
    loader = ModelLoader()
    main = loader.backend(model)
    bound_roles = {role: loader.backend(other) for role, other in roles.items()}
    setup = Setup(main, bound_roles, limits, seed, max_tokens, prefill)
    return compile_strategy(checked, setup, bound, checkpointer=checkpointer)


def _check_options(seed: object, max_tokens: object, prefill: object) -> None:
    if not isinstance(seed, int):
        raise TtsGraphError(f"seed must be a whole number, not {seed!r}")
    if max_tokens is not None and not (isinstance(max_tokens, int) and max_tokens > 0):
        raise TtsGraphError(f"max_tokens must be a whole number above 0, not {max_tokens!r}")
    if not isinstance(prefill, str | None):
        raise TtsGraphError(f"prefill must be text, not {prefill!r}")
