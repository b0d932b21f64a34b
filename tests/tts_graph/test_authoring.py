"""`new`, `schema`, `list`, `show`, and the gallery."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.tts_graph import gallery
from tts_graph.cli.app import app
from tts_graph.dsl.catalog import bundled_strategies
from tts_graph.dsl.loader import load_strategy


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cli(*words):
    return CliRunner().invoke(app, list(words))


def test_the_starter_is_clean_and_points_to_the_schema(loaded):
    assert cli("new", "ideas/mine").exit_code == 0
    assert cli("check", "--strict", "ideas/mine.yaml").output == "ideas/mine.yaml: ok\n"
    pointer = Path("ideas/mine.yaml").read_text().splitlines()[0].partition("$schema=")[2]
    assert Path("ideas", pointer).read_text() == cli("schema").stdout
    assert json.loads(cli("run", "ideas/mine.yaml", "--json").stdout)["answer"] == "C"


def test_a_copy_means_the_same():
    assert cli("new", "mine.yml", "--from", "self-refine").exit_code == 0
    assert load_strategy("mine.yml").digest == load_strategy("self_refine").digest


def test_new_overwrites_nothing():
    Path("mine.yaml").write_text("precious")
    Path("link.yaml").symlink_to("elsewhere")
    Path("tts-graph.schema.json").write_text("{}")
    for name in ("mine", "link"):
        result = cli("new", name)
        assert (result.exit_code, "already exists" in result.stderr) == (2, True)
    assert cli("new", "other").exit_code == 0
    assert Path("mine.yaml").read_text() == "precious"
    assert Path("tts-graph.schema.json").read_text() == "{}"
    assert not Path("elsewhere").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["mine", "--from", "self_refin"], "did you mean 'self_refine'?"),
        ([""], "does not name a file"),
        (["ideas/"], "does not name a file"),
        (["x" * 300], "cannot be written"),
    ],
)
def test_new_writes_nothing_after_a_mistake(words, message):
    result = cli("new", *words)
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert not list(Path().iterdir())


def test_list_shows_every_strategy_with_its_params_and_calls():
    rows = [line.split() for line in cli("list").stdout.splitlines()]
    assert {row[0] for row in rows if row} >= bundled_strategies().keys()
    assert ["self_refine", "4", "8"] in [row[:3] for row in rows]
    assert ["k=3"] in rows


def test_list_as_json():
    entry = next(e for e in json.loads(cli("list", "--json").stdout) if e["name"] == "self_refine")
    assert (entry["least_calls"], entry["most_calls_with_second_rounds"]) == (4, 8)
    assert entry["params"]["k"]["default"] == 3


def test_show_counts_calls_for_the_given_params():
    assert "6 calls; up to 12 if" in cli("show", "self_refine", "--k", "5").stdout
    assert "should be at least 0" in cli("show", "self_refine", "--k", "-1").stderr


def test_show_needs_no_required_param():
    assert "1 call; up to 2 if" in cli("show", "refine").stdout


def test_show_keeps_a_files_text_as_text():
    Path("s.yaml").write_text(
        'description: "[red]x\\e[2J"\n'
        "nodes: {a: {type: sample, prompt: '{{ item }}', for_each: '{{ choices }}'}}\n"
        "output: '{{ a }}'"
    )
    shown = cli("show", "s.yaml").stdout
    assert "[red]x\\x1b[2J" in shown
    assert "0+ calls: no upper bound was found" in shown


def test_show_prints_mermaid_alone():
    lines = cli("show", "self_refine", "--mermaid").stdout.splitlines()
    assert (lines[0], lines[-2:]) == ("flowchart TD", ["    n0 --> n1", "    n1 --> n2"])


def test_the_gallery_is_current():
    hint = "run: python -m tests.tts_graph.gallery"
    assert gallery.PAGE.read_text(encoding="utf-8") == gallery.updated_page(), hint
