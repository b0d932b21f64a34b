"""Things in a sound strategy that are probably not what its author meant."""

import re
from collections.abc import Iterator, Mapping

from tts_graph.dsl.catalog import SUFFIXES, bundled_strategies, is_path, read_text
from tts_graph.dsl.foresight import UNKNOWN, Foresight
from tts_graph.dsl.mistakes import Location, Mistake
from tts_graph.dsl.names import LOOP_NAMES, TASK_NAMES
from tts_graph.dsl.strategy import Node, Scope, Strategy, Value
from tts_graph.dsl.template import Template

_JINJA = re.compile(r"\{%-? *raw *-?%\}.*?endraw|\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", re.DOTALL)
# The first alternative passes over LaTeX, as in \boxed{answer}, \frac{n}{k} and x^{n}.
_SINGLE_BRACES = re.compile(r"(?:\\[A-Za-z]+|[_^])(?:\{[^{}]*\})+|\{ *((\w+)(?:\.\w+)*) *\}")
_DRAW = re.compile(r"\|\s*draw\b|['\"]draw['\"]")


def find_warnings(strategy: Strategy) -> list[Mistake]:
    """The warnings about a strategy's file, and about the files that it includes by path."""
    warnings = set(_identical_samples(strategy, _default_scope(strategy), 0))
    for file in _own_files(strategy):
        warnings |= {*_unused(file), *_single_braces(file), *_hidden_files(file)}
    return sorted(warnings)


def _own_files(strategy: Strategy) -> Iterator[Strategy]:
    yield strategy
    for node in strategy.nodes:
        if node.strategy and is_path(node.type):
            yield from _own_files(node.strategy)


def _is_passed_on(node: Node, key: str) -> bool:
    """Whether this key is a template that the nested strategy renders, with its own names."""
    param = node.strategy.params[key] if node.strategy and key in node.params else None
    return param is not None and param.type == "template" and not node.params[key].forwards


def _unused(strategy: Strategy) -> Iterator[Mistake]:
    needed = strategy.names_in([strategy.output])
    for node in reversed(strategy.nodes):
        if node.name in needed:
            needed.update(node.needs)
        else:
            message = f"the node '{node.name}' runs, but nothing that leads to 'output' mentions it"
            yield Mistake(node.location, message)
    values = [
        value
        for node in strategy.nodes
        for key, value in node.values.items()
        if not _is_passed_on(node, key)
    ]
    mentioned = strategy.names_in([strategy.output, *values])
    for name, param in strategy.params.items():
        if name not in mentioned:
            yield Mistake(param.location, f"the param '{name}' is never used")


def _default_scope(strategy: Strategy) -> dict[str, object]:
    return {name: param.default for name, param in strategy.params.items() if not param.required}


def _foresee(value: Value, scope: Scope) -> object:
    return Foresight().values(value, scope)[0]


def _temperature(node: Node, scope: Scope, inherited: object) -> object:
    given = node.keys.get("temperature") or node.sample_defaults.get("temperature")
    return inherited if given is None else _foresee(given, scope)


def _nested_scope(node: Node, nested: Strategy, scope: Scope) -> Scope:
    given = {
        name: UNKNOWN if _is_passed_on(node, name) else _foresee(value, scope)
        for name, value in node.params.items()
    }
    return _default_scope(nested) | given


def _identical_samples(strategy: Strategy, scope: Scope, inherited: object) -> Iterator[Mistake]:
    for node in strategy.nodes:
        temperature = _temperature(node, scope, inherited)
        key = _repeating_key(strategy, node, scope)
        if key and _sample_temperatures(node, scope, inherited) == {0}:
            message = (
                f"the node '{node.name}' draws several samples at temperature 0, so they are "
                "all the same; set 'temperature', such as 0.8"
            )
            yield Mistake(node.values[key].location, message)
        if node.strategy and is_path(node.type):
            inner = _nested_scope(node, node.strategy, scope)
            yield from _identical_samples(node.strategy, inner, temperature)


