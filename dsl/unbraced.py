"""Finds a name written without its {{ }}, as in `output: winner`, where text would pass unseen."""

from collections.abc import Iterator

from tts_graph.dsl.names import REPLY_FIELDS
from tts_graph.dsl.strategy import Node, Strategy
from tts_graph.dsl.values import Value


def find_unbraced_names(strategy: Strategy) -> Iterator[tuple[Value, str]]:
    nodes = {node.name for node in strategy.nodes}
    yield from _if_named(strategy.output, nodes)
    for node in strategy.nodes:
        known = nodes - {node.name} | {"question"}
        known |= {"previous"} if node.repeat else set()
        known |= {"item"} if node.for_each else set()
        for key, value in node.values.items():
            if _takes_a_reply(node, key):
                yield from _if_named(value, known)


def _takes_a_reply(node: Node, key: str) -> bool:
    if node.strategy and key in node.params:
        return node.strategy.params[key].type == "any"
    return key == "start" or (node.type, key) == ("value", "of")


def _if_named(value: Value, known: set[str]) -> Iterator[tuple[Value, str]]:
    if isinstance(value.data, str):
        name, dot, field = value.data.partition(".")
        if name in known and (not dot or field in REPLY_FIELDS):
            yield value, value.data
