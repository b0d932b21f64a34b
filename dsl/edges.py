"""Checks the names that templates mention, and infers the edges from them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

from tts_graph.dsl.limits import MAX_MISTAKES
from tts_graph.dsl.mentions import ITEM, Mention
from tts_graph.dsl.mistakes import Mistake, suggest
from tts_graph.dsl.shapes import (
    TASK_SHAPES,
    Shape,
    find_wrong_field,
    node_shape,
    round_shape,
    value_shape,
)
from tts_graph.dsl.strategy import Node, Strategy
from tts_graph.dsl.template import Template
from tts_graph.dsl.values import Value

_LOOP_HINTS = {
    "item": "in a node with 'for_each', outside its loop keys",
    "index": "in a node with 'for_each', outside its loop keys",
    "previous": "inside the rounds of a node with 'repeat'",
    "history": "inside the rounds of a node with 'repeat'",
    "current": "in 'until'",
}


def link(strategy: Strategy, given: Mapping[str, Value], mistakes: list[Mistake]) -> Strategy:
    """The strategy with its nodes' needs and order, for these values of its template params."""
    return _Linker(strategy, given, mistakes, set()).link()


def check_given_templates(strategy: Strategy, bound: Mapping[str, Any]) -> list[Mistake]:
    """The mistakes in template params that are given once the graph is fixed."""
    given = {
        name: value
        for name, value in bound.items()
        if isinstance(value, Value) and value is not strategy.params[name].default
    }
    mistakes: list[Mistake] = []
    if given:
        linked = link(strategy, given, mistakes)
        location = next(iter(given.values())).location
        mistakes += [Mistake(location, message) for message in _new_edges(strategy, linked)]
    return mistakes


def _new_edges(fixed: Strategy, linked: Strategy) -> Iterator[str]:
    before = {node.name: node for node in fixed.nodes}
    for node in linked.nodes:
        for need in set(node.needs) - set(before[node.name].needs):
            yield f"cannot mention '{need}', as '{node.name}' does not wait for it in {fixed.name}"
        if node.strategy and (nested := before[node.name].strategy):
            yield from _new_edges(nested, node.strategy)


class _Linker:
    def __init__(
        self,
        strategy: Strategy,
        given: Mapping[str, Value],
        mistakes: list[Mistake],
        checked: set[object],
    ) -> None:
        self.strategy = strategy
        self.given = given
        self.mistakes = mistakes
        self.checked = checked  # shared with nested strategies, which may be used many times
        defaults = {name: param.default for name, param in strategy.params.items()}
        self.templates = {
            name: value for name, value in {**defaults, **given}.items() if isinstance(value, Value)
        }
        self.nodes = {node.name: node for node in strategy.nodes}
        self.shapes: dict[str, Shape] = {
            **TASK_SHAPES,
            **dict.fromkeys(strategy.params, ()),
            **{node.name: node_shape(node) for node in strategy.nodes},
        }

    def link(self) -> Strategy:
        self._check(self.strategy.output, {})
        nodes = {name: self._link_node(node) for name, node in self.nodes.items()}
        return replace(self.strategy, nodes=self._in_order(nodes))

    def _link_node(self, node: Node) -> Node:
        names: set[str] = set()
        passed_on: dict[str, Value] = {}
        for key, value in node.values.items():
            if not node.passes_template(key):
                names |= self._check(value, self._loop_shapes(node, key))
            elif not value.forwards:
                passed_on[key] = value
            elif value.bare_name in self.templates:
                passed_on[key] = self.templates[value.bare_name]
        if node.strategy and passed_on:
            nested = _Linker(node.strategy, passed_on, self.mistakes, self.checked)
            node = replace(node, strategy=nested.link())
        return replace(node, needs=tuple(sorted(names & self.nodes.keys())))

    def _loop_shapes(self, node: Node, key: str) -> dict[str, Shape]:
        """The loop names that one key of a node sees."""
        shapes: dict[str, Shape] = {}
        if key in ("when", "repeat", "start", "keep"):
            return shapes
        if node.repeat or key == "until":
            own = round_shape(node)
            is_uniform = node.start is None or value_shape(node.start, self.shapes) == own
            shapes |= {"previous": own if is_uniform else (), "history": (ITEM, *own)}
            if key == "until":
                return shapes | {"current": own}
        if node.for_each and key != "for_each":
            shapes |= {"item": value_shape(node.for_each, self.shapes)[1:], "index": ()}
        return shapes

    def _check(self, value: Value, loop: Mapping[str, Shape]) -> set[str]:
        """Check a value's mentions. Gives the names it reads, through template params too."""
        names = set(value.names)
        self._check_mentions(value, loop)
        for name in value.names & self.templates.keys():
            self._check_template_param(name, loop)
            names |= self.templates[name].names
        return names

    def _check_template_param(self, name: str, loop: Mapping[str, Shape]) -> None:
        value = self.templates[name]
        context = f" ('{name}' is rendered in {self.strategy.name})" if name in self.given else ""
        self._check_mentions(value, loop, context)
        for other in value.names & self.templates.keys():
            message = f"a template param cannot mention the template param '{other}'{context}"
            self.mistakes.append(Mistake(value.location, message))

    def _check_mentions(self, value: Value, loop: Mapping[str, Shape], context: str = "") -> None:
        use = (id(value), self.strategy.path, tuple(loop.items()))
        if use in self.checked:
            return
        self.checked.add(use)
        for template in value.templates:
            for mention in template.mentions:
                if len(self.mistakes) < MAX_MISTAKES:
                    self._check_mention(template, mention, loop, context)

    def _check_mention(
        self, template: Template, mention: Mention, loop: Mapping[str, Shape], context: str
    ) -> None:
        name = mention.name
        shape = loop.get(name, self.shapes.get(name))
        if shape is not None:
            wrong = find_wrong_field(shape, mention.steps)
        elif mention.steps:
            wrong = None  # the bare name is a mention too
        elif name in _LOOP_HINTS:
            wrong = name, f"'{name}' is only known {_LOOP_HINTS[name]}{context}"
        else:
            wrong = name, f"unknown name '{name}'{context}{suggest(name, [*self.shapes, *loop])}"
        if wrong:
            self.mistakes.append(Mistake(template.source.locate(mention.line, wrong[0]), wrong[1]))

    def _in_order(self, nodes: dict[str, Node]) -> tuple[Node, ...]:
        needs = {name: set(nodes[name].needs) for name in sorted(nodes)}
        while True:
            sorter = TopologicalSorter({name: sorted(needed) for name, needed in needs.items()})
            try:
                sorter.prepare()
                break
            except CycleError as error:
                cycle = error.args[1][::-1]
                self._report_cycle(cycle)
                needs[cycle[0]].clear()  # to find any other cycle
        order: list[str] = []
        while ready := sorted(sorter.get_ready()):
            order += ready
            sorter.done(*ready)
        return tuple(nodes[name] for name in order)

    def _report_cycle(self, cycle: list[str]) -> None:
        hint = "; for a loop, use 'repeat' and 'previous'" if len(cycle) == 2 else ""
        message = f"a cycle of nodes: {' -> '.join(cycle)}{hint}"
        self.mistakes.append(Mistake(self.nodes[cycle[0]].location, message))