def _repeating_key(strategy: Strategy, node: Node, scope: Scope) -> str | None:
    """The key that makes a node ask the very same thing more than once."""
    if node.type == "sample" and "n" in node.keys and _is_several(node.keys["n"], scope):
        return "n"
    own = [value for key, value in node.values.items() if key not in node.controls]
    if _draws(strategy, own) or (node.strategy and _draws_inside(node.strategy)):
        return None
    if node.for_each:
        varies = strategy.names_in(own) & {"item", "index"}
        if not varies and _is_several(node.for_each, scope):
            return "for_each"
        own.append(node.for_each)
    varies = strategy.names_in(own) & {"previous", "history"}
    return "repeat" if node.repeat and not varies and _is_several(node.repeat, scope) else None


def _is_several(value: Value, scope: Scope) -> bool:
    count = _foresee(value, scope)
    count = len(count) if isinstance(count, list) else count
    return count is UNKNOWN or (isinstance(count, int) and count > 1)


def _draws(strategy: Strategy, values: list[Value]) -> bool:
    defaults = [param.default for param in strategy.params.values()]
    candidates = [value for value in (*values, *defaults) if isinstance(value, Value)]
    return any(_DRAW.search(part.text) for value in candidates for part in value.templates)


def _draws_inside(strategy: Strategy) -> bool:
    return any(
        _draws(strategy, list(node.values.values()))
        or (node.strategy and _draws_inside(node.strategy))
        for node in strategy.nodes
    )


def _sample_temperatures(node: Node, scope: Scope, inherited: object) -> set[object]:
    temperature = _temperature(node, scope, inherited)
    if node.strategy is None:
        is_number = isinstance(temperature, int | float)
        return {temperature if is_number else UNKNOWN} if node.type == "sample" else set()
    inner = _nested_scope(node, node.strategy, scope)
    parts = (_sample_temperatures(part, inner, temperature) for part in node.strategy.nodes)
    return set().union(*parts)


def _single_braces(strategy: Strategy) -> Iterator[Mistake]:
    lines = read_text(strategy.path).split("\n")
    own = _known_names(strategy)
    defaults = [param.default for param in strategy.params.values()]
    values = [(value, own) for value in (strategy.output, *defaults) if isinstance(value, Value)]
    for node in strategy.nodes:
        for key, value in node.values.items():
            is_theirs = node.strategy is not None and _is_passed_on(node, key)
            values.append((value, _known_names(node.strategy) if is_theirs else own))  # type: ignore[arg-type]
    for value, known in values:
        for text in _texts(value.data):
            for found in _SINGLE_BRACES.finditer(_JINJA.sub(" ", text)):
                if found[2] in known:
                    message = f"{found[0]} is sent as it is written; write {{{{ {found[1]} }}}}"
                    yield Mistake(_locate(found[0], value.location, lines), message)


def _known_names(strategy: Strategy) -> set[str]:
    return {*TASK_NAMES, *LOOP_NAMES, *strategy.params, *(node.name for node in strategy.nodes)}


def _texts(data: object) -> Iterator[str]:
    if isinstance(data, str | Template):
        yield data if isinstance(data, str) else data.text
    elif isinstance(data, list | Mapping):
        for item in data.values() if isinstance(data, Mapping) else data:
            yield from _texts(item)


def _locate(text: str, start: Location, lines: list[str]) -> Location:
    pattern = re.compile(rf"(?<!\{{){re.escape(text)}")
    for line in range(start.line, len(lines) + 1):
        if found := pattern.search(lines[line - 1], start.column - 1 if line == start.line else 0):
            return Location(start.file, line, found.start() + 1)
    return start


def _hidden_files(strategy: Strategy) -> Iterator[Mistake]:
    # A file cannot include itself, so one that wraps its bundled namesake means the bundled one.
    not_meant = {
        strategy.path.resolve(),
        *(path.resolve() for path in bundled_strategies().values()),
    }
    for node in strategy.nodes:
        stems = () if is_path(node.type) else {node.type, node.type.replace("-", "_")}
        for name in (stem + suffix for stem in stems for suffix in SUFFIXES):
            beside = strategy.path.with_name(name)
            if beside.is_file() and beside.resolve() not in not_meant:
                message = (
                    f"'{node.type}' is the bundled type; for the file beside this one, "
                    f"write '{name}'"
                )
                yield Mistake(node.location, message)
