import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tts_graph.cli.app import app

STRATEGY = """
nodes:
  corner: {type: crop, image: "{{ images[0] }}", box: [0, 0, 0.5, 0.5]}
  chains: {type: sample, prompt: Look, images: "{{ corner }}", n: 3, temperature: 1}
  winner: {type: vote, of: "{{ chains }}"}
  last: {type: sample, prompt: "Is it {{ winner.answer }}?"}
output: "{{ last }}"
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("s.yaml").write_text(STRATEGY)


def run(*words):
    return CliRunner().invoke(app, ["run", *words])


def page_data():
    page = Path("t.html").read_text(encoding="utf-8")
    return json.loads(re.search(r'id="data">(.*?)</script>', page, re.DOTALL)[1])


def test_the_page_holds_every_call_crop_and_vote(loaded):
    loaded.reply = "</script><b> <answer>C</answer>"
    result = json.loads(run("s.yaml", "--trace", "t.html", "--json").stdout)
    data = page_data()
    assert data["trace"]["calls"] == result["calls"]
    seen = {digest for call in result["calls"] for digest in call["images"]}
    assert (len(seen), seen) == (2, data["question"]["pictures"].keys())
    assert data["trace"]["votes"] == [["winner: C", 3]]
    assert result["votes"] is None


def test_the_outputs_votes_are_shown_once(loaded):
    assert run("self_consistency", "--n", "2", "--trace", "t.html").exit_code == 0
    assert page_data()["trace"]["votes"] == [["C", 2]]


@pytest.mark.parametrize("words", [["s.yaml"], ["gone/t.html"], ["t.html", "--dry-run"]])
def test_a_wrong_path_is_refused_before_a_model_loads(loaded, words):
    assert (run("cot", "--trace", *words).exit_code, loaded) == (2, {})
    assert Path("s.yaml").read_text() == STRATEGY


def test_it_needs_no_extra():
    script = """
import sys
sys.modules.update(dict.fromkeys("datasets matplotlib openpyxl pandas pyarrow scipy".split()))
from tts_graph import ScriptedModel
from tts_graph.cli.app import main
from tts_graph.models import ModelLoader
ModelLoader._load = lambda self, name: ScriptedModel("<answer>B</answer>")
main()
"""
    subprocess.run([sys.executable, "-c", script, "run", "cot", "--trace", "t.html"], check=True)
    assert page_data()["trace"]["answer"] == "B"
