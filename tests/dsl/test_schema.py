from importlib.resources import files

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from tts_graph.dsl.catalog import bundled_strategies
from tts_graph.dsl.schema import strategy_schema

read_yaml = YAML(typ="safe", pure=True).load


@pytest.fixture(scope="module")
def validator():
    return Draft7Validator(strategy_schema())


def with_node(node):
    return f"nodes:\n  a: {node}\noutput: '{{{{ a }}}}'"


def test_it_is_a_valid_schema_with_help(validator):
    Draft7Validator.check_schema(validator.schema)
    keys = validator.schema["definitions"]["type_sample"]["properties"]
    assert keys["temperature"]["description"] == "0 is greedy."


@pytest.mark.parametrize(
    "path",
    [*bundled_strategies().values(), files("tts_graph.cli") / "starter.yaml"],
    ids=lambda path: path.name,
)
def test_every_bundled_file_validates(validator, path):
    validator.validate(read_yaml(path.read_text(encoding="utf-8")))


@pytest.mark.parametrize(
    "text",
    [
        with_node("{type: scene-graph, max_tokens: '{{ 2 * 8 }}'}"),
        with_node("{type: other.yaml, own: 3}"),
        with_node("{type: sample, prompt: 5, stop: END, images: [], system: null}"),
        with_node("{type: sample, prompt: x, stop: [a, 1], images: ['{{ images[0] }}']}"),
        with_node("{type: crop, image: '{{ images[0] }}', box: [0, 0, '{{ 1 / 2 }}', 1]}"),
        with_node("{type: choose, prompt: x, options: [1, Yes], when: false}"),
        "version: 1\nparams: {größe: 1, b: {type: int}}\nnodes:\noutput: 1",
    ],
)
def test_what_loads_validates(validator, write, load, text):
    write("params: {own: 1}\nnodes:\noutput: 1", "other.yaml")
    load(text)
    validator.validate(read_yaml(text))


@pytest.mark.parametrize(
    "text",
    [
        "nodes: {}",
        "nodes: []\noutput: 1",
        "version: 2\nnodes:\noutput: 1",
        "descripton: x\nnodes:\noutput: 1",
        "params: {k: {defualt: 1}}\nnodes:\noutput: 1",
        "params: {k: {type: integer}}\nnodes:\noutput: 1",
        "params: {question: 1}\nnodes:\noutput: 1",
        "nodes: {my-node: {type: cot}}\noutput: 1",
        with_node("{prompt: x}"),
        with_node("{type: sampel}"),
        with_node("{type: sample}"),
        with_node("{type: sample, prompt: x, temprature: 1}"),
        with_node("{type: sample, prompt: x, temperature: hot}"),
        with_node("{type: sample, prompt: x, top_p: 2}"),
        with_node("{type: sample, prompt: x, expect: json}"),
        with_node("{type: sample, prompt: x, images: [cat.png]}"),
        with_node("{type: vote, of: chains}"),
        with_node("{type: crop, image: '{{ images[0] }}', box: [0, 0, 1]}"),
        with_node("{type: cot, when: a > 1}"),
        with_node("{type: cot, until: true}"),
        with_node("{type: cot, k: 3}"),
        with_node("{type: self-refine, k: -1}"),
        with_node("{type: refine}"),
    ],
)
def test_what_the_loader_refuses_does_not(validator, mistakes, text):
    assert mistakes(text)
    assert not validator.is_valid(read_yaml(text))
