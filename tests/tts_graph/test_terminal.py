"""What the commands write to standard error while they work."""

import os
import subprocess
import sys
import warnings

import pytest
from rich.console import Console
from typer.testing import CliRunner

from tts_graph import ScriptedModel
from tts_graph.backends.remote import SamplingWarning
from tts_graph.cli import eval_progress
from tts_graph.cli.app import app
from tts_graph.evals.running.status import Count, Status
from tts_graph.models import ModelLoader


@pytest.mark.filterwarnings("default")
def test_a_warning_is_one_plain_line(monkeypatch):
    message = "The server [red]seems[/red] to ignore temperature. " * 3 + "Turn sampling on."

    def reply(request):
        warnings.warn(message, SamplingWarning, stacklevel=1)
        return "A"

    monkeypatch.setattr(ModelLoader, "_load", lambda self, name: ScriptedModel(reply))
    printed = CliRunner().invoke(app, ["run", "baseline"]).stderr
    assert message in printed.splitlines()
    assert "SamplingWarning" not in printed


def test_a_log_gets_short_progress_lines(capsys):
    counts = {(f"strategy_{number}", 300): Count(4, 3) for number in range(20)}
    eval_progress.EvalProgress().update(Status("model", 80, done=80, counts=counts))
    assert capsys.readouterr().err == "model: 80/80\n"


def test_a_download_has_the_terminal_to_itself(monkeypatch):
    # A live display takes over sys.stderr, and would print each update of a bar as a new line.
    terminal = Console(stderr=True, force_terminal=True, force_interactive=True)
    monkeypatch.setattr(eval_progress, "stderr", terminal)
    own, progress, is_free = sys.stderr, eval_progress.EvalProgress(), []
    with progress.shown():
        for status in (Status("Loading a"), Status("a", 8), Status("Loading b"), Status("b", 8)):
            progress.update(status)
            is_free.append(sys.stderr is own)
    assert [*is_free, sys.stderr is own] == [True, False, True, False, True]


def test_text_that_the_outputs_encoding_lacks_is_escaped():
    command = [sys.executable, "-m", "tts_graph", "run", "cot", "--dry-run", "--question=Déjà 猫?"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "Déjà \\u732b?" in printed.decode("cp1252")
