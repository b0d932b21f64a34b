"""A JSON Schema for editors, made from the models that check a file's keys.

It judges keys and literal values. Names, templates and included files are for the loader.
"""

from typing import Any

from tts_graph.dsl.catalog import bundled_strategies
from tts_graph.dsl.keys import PRIMITIVES, Controls, Keys, SampleDefaults, TaskOverrides
from tts_graph.dsl.loader import load_strategy
from tts_graph.dsl.names import RESERVED_WORDS, ROUND_KEYS, TASK_NAMES
from tts_graph.dsl.params import Param, ParamKeys
from tts_graph.dsl.parser import FileKeys

Schema = dict[str, Any]

_PATH = r"\.[yY][aA]?[mM][lL]$"
_PARAM_TYPES: dict[str, str | list[str]] = {
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "str": ["string", "number"],
    "list": "array",
}


def strategy_schema() -> Schema:
    """In draft 7, which editors support best."""
    file = _object(FileKeys)
    file["properties"]["params"] |= _named("param")
    file["properties"]["nodes"] |= _named("node")
    shared = _templated_keys(Controls, TaskOverrides, SampleDefaults)
    types = _node_types()
    definitions = {
        "name": {
            "not": {"enum": [*TASK_NAMES, *RESERVED_WORDS]},
            "pattern": r"^(?!__|[0-9])[^\x00-/:-@\[-^`{-\x7f]+$",  # any letter, ASCII or not
            "errorMessage": "A name is letters, digits and underscores, and not a reserved word.",
        },
        "template": {
            "type": "string",
            "pattern": r"\{[{%]",
            "patternErrorMessage": 'Expected a valid value, or a template such as "{{ name }}".',
        },
        "param": {"if": {"type": "object"}, "then": _object(ParamKeys)},
        "node": _node(types),
        **{f"key_{key}": schema for key, schema in shared.items()},
        **{f"type_{name}": {"title": name, **schema} for name, schema in types.items()},
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **file,
        "title": "tts-graph strategy",
        "definitions": definitions,
    }


def _ref(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def _named(definition: str) -> Schema:
    return {
        "type": ["object", "null"],
        "propertyNames": _ref("name"),
        "additionalProperties": _ref(definition),
    }


def _object(model: type[Keys]) -> Schema:
    schema = model.model_json_schema()
    del schema["title"]
    for field in schema["properties"].values():
        field.pop("title", None)
    return schema


def _templated_keys(*models: type[Keys]) -> dict[str, Schema]:
    fields = (field for model in models for field in _object(model)["properties"].items())
    return {key: _or_template(schema) for key, schema in fields}


def _or_template(schema: Schema) -> Schema:
    """The schema, with a template allowed for the whole value and for each item in it."""
    notes: Schema = {key: schema[key] for key in ("description", "default") if key in schema}
    rules = {key: rule for key, rule in schema.items() if key not in notes}
    if not rules:
        return notes
    options = [
        {**option, "items": _or_template(option["items"])} if "items" in option else option
        for option in rules.get("anyOf", [rules])
    ]
    return {**notes, "anyOf": [*options, _ref("template")]}


def _shared_keys(*models: type[Keys]) -> dict[str, Schema]:
    return {key: _ref(f"key_{key}") for model in models for key in model.model_fields}


def _node_types() -> dict[str, Schema]:
    types = {}
    for name, model in PRIMITIVES.items():
        own = _object(model)
        types[name] = _closed(own.get("description"), _templated_keys(model), own.get("required"))
    for name in bundled_strategies():
        strategy = load_strategy(name)
        keys = _shared_keys(TaskOverrides, SampleDefaults)
        keys |= {name: _argument(param) for name, param in strategy.params.items()}
        required = [name for name, param in strategy.params.items() if param.required]
        types[name] = _closed(strategy.description, keys, required)
    return types


def _closed(description: str | None, keys: dict[str, Schema], required: list[str] | None) -> Schema:
    return {
        "description": description or "",
        "properties": {"type": {}, **keys, **_shared_keys(Controls)},
        "required": required or [],
        "additionalProperties": False,
    }


def _argument(param: Param) -> Schema:
    """What a node may give for a param of a bundled strategy."""
    rules = {
        "type": _PARAM_TYPES.get(param.type),
        "minimum": param.min,
        "maximum": param.max,
        "enum": param.choices and list(param.choices),
    }
    schema: Schema = {key: rule for key, rule in rules.items() if rule is not None}
    if schema and param.default is None and not param.required:
        schema = {"anyOf": [schema, {"type": "null"}]}
    if isinstance(param.default, str | int | float | list):
        schema["default"] = param.default
    return _or_template({**schema, "description": param.help})


def _node(types: dict[str, Schema]) -> Schema:
    spellings = {
        name: f"^{name}$" if name in PRIMITIVES else f"^{name.replace('_', '[_-]')}$"
        for name in types
    }
    # The constants give completion, with a description each; the pattern admits the rest.
    known = [{"const": name, "description": types[name]["description"]} for name in types]
    others = {
        "pattern": "|".join([_PATH, *spellings.values()]),
        "patternErrorMessage": "Expected a primitive, a bundled strategy or a .yaml file's path.",
    }
    by_type = [_when_type(pattern, _ref(f"type_{name}")) for name, pattern in spellings.items()]
    # Another file's params may replace the sample defaults, so those are not judged.
    included = _when_type(_PATH, {"properties": _shared_keys(Controls, TaskOverrides)})
    return {
        "type": "object",
        "required": ["type"],
        "properties": {
            "type": {
                "description": "A primitive, a bundled strategy, or a path relative to this file.",
                "type": "string",
                "anyOf": [*known, others],
            }
        },
        "dependencies": {key: ["repeat"] for key in ROUND_KEYS},
        "allOf": [*by_type, included],
    }


def _when_type(pattern: str, schema: Schema) -> Schema:
    condition = {"type": {"type": "string", "pattern": pattern}}
    return {"if": {"required": ["type"], "properties": condition}, "then": schema}
