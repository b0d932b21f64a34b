import re
import shlex
import shutil
from importlib.resources import files
from pathlib import Path

import pytest
from typer.testing import CliRunner

import tts_graph
from tests.tts_graph.command_reference import PAGE, updated_page
from tts_graph.cli.app import app


def blocks(page, language):
    text = (PAGE.parent / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.fixture(autouse=True)
def chart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(files("tts_graph.cli") / "example.png", "chart.png")


def test_the_command_reference_is_current():
    hint = "run: python -m tests.tts_graph.command_reference"
    assert PAGE.read_text(encoding="utf-8") == updated_page(), hint


@pytest.mark.usefixtures("registry")
@pytest.mark.parametrize(("page", "start"), [("python.md", "B "), ("agents.md", "B\n")])
def test_the_python_examples_run(page, start, monkeypatch, capsys):
    for strategy in blocks(page, "yaml"):  # each names its file in its first line
        Path(strategy.split()[1]).write_text(strategy)
    model = tts_graph.ScriptedModel("<answer>B</answer>")
    monkeypatch.setitem(vars(tts_graph), "LocalModel", lambda *names, **options: model)
    exec("\n".join(blocks(page, "python")), {})
    assert capsys.readouterr().out.startswith(start)


@pytest.mark.parametrize("line", "".join(blocks("cli.md", "sh")).replace("\\\n", "").splitlines())
def test_the_commands_run(loaded, line):
    assert CliRunner().invoke(app, shlex.split(line, comments=True)[1:]).exit_code == 0
