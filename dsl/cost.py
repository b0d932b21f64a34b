"""The least and most calls of a strategy, found by following every path that replies could take.

It takes the steps of `graph_runtime.interpreter`, but where that has one value this has a list of
outcomes. No run falls outside the range. Each condition that looks inside a reply is taken to go
either way, whatever the others did, so the range can be wider than any run.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from tts_graph.dsl.calls import UNBOUNDED, Calls, span
from tts_graph.dsl.filters import flatten
from tts_graph.dsl.foresight import UNKNOWN, BlankImage, Foresight
from tts_graph.dsl.keys import Controls, SampleKeys
from tts_graph.dsl.limits import MAX_FAN_OUT, STEP_COST
from tts_graph.dsl.names import TASK_NAMES
from tts_graph.dsl.strategy import Node, Scope, Strategy, Value
from tts_graph.errors import TtsGraphError

MAX_OUTCOMES = 256  # more than this are merged into one, whose value is unknown
_SEES_ROUNDS = re.compile(
    r"\bprevious\b|\bhistory\b(?!\s*\|\s*(?:flatten|lead|lead_probability|votes_to_settle)\b)"
)


@dataclass(frozen=True, slots=True)
class Cost:
    total: Calls
    by_node: Mapping[str, Calls]


class _Outcome(NamedTuple):
    value: Any
    calls: Calls = Calls()


def count_calls(strategy: Strategy, params: Mapping[str, Any] | None = None) -> Cost:
    """For a task with one image. Params that are not given have their defaults, or are unknown."""
    by_node: dict[str, Calls] = {}
    outcomes = _Explorer().strategy(strategy, {"images": [BlankImage()], **(params or {})}, by_node)
    return Cost(_span(outcomes), by_node)


class _Explorer:
    def __init__(self) -> None:
        self._foresight = Foresight()

    def strategy(
        self, strategy: Strategy, params: Mapping[str, Any], by_node: dict[str, Calls]
    ) -> list[_Outcome]:
        defaults = {
            name: UNKNOWN if param.required else param.default
            for name, param in strategy.params.items()
        }
        scope = {**dict.fromkeys(TASK_NAMES, UNKNOWN), **defaults, **params}
        paths = [_Outcome({})]  # each holds the values of the nodes so far
        for node in strategy.nodes:
            steps = [
                (path, step) for path in paths for step in self._node(node, scope | path.value)
            ]
            by_node[node.name] = _span(step for _, step in steps)
            paths = self._distinct(
                _Outcome({**path.value, node.name: step.value}, path.calls + step.calls)
                for path, step in steps
            )
            if paths[0].value is UNKNOWN:
                paths = [_Outcome({}, paths[0].calls)]
        return self._distinct(
            _Outcome(output, path.calls)
            for path in paths
            for output in self._foresight.values(strategy.output, scope | path.value)
        )

    def _node(self, node: Node, scope: Scope) -> Iterator[_Outcome]:
        wanted = self._truths(node, "when", scope)
        if False in wanted:
            yield _Outcome(None)
        if True in wanted and node.repeat is None:
            yield from self._round(node, scope)
        elif True in wanted:
            for rounds in self._control(node, "repeat", scope):
                for start in self._control(node, "start", scope):
                    yield from self._rounds(node, scope, rounds, start)

    def _rounds(self, node: Node, scope: Scope, rounds: Any, start: Any) -> list[_Outcome]:
        if not _is_count(rounds):
            return [self._any_rounds(node, scope, Calls())]
        going = [_Outcome([])]  # each holds a history
        ended: list[_Outcome] = []
        is_pooled = False
        for _ in range(rounds):
            if not going:
                break
            if going[0].value is UNKNOWN or self._foresight.is_spent:
                return [self._any_rounds(node, scope, _span([*going, *ended]))]
            is_pooled |= len(going) > 1 and _can_pool_rounds(node, scope)
            steps = [
                step
                for path in going
                for step in self._next_round(node, scope, start, path, is_pooled)
            ]
            ended += [step for step, stops in steps if True in stops]
            going = self._distinct(step for step, stops in steps if False in stops)
        return self._distinct(
            _Outcome(_loop_value(UNKNOWN if is_pooled else history, start, keep), calls)
            for history, calls in [*ended, *going]
            for keep in self._control(node, "keep", scope)
        )

    def _next_round(
        self, node: Node, scope: Scope, start: Any, path: _Outcome, is_pooled: bool
    ) -> Iterator[tuple[_Outcome, set[bool]]]:
        """Each longer history, and whether `until` can end the loop there."""
        names = {**scope, "previous": [start, *path.value][-1], "history": path.value}
        for current, calls in self._round(node, names):
            history = [flatten([*path.value, current])] if is_pooled else [*path.value, current]
            stops = self._truths(node, "until", names | {"history": history, "current": current})
            yield _Outcome(history, path.calls + calls), stops

    def _any_rounds(self, node: Node, scope: Scope, so_far: Calls) -> _Outcome:
        each = _span(self._round(node, {**scope, "previous": UNKNOWN, "history": UNKNOWN}))
        return _Outcome(UNKNOWN, so_far + each.any_number_of_times())

    def _round(self, node: Node, scope: Scope) -> list[_Outcome]:
        if node.for_each is None:
            return self._once(node, scope)
        lists = self._control(node, "for_each", scope)
        return self._distinct(self._for_each(node, scope, items) for items in lists)

    def _for_each(self, node: Node, scope: Scope, items: Any) -> _Outcome:
        if not isinstance(items, list) or self._foresight.is_spent:
            each = _span(self._once(node, {**scope, "item": UNKNOWN, "index": UNKNOWN}))
            return _Outcome(UNKNOWN, each.any_number_of_times())
        runs = [
            self._once(node, {**scope, "item": item, "index": index})
            for index, item in enumerate(items)
        ]
        values = [outcomes[0].value if len(outcomes) == 1 else UNKNOWN for outcomes in runs]
        return _Outcome(values, sum(map(_span, runs), Calls()))

    def _once(self, node: Node, scope: Scope) -> list[_Outcome]:
        self._foresight.spend(STEP_COST)
        if node.strategy is not None:
            return self.strategy(node.strategy, self._params(node, node.strategy, scope), {})
        match node.type:
            case "sample":
                return [self._sample(node, scope, n) for n in self._sample_key(node, "n", scope)]
            case "choose":
                return [_Outcome(self._foresight.reply(), Calls(1, 1, 1))]
            case "vote":
                return [_Outcome(self._foresight.reply()), _Outcome(None)]
            case "value":
                return list(map(_Outcome, self._foresight.values(node.keys["of"], scope)))
            case "crop":
                return [_Outcome(BlankImage())]
        return [_Outcome(UNKNOWN, UNBOUNDED)]  # a registered primitive, which may do anything

    def _sample(self, node: Node, scope: Scope, n: Any) -> _Outcome:
        expects = self._sample_key(node, "expect", scope)
        is_tagless = all(isinstance(expect, str) and expect != "tags" for expect in expects)
        rounds = 1 if is_tagless else 2
        if n is None:
            return _Outcome(self._foresight.reply(), Calls(1, 1, rounds))
        if not _is_count(n):
            return _Outcome(UNKNOWN, UNBOUNDED)
        return _Outcome([self._foresight.reply() for _ in range(n)], Calls(n, n, n * rounds))

    def _params(self, node: Node, nested: Strategy, scope: Scope) -> dict[str, Any]:
        """What the nested strategy sees: its params, and its images."""
        params = {"images": UNKNOWN if "images" in node.task_overrides else scope["images"]}
        for name, value in node.params.items():
            param = nested.params[name]
            given = [UNKNOWN] if param.type == "template" else self._foresight.values(value, scope)
            try:
                params[name] = param.check(given[0], value.location) if len(given) == 1 else UNKNOWN
            except TtsGraphError:
                params[name] = UNKNOWN
        return params

    def _sample_key(self, node: Node, key: str, scope: Scope) -> list[Any]:
        if key not in node.keys:
            return [SampleKeys.model_fields[key].default]
        return self._foresight.values(node.keys[key], scope)

    def _control(self, node: Node, key: str, scope: Scope) -> list[Any]:
        if key not in node.controls:
            return [Controls.model_fields[key].default]
        return self._foresight.values(node.controls[key], scope)

    def _truths(self, node: Node, key: str, scope: Scope) -> set[bool]:
        values = self._control(node, key, scope)
        is_unknown = any(value is UNKNOWN for value in values)
        return {True, False} if is_unknown else set(map(bool, values))

    def _distinct(self, outcomes: Iterable[_Outcome]) -> list[_Outcome]:
        """One outcome for each value, since what follows depends on the value alone."""
        merged: dict[str, _Outcome] = {}
        for value, calls in outcomes:
            key = repr(value)
            self._foresight.spend(len(key))
            merged[key] = _Outcome(value, span([calls, merged.get(key, (value, calls))[1]]))
        if len(merged) > (1 if self._foresight.is_spent else MAX_OUTCOMES):
            return [_Outcome(UNKNOWN, _span(merged.values()))]
        return list(merged.values())


def _span(outcomes: Iterable[_Outcome]) -> Calls:
    return span(outcome.calls for outcome in outcomes)


def _is_count(value: object) -> bool:
    return isinstance(value, int) and 0 <= value <= MAX_FAN_OUT


def _loop_value(history: Any, start: Any, keep: Any) -> Any:
    if history is UNKNOWN or not isinstance(keep, str):
        return UNKNOWN
    return history if keep == "all" else [start, *history][-1]


def _can_pool_rounds(node: Node, scope: Scope) -> bool:
    """Whether the node cannot tell its rounds apart, so that far fewer histories need trying."""
    values = list(node.values.values())
    values += [param for param in scope.values() if isinstance(param, Value)]
    return not any(_SEES_ROUNDS.search(part.text) for value in values for part in value.templates)
