"""The strategies that a server was started with, and what a request may ask of one."""

import time
from collections.abc import Iterable
from typing import Any

from tts_graph.chat import ChatStrategy
from tts_graph.dsl.mistakes import suggest
from tts_graph.graph_runtime.graph import StrategyGraph
from tts_graph.graph_runtime.primitives.sample import DEFAULT_MAX_TOKENS
from tts_graph.server.errors import ApiError
from tts_graph.server.protocol import ChatRequest

_PASSED_ON = {"params", "choices", "kind", "seed", "temperature", "top_p", "stop"}


class ServedStrategy:
    def __init__(self, graph: StrategyGraph) -> None:
        self.chat = ChatStrategy(graph)
        self.name = graph.strategy.name
        self._program = graph.program
        self._created = int(time.time())
        params = graph.strategy.params.values()
        self._templates = {param.name for param in params if param.type == "template"}

    def options(self, request: ChatRequest) -> dict[str, Any]:
        """The chat model's options for a request, which can lower the budget but not raise it."""
        if refused := self._templates & request.params.keys():
            message = f"the param '{min(refused)}' is a template, which a request may not set"
            raise ApiError(400, "unsupported_parameter", message, param=f"params.{min(refused)}")
        options = request.model_dump(include=_PASSED_ON, exclude_unset=True)
        if asked := [n for n in (request.max_tokens, request.max_completion_tokens) if n]:
            cap = self._program.setup.max_tokens or DEFAULT_MAX_TOKENS
            options["max_tokens"] = min(cap, *asked)
        return options

    def card(self) -> dict[str, Any]:
        """Its entry in /v1/models."""
        params = self._program.params
        return {
            "id": self.name,
            "object": "model",
            "created": self._created,
            "owned_by": "tts-graph",
            "description": self._program.plan.strategy.description.strip(),
            "params": {name: params[name] for name in params if name not in self._templates},
        }


class Strategies:
    """A request's `model` is only ever a key of this table, never a path."""

    def __init__(self, graphs: Iterable[StrategyGraph]) -> None:
        self._by_key = {_key(graph.strategy.name): ServedStrategy(graph) for graph in graphs}

    def find(self, name: str) -> ServedStrategy:
        if served := self._by_key.get(_key(name)):
            return served
        hint = suggest(name, (served.name for served in self._by_key.values()))
        message = f"this server has no strategy {name!r:.80}{hint}"
        raise ApiError(404, "model_not_found", message, param="model")

    def cards(self) -> list[dict[str, Any]]:
        return [served.card() for served in self._by_key.values()]


def _key(name: str) -> str:
    return name.replace("-", "_")
