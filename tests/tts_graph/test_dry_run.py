import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from tests.dsl.runnable import RUNNABLE
from tts_graph.cli.app import app


def dry_run(*words):
    return CliRunner().invoke(app, ["run", *map(str, words), "--dry-run"])


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "s.yaml").write_text(text)
        return tmp_path / "s.yaml"

    return write


@pytest.mark.parametrize("name", RUNNABLE)
def test_every_node_of_a_bundled_strategy_is_reached(name, loaded):
    data = json.loads(dry_run(name, "--json").stdout)
    assert (bool(data["calls"]), data["unreached"], loaded) == (True, [], {})


def test_the_prompts_are_those_of_a_real_run(loaded):
    planned = json.loads(dry_run("self_refine", "--k", 1, "--json").stdout)["calls"]
    loaded.reply = "[reply of draft/chain] <answer>A</answer>"
    real = CliRunner().invoke(app, ["run", "self_refine", "--k", "1", "--json"])
    made = json.loads(real.stdout)["calls"]
    for key in ("path", "prompt", "images"):
        assert [call[key] for call in planned] == [call[key] for call in made]


def test_equal_prompts_are_printed_once_with_their_settings():
    shown = dry_run("self_consistency", "--max-tokens", 64, "--prefill", "First,").stdout
    assert shown.count("Think step by step.") == 1
    assert "and 9 more like it" in shown
    assert "temperature 0.8, top_p 0.95, max_tokens 64" in shown
    assert "prefill: First," in shown


def test_both_branches_are_shown_and_unreached_nodes_are_named(file):
    result = dry_run(
        file("""
nodes:
  a: {type: baseline}
  low: {type: sample, prompt: Doubt, when: "{{ a.confidence < 0.5 }}"}
  high: {type: sample, prompt: Trust, when: "{{ a.confidence >= 0.5 }}"}
  long: {type: cot, when: "{{ a.truncated }}"}
output: "{{ low or high or long }}"
""")
    )
    before, _, after = result.stdout.partition("Only when replies are sure")
    assert ("Doubt" in before, "Trust" in after) == (True, True)
    assert "stand-ins: long/chain" in result.stderr


def test_a_failing_template_keeps_the_prompts_before_it(file):
    result = dry_run(
        file("""
nodes:
  a: {type: sample, prompt: Give a box, expect: text}
  b: {type: sample, prompt: "{{ a.text.split(',')[3] }}"}
output: "{{ b }}"
""")
    )
    assert (result.exit_code, "Give a box" in result.stdout) == (2, True)
    assert "stand-ins" in result.stderr
    assert "s.yaml:4:" in result.stderr


def test_a_loop_of_busy_templates_is_stopped(file, monkeypatch):
    monkeypatch.setattr("tts_graph.graph_runtime.limits.TEMPLATE_STEPS_PER_CALL", 10)
    busy = '{type: value, repeat: 100, of: "{{ range(1000) | sort | length + history | length }}"}'
    result = dry_run(file(f'nodes: {{a: {busy}}}\noutput: "{{{{ a }}}}"'))
    assert "20,000 steps in templates" in result.stderr


def test_a_question_stays_text():
    shown = dry_run("cot", "--question", "[red]{{ 1 }}\x1b[2J").stdout
    assert "[red]{{ 1 }}\\x1b[2J" in shown


def test_it_imports_no_slow_library():
    script = (
        "import sys; from tts_graph.cli.app import app;"
        "app('run self_consistency --question Why? --dry-run'.split(), standalone_mode=False);"
        "print({'torch', 'langgraph', 'langchain_core', 'sympy'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.splitlines()[-1] == "set()"
