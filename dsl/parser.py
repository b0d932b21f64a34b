"""One file's document -> a strategy."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from tts_graph.dsl.data import describe
from tts_graph.dsl.document import Entry
from tts_graph.dsl.edges import link
from tts_graph.dsl.keys import PRIMITIVES, Controls, Keys, SampleDefaults, TaskOverrides
from tts_graph.dsl.limits import MAX_NODES
from tts_graph.dsl.mistakes import Location, StrategyError
from tts_graph.dsl.names import CONTROL_KEYS, RESERVED_WORDS, ROUND_KEYS, TASK_NAMES
from tts_graph.dsl.params import Param, ParamKeys, type_of
from tts_graph.dsl.reading import EntryReader
from tts_graph.dsl.strategy import Node, Strategy
from tts_graph.dsl.unbraced import find_unbraced_names
from tts_graph.dsl.values import Value


class FileKeys(Keys):
    """A strategy file."""

    version: Literal[1] = Field(1, description="The version of the language.")
    description: str = Field("", description="What the strategy does, in a sentence.")
    params: Any = Field(None, description="Each param's default, or its full declaration.")
    nodes: Any = Field(description="The nodes, by name, in any order.")
    output: Any = Field(description="The strategy's value.")


class StrategyParser:
    """`include` gives a type's strategy; none, or ValueError, when that has a mistake."""

    def __init__(self, reader: EntryReader, include: Callable[[str], Strategy | None]) -> None:
        self._reader = reader
        self._include = include
        self._params: dict[str, Param] = {}
        self._is_whole = True

    def parse(self, document: Entry, path: Path) -> Strategy | None:
        if not isinstance(document.data, dict):
            self._reader.report(
                document.location, "a strategy is a mapping with 'nodes' and 'output'"
            )
            return None
        entries = self._reader.known_keys(document, FileKeys.model_fields, "a strategy")
        self._require(_required(FileKeys), entries, document.location, "a strategy")
        header = self._reader.literals(FileKeys, entries)
        for name, entry, location in self._named(entries.get("params"), "param"):
            self._params[name] = self._param(name, entry, location)
        nodes = tuple(self._node(*named) for named in self._named(entries.get("nodes"), "node"))
        output = Value(None, document.location)
        if "output" in entries:
            output = self._reader.value(entries["output"])
        description = header.get("description", "").strip()
        strategy = Strategy(path.stem, path, description, self._params, nodes, output)
        if strategy.node_count > MAX_NODES:
            message = (
                f"too many nodes (the limit is {MAX_NODES:,}, with those of nested strategies)"
            )
            self._reader.report(document.keys["nodes"], message)
            return None
        for value, name in find_unbraced_names(strategy):
            message = f"""write "{{{{ {name} }}}}", or for the text itself "{{{{ '{name}' }}}}\""""
            self._reader.report(value.location, f"this is only the text '{name}'; {message}")
        strategy = link(strategy, {}, self._reader.mistakes)
        return strategy if self._is_whole else None

    def _require(
        self, required: list[str], given: Mapping[str, Entry], location: Location, what: str
    ) -> None:
        for key in required:
            if key not in given:
                self._reader.report(location, f"{what} needs '{key}'")

    def _named(self, section: Entry | None, what: str) -> list[tuple[str, Entry, Location]]:
        named = []
        for name, entry in self._reader.mapping(section, f"'{what}s'").items():
            assert section is not None
            if problem := self._name_problem(name):
                self._reader.report(section.keys[name], f"'{name}' cannot name a {what}: {problem}")
            else:
                named.append((name, entry, section.keys[name]))
        return named

    def _name_problem(self, name: object) -> str | None:
        if not isinstance(name, str) or not name.isidentifier() or name.startswith("__"):
            return "use letters, digits and underscores, and start with a letter"
        if name in TASK_NAMES:
            return "it is part of the task"
        if name in RESERVED_WORDS:
            return "it is a reserved word"
        return "it is already a param" if name in self._params else None

    def _param(self, name: str, entry: Entry, location: Location) -> Param:
        entries = {"default": entry}
        if isinstance(entry.data, dict):
            entries = self._reader.known_keys(entry, ParamKeys.model_fields, f"the param '{name}'")
        declared = self._reader.literals(ParamKeys, entries)
        default = declared.pop("default", None)
        if declared.get("choices"):
            declared["choices"] = tuple(declared["choices"])
        declared.setdefault("type", type_of(default))
        param = Param(name, location=location, required="default" not in entries, **declared)
        if param.min is not None and param.max is not None and param.min > param.max:
            self._reader.report(entries["min"].location, "'min' is greater than 'max'")
        if default is None:
            return param
        return self._with_default(param, entries["default"], is_typed="type" in entries)

    def _with_default(self, param: Param, entry: Entry, *, is_typed: bool) -> Param:
        value = self._reader.value(entry, is_prompt=param.type == "template")
        if param.type == "template":
            return replace(param, default=value)
        if value.templates and (not is_typed or param.type in ("any", "str")):
            return replace(param, type=param.type if is_typed else "any", default=value)
        try:
            return replace(
                param, default=replace(param, required=True).check(entry.plain, entry.location)
            )
        except StrategyError as error:
            self._reader.mistakes += error.mistakes
            return param

    def _node(self, name: str, entry: Entry, location: Location) -> Node:
        entries = self._reader.mapping(entry, f"the node '{name}'")
        controls = self._controls(entry, entries)
        type_entry = entries.get("type")
        if type_entry is None or not isinstance(type_entry.data, str) or "{{" in type_entry.data:
            self._report_type(name, entry, location)
            return Node(name, "", location, **controls)
        node = Node(name, type_entry.data, location, **controls)
        if node.type in PRIMITIVES:
            return self._primitive(node, entry)
        try:
            if nested := self._include(node.type):
                return self._nested(replace(node, strategy=nested), nested, entry)
        except ValueError as error:
            self._reader.report(type_entry.location, str(error))
        self._is_whole = False
        return node

    def _report_type(self, name: str, entry: Entry, location: Location) -> None:
        given = entry.data.get("type") if isinstance(entry.data, dict) else None
        if given is not None and not given.is_broken:
            message = (
                f"'type' should be a name or a path, not a template; got {describe(given.plain)}"
            )
            self._reader.report(given.location, message)
        elif given is None and isinstance(entry.data, dict | None) and not entry.is_broken:
            self._reader.report(location, f"the node '{name}' needs a 'type', such as sample")

    def _controls(self, entry: Entry, entries: dict[Any, Entry]) -> dict[str, Any]:
        for key in ROUND_KEYS:
            if key in entries and "repeat" not in entries:
                self._reader.report(
                    entry.keys[key], f"'{key}' needs 'repeat', which bounds the loop"
                )
        return self._keys(Controls, entries)

    def _keys(self, model: type[Keys], entries: dict[str, Entry]) -> dict[str, Value]:
        given = sorted(model.model_fields.keys() & entries.keys())
        return {key: self._reader.key(model, key, entries[key]) for key in given}

    def _own_entries(self, node: Node, entry: Entry, own: list[str]) -> dict[str, Entry]:
        known = dict.fromkeys([*own, "type", *CONTROL_KEYS])
        return self._reader.known_keys(entry, known, f"a '{node.type}' node")

    def _primitive(self, node: Node, entry: Entry) -> Node:
        model = PRIMITIVES[node.type]
        entries = self._own_entries(node, entry, list(model.model_fields))
        self._require(_required(model), entries, node.location, f"the node '{node.name}'")
        return replace(node, keys=self._keys(model, entries))

    def _nested(self, node: Node, nested: Strategy, entry: Entry) -> Node:
        own = [*nested.params, *TaskOverrides.model_fields, *SampleDefaults.model_fields]
        entries = self._own_entries(node, entry, own)
        required = [name for name, param in nested.params.items() if param.required]
        self._require(required, entries, node.location, f"the node '{node.name}'")
        params = {
            name: self._argument(param, entries.pop(name))
            for name, param in nested.params.items()
            if name in entries
        }
        return replace(
            node,
            params=params,
            task_overrides=self._keys(TaskOverrides, entries),
            sample_defaults=self._keys(SampleDefaults, entries),
        )

    def _argument(self, param: Param, entry: Entry) -> Value:
        if param.type != "template":
            return self._reader.value(entry, lambda data: param.check(data, entry.location))
        value = self._reader.value(entry, is_prompt=True)
        own = self._params.get(value.bare_name or "")
        return replace(value, forwards=own is not None and own.type == "template")


def _required(model: type[Keys]) -> list[str]:
    return [key for key, field in model.model_fields.items() if field.is_required()]
