"""YAML text -> plain data in which every part knows its place."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode
from ruamel.yaml.reader import ReaderError

from tts_graph.dsl.limits import MAX_NESTING, Allowance
from tts_graph.dsl.mistakes import Location, Mistake, StrategyError
from tts_graph.dsl.source import Source

_CORE = "tag:yaml.org,2002:"
_AS_WRITTEN = ("str", "timestamp", "value", "merge")
_NEEDS_QUOTES = 'a value that starts with a template needs quotes, as in "{{ name }}"'
_UNQUOTED_TEMPLATE = re.compile(r"(?:^\s*-|:)\s+(\{[{%])")
_NON_BREAKING_SPACE = re.compile(r"^ *(?:\w+:)?\xa0", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Entry:
    """A scalar, a list of entries, or a mapping of keys to entries."""

    data: Any
    source: Source
    keys: dict[Any, Location] = field(default_factory=dict)
    is_broken: bool = False  # its mistake is already reported

    @property
    def location(self) -> Location:
        return self.source.location

    @property
    def plain(self) -> Any:
        if isinstance(self.data, dict):
            return {key: entry.plain for key, entry in self.data.items()}
        return [entry.plain for entry in self.data] if isinstance(self.data, list) else self.data


class _ChargingComposer(Composer):
    """Charges for each value before it is parsed, so that reading stops at a limit."""

    def __init__(self, loader: YAML, charge: Callable[[Any, int], None]) -> None:
        super().__init__(loader)
        self.warn_double_anchors = False
        self._charge = charge
        self._nesting = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._charge(self.parser.peek_event().start_mark, self._nesting)
        self._nesting += 1
        node = super().compose_node(parent, index)
        self._nesting -= 1
        return node


class DocumentReader:
    """Adds to `mistakes` those it can read past, and raises StrategyError for the others."""

    def __init__(self, text: str, file: str, allowance: Allowance, mistakes: list[Mistake]) -> None:
        self.text = text
        self.file = file
        self.allowance = allowance
        self.mistakes = mistakes
        self.yaml = YAML(typ="safe", pure=True)
        self.yaml.Composer = partial(_ChargingComposer, charge=self._charge)  # type: ignore[assignment]
        self._seen: set[object] = set()

    def read(self) -> Entry:
        start = Location(self.file, 1, 1)
        self.allowance.spend(start, characters=len(self.text))
        try:
            root = self.yaml.compose(self.text)
        except MarkedYAMLError as error:
            raise StrategyError(self._syntax_mistake(error)) from None
        except ReaderError as error:
            line = Location(self.file, self.text.count("\n", 0, error.position) + 1, 1)
            raise StrategyError(Mistake(line, "this line holds a control character")) from None
        except (YAMLError, ValueError, OverflowError, AssertionError):
            raise StrategyError(Mistake(start, "this is not valid YAML")) from None
        return Entry(None, Source(start)) if root is None else self._entry(root, 0)

    def _syntax_mistake(self, error: MarkedYAMLError) -> Mistake:
        # An unclosed quote or bracket is only noticed at the end, far from its cause.
        at_end = error.problem_mark is None or error.problem_mark.index >= len(self.text)
        mark = (error.context_mark if at_end else None) or error.problem_mark
        location = self._location(mark)
        line = self.text.split("\n")[: location.line][-1]
        if line[mark.column : mark.column + 1] == "\t":
            return Mistake(location, "YAML does not allow a tab here; use spaces")
        if line.startswith("```"):
            return Mistake(location, "this is a Markdown fence; remove the lines of backticks")
        if odd := _NON_BREAKING_SPACE.search(self.text):
            line_number = self.text.count("\n", 0, odd.start()) + 1
            place = Location(self.file, line_number, len(odd.group()))
            return Mistake(place, "this is a non-breaking space; YAML needs a plain one")
        if unquoted := _UNQUOTED_TEMPLATE.search(line):
            return Mistake(Location(self.file, location.line, unquoted.start(1) + 1), _NEEDS_QUOTES)
        problem = ", ".join(filter(None, (error.context, error.problem)))
        if "mapping values are not allowed" in problem:
            problem = "check the indentation, and put quotes around text that holds ': '"
        return Mistake(location, f"this is not valid YAML: {problem}")

    def _location(self, mark: Any) -> Location:
        return Location(self.file, mark.line + 1, mark.column + 1)

    def _entry(self, node: Any, depth: int) -> Entry:
        location = self._location(node.start_mark)
        if node in self._seen:  # so it is reached through an alias
            characters = len(node.value) if isinstance(node, ScalarNode) else 0
            self._charge(node.start_mark, depth, characters)
        self._seen.add(node)
        kind = str(node.tag).removeprefix(_CORE)
        if isinstance(node, ScalarNode):
            return self._scalar(node, kind, location)
        if kind not in ("seq", "map"):
            return self._broken(location, "YAML tags are not allowed")
        if isinstance(node, MappingNode):
            return self._mapping(node, depth, location)
        return Entry([self._entry(item, depth + 1) for item in node.value], Source(location))

    def _charge(self, mark: Any, depth: int, characters: int = 0) -> None:
        location = self._location(mark)
        if depth > MAX_NESTING:
            message = f"this is nested too deeply (the limit is {MAX_NESTING})"
            raise StrategyError(Mistake(location, message))
        self.allowance.spend(location, values=1, characters=characters)

    def _scalar(self, node: Any, kind: str, location: Location) -> Entry:
        source = Source(
            location, self.text[node.start_mark.index : node.end_mark.index], node.value
        )
        if kind in _AS_WRITTEN:
            # YAML reads the escapes of a surrogate pair as two characters.
            text = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            return Entry(text, source)
        if kind not in ("int", "float", "bool", "null"):
            return self._broken(location, "YAML tags are not allowed; put quotes around text")
        try:
            if len(node.value) <= 100:
                return Entry(self.yaml.constructor.construct_object(node), source)
        except (YAMLError, ValueError, LookupError):
            pass
        return self._broken(location, f"this is not a valid {kind}; put quotes around text")

    def _mapping(self, node: Any, depth: int, location: Location) -> Entry:
        if any(not isinstance(key, ScalarNode) for key, _ in node.value):
            is_template = self.text.startswith("{{", node.start_mark.index)
            return self._broken(location, _NEEDS_QUOTES if is_template else "a key should be text")
        mapping = Entry({}, Source(location))
        merged: list[Entry] = []
        for key_node, value_node in node.value:
            key, value = self._entry(key_node, depth + 1), self._entry(value_node, depth + 1)
            if value.data is None and not value.source.text and not value.is_broken:
                value = Entry(None, Source(key.location))  # YAML puts an empty one on a later line
            if key_node.tag == f"{_CORE}merge":
                merged += value.data if isinstance(value.data, list) else [value]
            elif key.data in mapping.data:
                message = (
                    f"'{key.data}' is repeated; it is also on line {mapping.keys[key.data].line}"
                )
                self.mistakes.append(Mistake(key.location, message))
            else:
                mapping.data[key.data], mapping.keys[key.data] = value, key.location
        for other in merged:
            if not isinstance(other.data, dict):
                return self._broken(other.location, "only a mapping can be merged with <<")
            for name in (name for name in other.data if name not in mapping.data):
                mapping.data[name], mapping.keys[name] = other.data[name], other.keys[name]
        return mapping

    def _broken(self, location: Location, message: str) -> Entry:
        self.mistakes.append(Mistake(location, message))
        return Entry(None, Source(location), is_broken=True)
