"""The transport against a real server."""

import dataclasses
import json
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import PIL.Image
import psutil
import pytest
from huggingface_hub import snapshot_download

from tests.backends.remote.mock_server import ask
from tts_graph.backends.base import BackendError
from tts_graph.backends.images import load_image
from tts_graph.backends.remote import RemoteModel, SamplingWarning

pytestmark = pytest.mark.real_model

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
STORY = ask("Write a long story about a fox.", temperature=1.0, max_tokens=22)


@pytest.fixture(scope="module")
def base_url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve") / "model"
    link_model_without_tiling(folder)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", "model"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--dtype", "float32"]
    with subprocess.Popen(command, cwd=folder.parent) as process:
        try:
            wait_until_healthy(process, f"http://127.0.0.1:{port}/health")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            if process.poll() is None:
                for worker in psutil.Process(process.pid).children(recursive=True):
                    worker.kill()
                process.kill()


def link_model_without_tiling(folder):
    """The real weights, with a processor that does not cut a small image into 17 tiles."""
    patterns = ["*.json", "*.txt", "*.jinja", "model.safetensors"]
    folder.mkdir()
    for file in Path(snapshot_download(MODEL, allow_patterns=patterns)).iterdir():
        if file.name == "preprocessor_config.json":
            config = json.loads(file.read_text()) | {"do_image_splitting": False}
            (folder / file.name).write_text(json.dumps(config))
        else:
            (folder / file.name).symlink_to(file)


def wait_until_healthy(process, url):
    deadline = time.monotonic() + 300
    while process.poll() is None and time.monotonic() < deadline:
        try:
            urllib.request.urlopen(url).close()
        except OSError:
            time.sleep(0.2)
        else:
            return
    pytest.fail("transformers serve did not start")


async def test_an_image_is_seen(base_url):
    image = load_image(PIL.Image.new("RGB", (64, 64), "red"))
    request = ask("What colour is this image?", (image,), max_tokens=8)
    reply = await RemoteModel("model", base_url).generate(request)
    assert "red" in reply.text.lower()
    assert reply.prompt_tokens > 64
    assert reply.logprobs is None


async def test_streaming_length_and_stop_strings(base_url):
    model, heard = RemoteModel("model", base_url), []
    request = dataclasses.replace(STORY, temperature=0, max_tokens=8)
    whole = await model.generate(request)
    assert (whole.truncated, whole.completion_tokens) == (True, 8)
    stop = whole.text[-8:]
    stopped = await model.generate(dataclasses.replace(request, stop=(stop,)), heard.append)
    assert stopped.text == "".join(heard) == whole.text.partition(stop)[0]
    assert not stopped.truncated


async def test_samples_differ_and_follow_their_seed(base_url):
    model = RemoteModel("model", base_url)
    requests = [dataclasses.replace(STORY, seed=seed, max_tokens=8) for seed in (1, 2, 1)]
    first, second, again = [(await model.generate(request)).text for request in requests]
    assert first == again != second


async def test_as_a_generic_server_it_is_caught_ignoring_temperature(base_url):
    model = RemoteModel("model", base_url, server="generic")
    with pytest.warns(SamplingWarning):
        for seed in range(4):
            await model.generate(dataclasses.replace(STORY, seed=seed))


@pytest.mark.parametrize("server", [None, "generic"])
async def test_prefill_is_refused(base_url, server):
    with pytest.raises(BackendError, match="prefill"):
        await RemoteModel("model", base_url, server=server).generate(ask(prefill="So"))
