"""The command line, the runtime and the engine together."""

import json
import subprocess
import sys

import pytest

import tts_graph
from tests.backends.local.driving import noise
from tests.backends.tiny_models import save_tiny_model


def test_tokens_stream_from_the_engine_through_the_graph(tmp_path):
    model = tts_graph.LocalModel(str(save_tiny_model("idefics3", tmp_path)))
    graph = tts_graph.load("baseline", model=model, max_tokens=20)
    task = {"question": "What is it?", "images": [noise(1)]}
    chunks = list(graph.stream(task, stream_mode=["custom", "values"]))
    pieces = [
        chunk["text"] for mode, chunk in chunks if mode == "custom" and chunk["event"] == "token"
    ]
    assert len(pieces) > 1
    assert "".join(pieces) == graph.invoke(task)["text"]


@pytest.mark.real_model
def test_the_readme_command_runs_on_a_real_model():
    command = "run self_refine --k 3 --image-size 512 --max-tokens 24 --json"
    model = "--model=HuggingFaceTB/SmolVLM-256M-Instruct"
    done = subprocess.run(
        [sys.executable, "-m", "tts_graph", *command.split(), model],
        capture_output=True,
        text=True,
        check=True,
    )
    result = json.loads(done.stdout)
    assert [call["node"] for call in result["calls"] if not call["second_round"]] == [
        "draft",
        *["revised"] * 3,
    ]
    assert result["answer"] in ("A", "B", "C", "D")
    assert "bundled example" in done.stderr
    assert "Traceback" not in done.stderr
    assert "Warning" not in done.stderr
