"""A checked strategy: what `loader.load_strategy` gives, and the runtime runs.

A *scope* maps names to values: the task's names, `Strategy.bind`'s result, finished nodes (none
when skipped), and the loop names in force. A *seed* is an integer that only `draw` uses; give
another for each node, item and round. Every method here raises StrategyError, with the location.

Loop names: `when`, `repeat`, `start` and `keep` see none. `for_each` sees `previous` and `history`
(`repeat` is the outer loop), the node's other keys also `item` and `index`, and `until` sees
`previous`, `history` and `current`.

A `type: template` param stays an unrendered `Value` in the scope, and is rendered by whichever
value mentions it, in that value's scope. So it sees the names of the strategy that declares it, not
those of the caller, and the runtime never treats it specially. Given exactly "{{ p }}", where `p`
is the caller's own template param, a template param receives `p` unrendered. The loader gives each
node its own copy of a nested strategy, whose `needs` count the nodes that its templates mention.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tts_graph.dsl.keys import (
    PRIMITIVES,
    Controls,
    Keys,
    SampleDefaults,
    TaskOverrides,
    check_key,
    explain,
)
from tts_graph.dsl.mistakes import Location, Mistake, StrategyError, suggest
from tts_graph.dsl.names import CONTROL_KEYS
from tts_graph.dsl.params import Param
from tts_graph.dsl.values import Scope, Value

__all__ = ["Node", "Param", "Scope", "Strategy", "Value"]


@dataclass(frozen=True)
class Node:
    """One node. A primitive has `keys`; a nested strategy has the four fields after them."""

    name: str
    type: str  # a key of `keys.PRIMITIVES`, or the nested strategy as the file names it
    location: Location
    needs: tuple[str, ...] = ()  # the nodes that its templates mention, sorted
    keys: Mapping[str, Value] = field(default_factory=dict)
    strategy: "Strategy | None" = None
    params: Mapping[str, Value] = field(default_factory=dict)
    task_overrides: Mapping[str, Value] = field(default_factory=dict)
    sample_defaults: Mapping[str, Value] = field(default_factory=dict)
    when: Value | None = None
    for_each: Value | None = None
    repeat: Value | None = None
    start: Value | None = None
    until: Value | None = None
    keep: Value | None = None

    @property
    def controls(self) -> dict[str, Value]:
        return {key: value for key in CONTROL_KEYS if (value := getattr(self, key)) is not None}

    @property
    def values(self) -> dict[str, Value]:
        """Every key that the file gave, but `type`."""
        nested = {**self.params, **self.task_overrides, **self.sample_defaults}
        return {**self.keys, **nested, **self.controls}

    def passes_template(self, key: str) -> bool:
        """Whether this key is a template param, which the nested strategy renders."""
        param = self.strategy.params[key] if self.strategy and key in self.params else None
        return param is not None and param.type == "template"

    def render_control(self, key: str, scope: Scope, seed: int) -> Any:
        """One checked field of `keys.Controls`, or its default when the node does not have it."""
        value = getattr(self, key)
        if value is None:
            return Controls.model_fields[key].default
        return _render_key(Controls, key, value, scope, seed)

    def render_keys(self, scope: Scope, seed: int) -> Keys:
        """A primitive's checked keys: an instance of `keys.PRIMITIVES[self.type]`."""
        rendered = {key: value.render(scope, seed) for key, value in self.keys.items()}
        try:
            return PRIMITIVES[self.type].model_validate(rendered)
        except ValidationError as error:
            problem = error.errors()[0]
            key = str(problem["loc"][0]) if problem["loc"] else self.name
            location = self.keys[key].location if key in self.keys else self.location
            raise StrategyError(Mistake(location, explain(key, problem))) from None

    def render_params(self, scope: Scope, seed: int) -> dict[str, Any]:
        """All of the nested strategy's params, checked and with defaults, ready for its scope."""
        assert self.strategy is not None
        bound = {name: param.default for name, param in self.strategy.params.items()}
        for name, value in self.params.items():
            param = self.strategy.params[name]
            if param.type == "template":
                bound[name] = value.forwarded(scope) or param.default
            else:
                bound[name] = param.check(value.render(scope, seed), value.location)
        return bound

    def render_task_overrides(self, scope: Scope, seed: int) -> dict[str, Any]:
        """The checked fields of `keys.TaskOverrides` that this node sets."""
        return _render_each(TaskOverrides, self.task_overrides, scope, seed)

    def render_sample_defaults(self, scope: Scope, seed: int) -> dict[str, Any]:
        """The checked fields of `keys.SampleDefaults` that this node sets."""
        return _render_each(SampleDefaults, self.sample_defaults, scope, seed)


@dataclass(frozen=True)
class Strategy:
    name: str
    path: Path
    description: str
    params: Mapping[str, Param]
    nodes: tuple[Node, ...]  # each after its needs, and otherwise by name
    output: Value

    @cached_property
    def digest(self) -> str:
        """A hash of its meaning, nested strategies included. Comments, help and order are not."""
        params = {name: param.meaning for name, param in self.params.items()}
        nodes = {
            node.name: [
                node.strategy.digest if node.strategy else node.type,
                {key: value.meaning for key, value in node.values.items()},
            ]
            for node in self.nodes
        }
        meaning = json.dumps([params, nodes, self.output.meaning], sort_keys=True)
        return hashlib.sha256(meaning.encode()).hexdigest()

    @cached_property
    def node_count(self) -> int:
        """Its nodes, and those of each nested strategy at each use."""
        return sum(1 + (node.strategy.node_count if node.strategy else 0) for node in self.nodes)

    def names_in(self, values: Iterable[Value]) -> set[str]:
        """The names that these values read, directly or through its template params' defaults."""
        names = {name for value in values for name in value.names}
        defaults = [self.params[name].default for name in names & self.params.keys()]
        return names.union(*(default.names for default in defaults if isinstance(default, Value)))

    def bind(
        self, given: Mapping[str, Any], *, from_text: bool = False, partly: bool = False
    ) -> dict[str, Any]:
        """All params, checked and with defaults. `from_text` reads command-line strings.

        `partly` leaves out required params that are not given, instead of reporting them.
        Binding its own result changes nothing. A template param is given as a string; as the graph
        is fixed by now, it may mention no node that its users do not already wait for.
        """
        from tts_graph.dsl.edges import check_given_templates  # which imports this module

        here = Location(self.name)
        mistakes = [
            Mistake(here, f"unknown param '{name}'{suggest(name, self.params)}")
            for name in given
            if name not in self.params
        ]
        bound = {}
        for name, param in self.params.items():
            try:
                if name in given:
                    value = param.parse(given[name]) if from_text else given[name]
                    bound[name] = param.check(value, here)
                elif not param.required:
                    bound[name] = param.default
                elif not partly:
                    mistakes.append(Mistake(here, f"the param '{name}' is required"))
            except StrategyError as error:
                mistakes += error.mistakes
        if mistakes := mistakes or check_given_templates(self, bound):
            raise StrategyError(*mistakes)
        return bound


def _render_each(
    model: type[Keys], values: Mapping[str, Value], scope: Scope, seed: int
) -> dict[str, Any]:
    return {key: _render_key(model, key, value, scope, seed) for key, value in values.items()}


def _render_key(model: type[Keys], key: str, value: Value, scope: Scope, seed: int) -> Any:
    try:
        return check_key(model, key, value.render(scope, seed))
    except ValueError as error:
        raise StrategyError(Mistake(value.location, str(error))) from None
