import json
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.graph_runtime.helpers import picture
from tts_graph.cli.app import app

PARAMS = """
params:
  seed: 1
  deep_look: false
  shift: {default: 0.5, help: "[bold]How[/bold] far"}
  name: x
nodes:
  a: {type: value, of: "{{ seed }} {{ deep_look }} {{ shift }} {{ name }}"}
output: "{{ a }}"
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "params.yaml").write_text(PARAMS)
    (tmp_path / "broken.yaml").write_text('nodes:\n  a: {type: cott}\noutput: "{{ a }}"')
    (tmp_path / "judged.yaml").write_text(
        'nodes: {a: {type: cot, model: judge}}\noutput: "{{ a }}"'
    )
    picture().save(tmp_path / "red.png")


def run(arguments):
    return CliRunner().invoke(app, ["run", *shlex.split(arguments)], catch_exceptions=False)


def test_without_a_question_it_uses_the_example_and_says_so(loaded):
    result = run("self_consistency --n 3")
    assert "bundled example" in result.stderr
    assert "3/3 calls" in result.stderr
    for expected in ("C (East)", "C: 3 (100% agree)", "15 written", "Time"):
        assert expected in result.stdout
    assert loaded[None].requests[0].images[0].width == 512


def test_json_is_all_that_goes_to_standard_output(loaded):
    loaded.reply = "B"
    arguments = "--question Which? --image red.png --image red.png --choice x --choice y"
    result = json.loads(run(f"cot {arguments} --json --max-tokens 9 --prefill 'So '").stdout)
    assert (result["answer"], result["text"], result["usage"]["calls"]) == ("B", "So B", 2)
    first, second = result["calls"]
    assert first["prompt"].startswith("Which?\nA. x\nB. y\n")
    assert (first["node"], len(first["images"]), second["second_round"]) == ("chain", 2, True)
    assert [request.max_tokens for request in loaded[None].requests] == [9, 9]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("params.yaml --seed 5 --set seed=7", "7 False 0.5 x"),
        ("params.yaml --deep-look --shift -2 --name=--a=b", "1 True -2.0 --a=b"),
        ("--name 007 --deep_look true params.yaml", "1 True 0.5 007"),
        ("params.yaml --no-deep-look --question --name", "1 False 0.5 x"),
    ],
)
def test_params_are_flags(loaded, arguments, expected):
    assert json.loads(run(f"{arguments} --json").stdout)["answer"] == expected


def test_help_lists_the_strategys_params(loaded):
    shown = run("params.yaml --help").stdout
    for expected in ("--set seed=", "--deep-look", "[bold]How[/bold] far. Default: 0.5."):
        assert expected in shown
    assert not loaded


def test_roles(loaded):
    run("judged.yaml --model small --role judge=large")
    assert {name: len(model.requests) for name, model in loaded.items()} == {"small": 0, "large": 1}


def test_a_role_that_no_node_uses_is_named_and_not_loaded(loaded):
    assert "did you mean 'judge'" in run("judged.yaml --model small --role jugde=large").stderr
    assert list(loaded) == ["small"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("self_refin", "did you mean 'self_refine'"),
        ("missing.yaml", "missing.yaml"),
        ("broken.yaml", "broken.yaml:2:"),
        ("broken.yaml --help", "broken.yaml:2:"),
        ("self_refine --k many", "whole number"),
        ("self_refine --k", "--k needs a value"),
        ("self_refine --rounds 2", "unknown option --rounds"),
        ("cot --questoin Q", "did you mean '--question'"),
        ("cot 'How many dogs?'", "in quotes after --question"),
        ("cot --question Q --image red.png red.png", "an --image of its own"),
        ("cot --set k", "PARAM=VALUE"),
        ("cot --role judge", "NAME=MODEL"),
        ("cot --question Q --image missing.png", "missing.png"),
        ("cot --question Q --image params.yaml", "not an image"),
        ("cot --question Q --kind mcq", "must be one of"),
        ("cot --question ''", "not empty"),
        ("cot --image red.png", "need a --question"),
        ("cot --limit-calls 0", "above 0"),
        ("cot --base-url http://127.0.0.1:1 --dtype float32", "for local weights"),
    ],
)
def test_a_mistake_exits_2_before_a_model_loads(loaded, arguments, message):
    result = run(arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert not loaded


@pytest.mark.filterwarnings("default")
def test_a_huge_photo_gets_one_line_and_no_warning_of_pillows():
    Path("huge.pbm").write_bytes(b"P4 12000 9000 ")
    assert run("cot --question Q --image huge.pbm").stderr.splitlines() == [
        "huge.pbm is 12000x9000, which is over 64,000,000 pixels; scale it down"
    ]


def test_a_limit_ends_the_run_with_a_message(loaded):
    result = run("self_refine --limit-calls 2")
    assert result.exit_code == 2
    assert "limit of 2 calls" in result.stderr


def test_a_reply_cannot_drive_the_terminal(loaded):
    loaded.reply = "[/bold] :smile: \x1b[2J <answer>[red]x</answer>"
    shown = run("cot --question Q").stdout
    assert "[/bold] :smile: \\x1b[2J" in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize(
    ("arguments", "advised"), [("cot", True), ("cot --prefill First,", False), ("baseline", False)]
)
def test_short_chains_bring_the_advice_to_prefill(loaded, arguments, advised):
    assert ("--prefill" in run(arguments).stderr) == advised


def test_a_files_stem_is_met_with_its_name():
    assert "write 'params.yaml'" in run("params").stderr
