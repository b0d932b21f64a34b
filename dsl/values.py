"""A value in a strategy: a literal, a template, or lists and mappings of either."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from tts_graph.dsl.limits import MAX_FILE_CHARACTERS, METER, ON_WORK, Allowance, Meter, spend_on
from tts_graph.dsl.mistakes import Location, Mistake, StrategyError
from tts_graph.dsl.source import Source
from tts_graph.dsl.template import Template, holds_template

Scope = Mapping[str, Any]


@dataclass(frozen=True)
class Value:
    data: Any  # plain data, with a Template in place of each string that holds one
    location: Location
    forwards: bool = False  # it hands the caller's template param to a nested strategy's

    @cached_property
    def templates(self) -> tuple[Template, ...]:
        return tuple(leaf for leaf in _leaves(self.data) if isinstance(leaf, Template))

    @property
    def texts(self) -> list[str]:
        """Its strings and templates, as they are written."""
        leaves = (leaf.text if isinstance(leaf, Template) else leaf for leaf in _leaves(self.data))
        return [leaf for leaf in leaves if isinstance(leaf, str)]

    @cached_property
    def names(self) -> frozenset[str]:
        """The names that it reads from the scope."""
        return frozenset(name for template in self.templates for name in template.names)

    @property
    def bare_name(self) -> str | None:
        """The name in a value that is exactly "{{ name }}"."""
        return self.data.bare_name if isinstance(self.data, Template) else None

    @cached_property
    def meaning(self) -> str:
        return repr(_map_templates(self.data, lambda template: (template.text,)))

    def render(self, scope: Scope, seed: int = 0) -> Any:
        """The value in a scope. Raises StrategyError, with the location."""
        meter = Meter(f"{seed}:{self.meaning}")
        try:
            return self.render_within(meter, scope)
        finally:  # a failure counts too, or each item of a `for_each` could fail as slowly
            if on_work := ON_WORK.get():
                on_work(meter.work)

    def render_within(self, meter: Meter, scope: Scope) -> Any:
        outer = METER.set(meter)
        try:
            rendered = self._render(scope)
            if isinstance(rendered, list | dict):  # or a loop could double it, unseen, each round
                spend_on(rendered)
            return rendered
        except ValueError as error:
            raise StrategyError(Mistake(self.location, str(error))) from None
        finally:
            METER.reset(outer)

    def forwarded(self, scope: Scope) -> "Value | None":
        """What a nested strategy's template param receives, when it is given this value."""
        return scope[self.data.bare_name] if self.forwards else self

    def _render(self, scope: Scope) -> Any:
        variables = {
            name: _expand(scope[name], scope) for name in sorted(self.names & scope.keys())
        }
        return _map_templates(self.data, lambda template: template.render(variables))


@lru_cache(maxsize=128)
def value_of_text(text: str, origin: str) -> Value:
    """A template that is not from a file. Its mistakes are reported at `origin`."""
    location = Location(origin)
    if len(text) > MAX_FILE_CHARACTERS:
        message = f"this template is too large (the limit is {MAX_FILE_CHARACTERS:,} characters)"
        raise StrategyError(Mistake(location, message))
    data = Template(text, Source(location), Allowance()) if holds_template(text) else text
    return Value(data, location)


def _expand(value: object, scope: Scope) -> object:
    if isinstance(value, Value):
        return value._render(scope)
    return list(value) if isinstance(value, tuple) else value


def _map_templates(data: object, function: Callable[[Template], object]) -> object:
    if isinstance(data, list):
        return [_map_templates(item, function) for item in data]
    if isinstance(data, dict):
        return {key: _map_templates(item, function) for key, item in data.items()}
    return function(data) if isinstance(data, Template) else data


def _leaves(data: object) -> Iterator[object]:
    if isinstance(data, list | dict):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _leaves(item)
    else:
        yield data
