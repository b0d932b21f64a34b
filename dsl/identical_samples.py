"""Finds the nodes that ask one thing several times at temperature 0, with the default params."""

import re
from collections.abc import Iterable, Iterator

from tts_graph.dsl.catalog import is_path
from tts_graph.dsl.foresight import UNKNOWN, Foresight
from tts_graph.dsl.mistakes import Mistake
from tts_graph.dsl.strategy import Node, Scope, Strategy, Value

_DRAW = re.compile(r"\|\s*draw\b|['\"]draw['\"]")


def find_identical_samples(strategy: Strategy) -> Iterator[Mistake]:
    return _Finder().find(strategy, _default_scope(strategy), 0)


class _Finder:
    """`inherited` is the temperature that the nodes around a node have set."""

    def __init__(self) -> None:
        self._foresight = Foresight()

    def find(self, strategy: Strategy, scope: Scope, inherited: object) -> Iterator[Mistake]:
        for node in strategy.nodes:
            key = self._repeating_key(strategy, node, scope)
            if key and self._sample_temperatures(node, scope, inherited) == {0}:
                message = (
                    f"the node '{node.name}' draws several samples at temperature 0, so they are "
                    "all the same; set 'temperature', such as 0.8"
                )
                yield Mistake(node.values[key].location, message)
            if node.strategy and is_path(node.type):
                inner = self._nested_scope(node, node.strategy, scope)
                yield from self.find(
                    node.strategy, inner, self._temperature(node, scope, inherited)
                )

    def _repeating_key(self, strategy: Strategy, node: Node, scope: Scope) -> str | None:
        """The key that makes a node ask the very same thing more than once."""
        if node.type == "sample" and self._is_several(node.keys.get("n"), scope):
            return "n"
        if not (node.for_each or node.repeat) or _draws(strategy, node):
            return None
        own = [value for key, value in node.values.items() if key not in node.controls]
        varies = strategy.names_in(own) & {"item", "index"}
        if not varies and self._is_several(node.for_each, scope):
            return "for_each"
        varies = strategy.names_in(filter(None, [*own, node.for_each])) & {"previous", "history"}
        return "repeat" if not varies and self._is_several(node.repeat, scope) else None

    def _is_several(self, value: Value | None, scope: Scope) -> bool:
        count = value and self._foresee(value, scope)
        count = len(count) if isinstance(count, list) else count
        return count is UNKNOWN or (isinstance(count, int) and count > 1)

    def _sample_temperatures(self, node: Node, scope: Scope, inherited: object) -> set[object]:
        temperature = self._temperature(node, scope, inherited)
        if node.strategy is None:
            return {temperature} if node.type == "sample" else set()
        inner = self._nested_scope(node, node.strategy, scope)
        parts = (
            self._sample_temperatures(part, inner, temperature) for part in node.strategy.nodes
        )
        return set().union(*parts)

    def _temperature(self, node: Node, scope: Scope, inherited: object) -> object:
        given = node.keys.get("temperature") or node.sample_defaults.get("temperature")
        temperature = inherited if given is None else self._foresee(given, scope)
        return temperature if isinstance(temperature, int | float) else UNKNOWN

    def _nested_scope(self, node: Node, nested: Strategy, scope: Scope) -> Scope:
        given = {
            name: UNKNOWN if nested.params[name].type == "template" else self._foresee(value, scope)
            for name, value in node.params.items()
        }
        return _default_scope(nested) | given

    def _foresee(self, value: Value, scope: Scope) -> object:
        return self._foresight.values(value, scope)[0]


def _default_scope(strategy: Strategy) -> dict[str, object]:
    return {name: param.default for name, param in strategy.params.items() if not param.required}


def _draws(strategy: Strategy, node: Node) -> bool:
    """Whether `draw` may give the node another prompt each time."""
    defaults = (param.default for param in strategy.params.values())
    if _mentions_draw([*node.values.values(), *defaults]):
        return True
    nested = node.strategy
    return nested is not None and any(_draws(nested, part) for part in nested.nodes)


def _mentions_draw(values: Iterable[object]) -> bool:
    templates = (part for value in values if isinstance(value, Value) for part in value.templates)
    return any(_DRAW.search(template.text) for template in templates)
