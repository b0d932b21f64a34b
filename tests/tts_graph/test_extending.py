import functools
from pathlib import Path
from typing import Annotated

import PIL.Image
import pytest
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import Field

import tts_graph
from tests.graph_runtime.helpers import ANSWER, picture
from tts_graph import Image, LimitError, Reply, TtsGraphError, register_filter, register_primitive
from tts_graph.dsl.schema import strategy_schema

pytestmark = pytest.mark.usefixtures("registry")


@pytest.fixture
def load(tmp_path):
    def load_nodes(nodes, output="a"):
        path = tmp_path / "own.yaml"
        path.write_text(f'nodes: {{{nodes}}}\noutput: "{{{{ {output} }}}}"')
        return tts_graph.load(path, tts_graph.ScriptedModel(ANSWER), checkpointer=InMemorySaver())

    return load_nodes


def answer(graph):
    task = {"question": "Q?", "images": [picture()]}
    return graph.invoke(task, {"configurable": {"thread_id": "1"}})["answer"]


def shrink(image: Image, by: Annotated[int, Field(ge=1)] = 2):
    """Make an image smaller."""
    return image.to_pil().reduce(by)


def test_a_function_becomes_a_checked_primitive(load):
    register_primitive("shrink", shrink)
    assert answer(load('a: {type: shrink, image: "{{ images[0] }}"}', "a.width")) == "20"
    assert "Make an image smaller." in str(strategy_schema())
    for keys, error in [
        ("image: secret.png", "never a file"),
        ("by: 2", "image"),
        ('image: "{{ images[0] }}", by: 0', r"own\.yaml:1.*'by' should be"),
        ('image: "{{ images[0] }}", bye: 2', "did you mean 'by'"),
    ]:
        with pytest.raises(TtsGraphError, match=error):
            load(f"a: {{type: shrink, {keys}}}")


def test_an_async_primitive_takes_replies_and_text(load):
    async def join(replies: list[Reply], note: str | None = None):
        return {"all": (note, *(reply.answer for reply in replies))}

    register_primitive("join", join)
    nodes = 'b: {type: cot}, a: {type: join, replies: "{{ [b, b] }}", note: "{{ b }}"}'
    assert answer(load(nodes, "a.all | join('|')")) == f"{ANSWER}|7|7"


def test_a_primitive_must_return_data(load):
    register_primitive("leak", lambda: Path())
    with pytest.raises(TtsGraphError, match=r"own\.yaml:1.*returned \w*Path"):
        answer(load("a: {type: leak}"))


def test_the_images_that_a_primitive_makes_count_against_the_limit(load, monkeypatch):
    monkeypatch.setattr("tts_graph.graph_runtime.limits.BYTES_PER_CALL", 500)
    noise = PIL.Image.effect_noise((300, 300), 100)
    register_primitive("noise", lambda: {"made": [noise]})
    register_primitive("same", lambda image: image)
    loop = 'for_each: "{{ range(30) }}"'
    with pytest.raises(LimitError, match="1 MB of prompts and values"):
        answer(load(f"a: {{type: noise, {loop}}}", "a | length"))
    handed_back = f'b: {{type: noise}}, a: {{type: same, image: "{{{{ b.made[0] }}}}", {loop}}}'
    assert answer(load(handed_back, "a | length")) == "30"


def test_a_partial_function_is_a_primitive_too(load):
    register_primitive("quarter", functools.partial(shrink, by=4))
    assert answer(load('a: {type: quarter, image: "{{ images[0] }}"}', "a.width")) == "10"


def test_registering_again_replaces_the_function(load):
    for factor in (2, 3):
        register_primitive("number", lambda factor=factor: factor)
        register_filter("scaled", lambda number, factor=factor: number * factor)
        assert answer(load("a: {type: number}", "a | scaled")) == str(factor * factor)


def takes_an_object(thing: pytest.Item):
    pass


@pytest.mark.parametrize(
    ("register", "name", "function", "error"),
    [
        (register_primitive, "sample", shrink, "built in"),
        (register_primitive, "cot", shrink, "built in"),
        (register_primitive, "a.yaml", shrink, "identifier"),
        (register_primitive, "own", lambda when: 1, "already a key"),
        (register_primitive, "own", lambda **keys: 1, "by name"),
        (register_primitive, "own", takes_an_object, "plain data"),
        (register_filter, "draw", len, "built in"),
        (register_filter, "own", None, "needs a function"),
    ],
)
def test_refusals(register, name, function, error):
    with pytest.raises(TtsGraphError, match=error):
        register(name, function)
