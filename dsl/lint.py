"""Things in a sound strategy that are probably not what its author meant."""

import re
from collections.abc import Iterator
from itertools import islice

from tts_graph.dsl.catalog import SUFFIXES, bundled_strategies, is_path, read_text
from tts_graph.dsl.identical_samples import find_identical_samples
from tts_graph.dsl.limits import MAX_MISTAKES
from tts_graph.dsl.mistakes import Location, Mistake
from tts_graph.dsl.names import LOOP_NAMES, TASK_NAMES
from tts_graph.dsl.source import Source
from tts_graph.dsl.strategy import Node, Strategy, Value

# Raw blocks, tags and comments. The last alternative keeps an unclosed one from being slow.
_JINJA = re.compile(
    r"\{%[-+]?\s*raw\s*-?%\}.*?endraw|\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}|\{[{%#].*", re.DOTALL
)
# The first alternative passes over LaTeX, as in \boxed{answer}, \frac{n}{k} and x^{n}.
_SINGLE_BRACES = re.compile(r"(?:\\[A-Za-z]+|[_^])(?:\{[^{}]*\})+|\{ *((\w+)(?:\.\w+)*) *\}")


def find_warnings(strategy: Strategy) -> list[Mistake]:
    """The warnings about a strategy's file, and about the files that it includes by path."""
    warnings = set(find_identical_samples(strategy))
    for file in {file.path: file for file in _own_files(strategy)}.values():
        braces = islice(_single_braces(file), MAX_MISTAKES)
        warnings |= {*_unused(file), *braces, *_hidden_files(file)}
    return sorted(warnings)


def _own_files(strategy: Strategy) -> Iterator[Strategy]:
    yield strategy
    for node in strategy.nodes:
        if node.strategy and is_path(node.type):
            yield from _own_files(node.strategy)


def _is_passed_on(node: Node, key: str) -> bool:
    """Whether this key is a template that the nested strategy renders, with its own names."""
    return node.passes_template(key) and not node.params[key].forwards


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


def _single_braces(strategy: Strategy) -> Iterator[Mistake]:
    file = read_text(strategy.path)
    own = _known_names(strategy)
    defaults = [param.default for param in strategy.params.values()]
    values = [(value, own) for value in (strategy.output, *defaults) if isinstance(value, Value)]
    for node in strategy.nodes:
        for key, value in node.values.items():
            renderer = node.strategy if _is_passed_on(node, key) else None
            values.append((value, _known_names(renderer) if renderer else own))
    for value, known in values:
        for text in value.texts:
            for found in _SINGLE_BRACES.finditer(_JINJA.sub(" ", text)):
                if found[2] in known:
                    message = f"{found[0]} is sent as it is written; write {{{{ {found[1]} }}}}"
                    yield Mistake(_locate(found[0], value.location, file), message)


def _known_names(strategy: Strategy) -> set[str]:
    return {*TASK_NAMES, *LOOP_NAMES, *strategy.params, *(node.name for node in strategy.nodes)}


def _locate(text: str, start: Location, file: str) -> Location:
    """Where `text` first stands, other than inside {{ }}, from `start` on."""
    rest = file.split("\n", start.line - 1)[-1][start.column - 1 :]
    found = re.search(rf"(?<!\{{){re.escape(text)}", rest)
    return Source(start, rest).at(found.start()) if found else start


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
