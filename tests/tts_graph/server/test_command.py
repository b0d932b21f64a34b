"""`tts-graph serve`, and the examples of its page."""

import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from importlib.resources import files

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from tests.tts_graph.server.serving import body, refusal
from tests.tts_graph.test_docs import blocks
from tts_graph import ScriptedModel
from tts_graph.cli.app import app
from tts_graph.server import listening
from tts_graph.server.access import KEY_VARIABLE

BUDGETED = """
params: {budget: 10}
nodes:
  reply: {type: sample, prompt: "{{ question }}", max_tokens: "{{ budget }}"}
output: "{{ reply }}"
"""


@pytest.fixture
def serve(monkeypatch, loaded):
    """Run the command up to where it would listen, and give its result and a client of its app."""
    clients, opened = [], ExitStack()
    monkeypatch.delenv(KEY_VARIABLE, raising=False)

    def run(server, sockets):
        clients.append(opened.enter_context(TestClient(server.config.app, "http://localhost/v1")))

    def serve(*words):
        result = CliRunner().invoke(app, ["serve", "--port", "0", *words])
        return result, clients.pop() if clients else None

    monkeypatch.setattr(listening.Server, "run", run)
    with opened:
        yield serve


def test_by_default_it_serves_the_bundled_strategies_on_one_model(serve, loaded):
    _, client = serve()
    names = {model["id"] for model in client.get("models").json()["data"]}
    assert {"baseline", "self_refine", "adaptive_consistency"} <= names
    assert "refine" not in names
    many = client.post("chat/completions", json=body(model="self_consistency", params={"n": 257}))
    assert "256 calls" in many.text
    assert len(loaded) == 1


def test_flags_set_params_and_limits(serve):
    _, client = serve("cot", "self_refine", "--k", "1", "--limit-calls", "2", "--max-body-mib", "1")
    usual = client.post("chat/completions", json=body(model="self_refine"))
    more = client.post("chat/completions", json=body(model="self_refine", params={"k": 2}))
    assert usual.json()["tts_graph"]["calls"] == 2
    assert refusal(more)[1] == "limit_exceeded"
    assert client.post("chat/completions", content=b" " * (2**20 + 1)).status_code == 413


def test_a_param_cannot_lift_the_token_budget(serve, loaded, tmp_path):
    (tmp_path / "budgeted.yaml").write_text(BUDGETED)
    _, client = serve(str(tmp_path / "budgeted.yaml"))
    client.post("chat/completions", json=body(model="budgeted", params={"budget": 9999}))
    assert [call.max_tokens for call in loaded[None].requests] == [1024]


def test_the_key_comes_from_the_environment(serve, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "open-sesame\n")
    result, client = serve("cot")
    assert client.get("models").status_code == 401
    assert client.get("models", headers={"Authorization": "Bearer open-sesame"}).is_success
    assert "open-sesame" not in result.output


@pytest.mark.parametrize("key", [None, " "])
def test_beyond_loopback_it_needs_a_key(serve, loaded, monkeypatch, key):
    monkeypatch.delattr(listening, "_bound")  # so that even a failure of this test opens nothing
    monkeypatch.setenv("TTS_GRAPH_REMOTE_API_KEY", "for-another-server")
    if key:
        monkeypatch.setenv(KEY_VARIABLE, key)
    result, _ = serve("cot", "--host", "0.0.0.0")
    assert (result.exit_code, KEY_VARIABLE in result.output, loaded) == (2, True, {})


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("cot cot", "2 strategies are called 'cot'"),
        ("cot --k 2", "unknown option --k"),
        ("cot --set k=2", "has a param 'k'"),
        ("refine", "'solution' is required"),
    ],
)
def test_a_mistake_is_reported_before_a_model_loads(serve, loaded, words, message):
    result, _ = serve(*words.split())
    assert (result.exit_code, message in result.output, loaded) == (2, True, {})


def test_a_port_in_use_is_reported_before_a_model_loads(serve, loaded):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result, _ = serve("cot", "--port", str(taken.getsockname()[1]))
    assert (result.exit_code, "cannot listen" in result.output, loaded) == (2, True, {})


@pytest.mark.parametrize("library", ["fastapi", "uvicorn"])
def test_a_missing_extra_is_named(library):
    code = f"import sys; sys.modules[{library!r}] = None; from tts_graph.cli import app; app.main()"
    ran = subprocess.run([sys.executable, "-c", code, "serve"], capture_output=True, text=True)
    assert (ran.returncode, "tts-graph[serve]" in ran.stderr) == (2, True)


def test_the_pages_commands_run(serve):
    lines = "".join(blocks("server.md", "sh")).splitlines()
    commands = [shlex.split(line)[2:] for line in lines if line.startswith("tts-graph serve")]
    assert {serve(*words)[0].exit_code for words in commands} == {0}


def test_the_pages_examples_run(start, monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(files("tts_graph.cli") / "example.png", "chart.png")
    server = start(ScriptedModel("<answer>East</answer>"))
    code = "\n".join(blocks("server.md", "python"))
    exec(code.replace("http://127.0.0.1:8000/v1", server.url), {})
    assert capsys.readouterr().out == "East\n1.0\nEast"
