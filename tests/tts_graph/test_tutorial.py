"""Follows docs/tutorial.md from top to bottom, as a reader would."""

import re
import shlex
import shutil
from importlib.resources import files
from pathlib import Path

from typer.testing import CliRunner

from tts_graph.cli.app import app

PAGE = Path(__file__).parents[2] / "docs" / "tutorial.md"


def run(line):
    result = CliRunner().invoke(app, shlex.split(line)[1:])
    assert result.exit_code == 0, result.output
    return result.output


def follow_session(block):
    for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        line, _, shown = step.partition("\n")
        start, is_cut, _ = shown.partition("\n...\n")
        assert run(line)[: len(start) if is_cut else None] == start


def edit_strategy(block):
    path = Path("careful.yaml")
    path.write_text(path.read_text().splitlines(keepends=True)[0] + block)


def run_tests(block):
    names = {}
    exec(block, names)
    tests = [test for name, test in names.items() if name.startswith("test_")]
    assert tests
    for test in tests:
        test()


def test_every_step_works_and_prints_what_it_shows(tmp_path, monkeypatch, loaded):
    monkeypatch.chdir(tmp_path)
    shutil.copy(files("tts_graph.cli") / "example.png", "chart.png")
    steps = {"sh": run, "console": follow_session, "yaml": edit_strategy}
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.S | re.M)
    for language, block in blocks:
        for part in block.splitlines() if language == "sh" else [block]:
            loaded.clear()
            (steps | {"python": run_tests})[language](part)
    assert Path("careful.html").is_file()
