"""A strategy with each node's site worked out, once, for all runs."""

from dataclasses import dataclass

from tts_graph.dsl.strategy import Node, Strategy
from tts_graph.graph_runtime.seeds import Site


@dataclass(frozen=True, slots=True)
class Step:
    node: Node
    site: Site
    nested: "Plan | None"


@dataclass(frozen=True, slots=True)
class Plan:
    strategy: Strategy
    steps: tuple[Step, ...]  # each after those it needs

    def is_output(self, step: Step) -> bool:
        return self.strategy.output.bare_name == step.node.name


def make_plan(strategy: Strategy, site: Site = (), *, inherits_temperature: bool = False) -> Plan:
    # Nodes that may draw rank first, so that a greedy node before the chains does not change them.
    ranked = sorted(strategy.nodes, key=lambda node: not _may_draw(node, inherits_temperature))
    sites = {node.name: (*site, rank) for rank, node in enumerate(ranked)}
    steps = []
    for node in strategy.nodes:
        nested = None
        if node.strategy:
            inherits = _has_temperature(node, inherits_temperature)
            nested = make_plan(node.strategy, sites[node.name], inherits_temperature=inherits)
        steps.append(Step(node, sites[node.name], nested))
    return Plan(strategy, tuple(steps))


def _may_draw(node: Node, inherits_temperature: bool) -> bool:
    has_temperature = _has_temperature(node, inherits_temperature)
    if node.strategy:
        return any(_may_draw(inner, has_temperature) for inner in node.strategy.nodes)
    return node.type == "sample" and has_temperature


def _has_temperature(node: Node, inherits_temperature: bool) -> bool:
    return inherits_temperature or "temperature" in (*node.keys, *node.sample_defaults)
