import subprocess
import sys

import pytest
from langchain_core.language_models import FakeListChatModel

import tts_graph
from tts_graph import ScriptedModel, TtsGraphError
from tts_graph.models import ModelLoader


def test_a_model_in_several_roles_is_loaded_once(loaded, tmp_path):
    path = tmp_path / "panel.yaml"
    node = '{type: cot, for_each: [judge, critic, editor], model: "{{ item }}"}'
    path.write_text(f'nodes: {{a: {node}}}\noutput: "{{{{ a }}}}"')
    tts_graph.load(path, model="a", roles={"judge": "a", "critic": "b", "editor": "b"})
    assert list(loaded) == ["a", "b"]


@pytest.mark.parametrize(
    "options", [{"k": "many"}, {"kk": 1}, {"max_tokens": 0}, {"limits": 5}, {"seed": None}]
)
def test_mistakes_come_before_the_model_loads(loaded, options):
    with pytest.raises(TtsGraphError, match=next(iter(options))):
        tts_graph.load("self_refine", model="a", **options)
    assert not loaded


@pytest.mark.parametrize("options", [{"analysis": "kv-drop"}, {"limits": 5}, {"concurrency": "2"}])
def test_evaluate_checks_its_options(tmp_path, options):
    with pytest.raises(TtsGraphError, match=f"{next(iter(options))} must be"):
        tts_graph.evaluate("cot", "mmstar", out=tmp_path, **options)


def test_params_holds_those_that_clash(tmp_path):
    path = tmp_path / "clash.yaml"
    path.write_text(
        'params: {seed: 1}\nnodes: {a: {type: value, of: "{{ seed }}"}}\noutput: "{{ a }}"'
    )
    graph = tts_graph.load(path, ScriptedModel(""), seed=2, params={"seed": 3})
    assert graph.invoke({"question": "Q?"})["answer"] == "3"


def test_a_langchain_chat_model_is_a_model():
    graph = tts_graph.load("baseline", model=FakeListChatModel(responses=["7"]))
    assert graph.invoke({"question": "Q?"})["answer"] == "7"


def test_a_base_url_makes_a_remote_model():
    loader = ModelLoader(base_url="http://127.0.0.1:1/v1", image_size=64)
    model = loader.backend("served")
    assert isinstance(model, tts_graph.RemoteModel)
    assert model.identity["image_size"] == "64"
    with pytest.raises(TtsGraphError, match="needs --model"):
        loader.backend(None)


def test_the_public_names_are_all_listed():
    assert sorted(tts_graph._MODULES) == sorted(tts_graph.__all__)
    assert tts_graph.extract_answer("So it is **(B)**.", kind="choice", choices=["6", "8"]) == "B"


@pytest.mark.parametrize("arguments", ["--help", "check cot", "run self_refine --help"])
def test_light_commands_import_neither_torch_nor_langgraph(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "tts_graph", *arguments.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "transformers", "langgraph", "langchain_core"}
