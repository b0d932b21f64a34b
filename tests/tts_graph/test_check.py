import subprocess
import sys

import typer
from typer.testing import CliRunner

from tts_graph.cli.check import check


def run_check(*files):
    app = typer.Typer()
    app.command()(check)
    return CliRunner().invoke(app, [str(file) for file in files])


def test_a_sound_strategy_passes():
    result = run_check("self_refine")
    assert (result.exit_code, result.stdout) == (0, "self_refine: ok\n")


def test_every_file_is_checked_and_mistakes_exit_2(tmp_path):
    broken = tmp_path / "my [bold] file.yaml"
    broken.write_text("nodes: {a: {type: cott}}\noutput: '{{ b }}'")
    result = run_check(broken, tmp_path / "gone.yaml", "cot")
    assert (result.exit_code, result.stdout) == (2, "cot: ok\n")
    places = [line.partition(": ")[0] for line in result.stderr.splitlines()]
    assert places == [f"{broken}:1:19", f"{broken}:2:13", str(tmp_path / "gone.yaml")]


def test_it_imports_no_model_or_graph_library():
    script = (
        "import sys; from tts_graph.cli.check import check; check(['self_refine']);"
        "print({'torch', 'langgraph', 'langchain_core'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.splitlines() == ["self_refine: ok", "set()"]


def test_a_warning_fails_only_when_strict(tmp_path):
    file = tmp_path / "s.yaml"
    file.write_text("params: {k: 1}\nnodes: {a: {type: cot}}\noutput: '{{ a }}'")
    result = run_check(file)
    assert (result.exit_code, result.stdout) == (0, f"{file}: 1 warning\n")
    assert result.stderr == f"{file}:1:10: warning: the param 'k' is never used\n"
    assert run_check(file, "--strict").exit_code == 2
