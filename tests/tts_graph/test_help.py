"""Every command's --help, at 80 columns."""

import re

import pytest
import typer.main
from typer.testing import CliRunner

from tts_graph.cli.app import app
from tts_graph.cli.terminal import stdout


def commands(command, words=()):
    yield pytest.param(words, command, id=" ".join(words))
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, (*words, word))


@pytest.fixture
def page(monkeypatch):
    monkeypatch.setattr(stdout, "_width", 80)
    return lambda *words: CliRunner().invoke(app, words).stdout


@pytest.mark.parametrize(("words", "command"), list(commands(typer.main.get_command(app))))
def test_help_has_every_option_whole_and_no_python_types(page, words, command):
    shown = page(*words, "--help")
    assert not re.search(r"<(bool|str|int|float|path|list)|x[<>]=|…", shown)
    for part in command.params:
        assert part.help in " ".join(shown.split())


def test_help_shows_what_to_type(page):
    assert page("check", "-h").startswith("Usage: tts-graph check FILE... [OPTIONS]\n")
    shown = " ".join(page("serve", "self_refine", "-h").split())
    assert "serve [STRATEGY...] [OPTIONS]" in shown
    assert "--port N The port, or 0 for any free one. Default: 8000." in shown
    assert "--k INT Rounds of refinement. At least 0. Default: 3." in shown
