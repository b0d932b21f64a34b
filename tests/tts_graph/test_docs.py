import re
import shlex
import shutil
from importlib.resources import files
from pathlib import Path

import pytest
from typer.testing import CliRunner

import tts_graph
from tests.tts_graph.command_reference import PAGE, updated_page
from tts_graph.backends.images import MAX_FILE_BYTES, MAX_PIXELS
from tts_graph.cli.app import app
from tts_graph.graph_runtime.limits import DEFAULT_CALLS
from tts_graph.server import limits as server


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


def test_the_limits_page_has_the_figures_of_the_code():
    expected = {
        "Calls": f"{DEFAULT_CALLS:,}",
        "One image": f"{MAX_PIXELS // 10**6} million pixels, {MAX_FILE_BYTES >> 20} MiB",
        "Requests in progress": f"{server.Capacity().requests}",
        "Body, with or without `Content-Length`": f"{server.Capacity().body_mib} MiB",
        "Commas and opening brackets in a body": f"{server.MAX_JSON_VALUES:,}",
        "Messages": f"{server.MAX_MESSAGES}, of {server.MAX_PARTS} parts each, "
        f"with {server.MAX_CHARACTERS:,} characters in all",
        "Images": f"{server.MAX_IMAGES}, with {server.MAX_PIXELS // 10**6} million pixels in all",
        "Calls a request": f"{server.DEFAULT_CALLS}",
    }
    page = PAGE.with_name("limits.md").read_text(encoding="utf-8")
    assert [what for what, limit in expected.items() if f"| {what} | {limit} |" not in page] == []
