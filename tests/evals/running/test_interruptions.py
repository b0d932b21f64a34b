"""Real processes, against a server on loopback that stops answering."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from tests.backends.remote.mock_server import Reply
from tests.evals.running.helpers import TAGGED, query, shown, write_rows
from tts_graph import ScriptedModel, evaluate
from tts_graph.evals.store import StoreError

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

# A test run that was started in the background would hand down its deafness to Ctrl-C.
COMMAND = """
import signal
from tts_graph.cli.app import main
signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_loses_only_its_calls_in_flight(server, data, out, stop, status):
    released, held = threading.Event(), []

    def respond(body):
        """Each row's scene graph is written, but only the first row is answered."""
        if "Scene graph: " in str(body) and "is 0?" not in str(body):
            held.append(body)
            released.wait(120)
        return Reply(["A"])

    server.respond = respond
    options = {"out": out, "model": "m", "base_url": server.url}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    arguments = [sys.executable, "-c", COMMAND, "eval", "ccot", f"--data={data}", *flags]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: len(held) == 3 and shown(out) == {"ccot": ["A"]})
            with pytest.raises(StoreError, match="another evaluation is writing here"):
                evaluate("ccot", data, **options)
            process.send_signal(stop)
            errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
            released.set()
    assert process.returncode == status and "Traceback" not in errors
    assert shown(out) == {"ccot": ["A"]}
    summary = evaluate("ccot", data, **options)
    assert (summary.generated_calls, summary.reused_calls) == (3, 5)
    assert shown(out) == {"ccot": ["A"] * 4}


def test_a_full_disk_stops_the_run_and_it_resumes(tmp_path, out):
    import resource

    data, model = write_rows(tmp_path, 40), ScriptedModel(TAGGED)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, before[1]))
    try:
        with pytest.raises(StoreError, match="the same command resumes"):
            evaluate("cot", data, out=out, model=model, concurrency=2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    [(saved,)] = query(out, "SELECT count(*) FROM replies")
    assert 0 < saved < 40 and len(model.requests) <= saved + 2
    summary = evaluate("cot", data, out=out, model=model)
    assert (summary.generated_calls, summary.results[0].correct) == (40 - saved, 20)


def test_a_server_gets_as_many_calls_at_once_as_were_asked_for(server, tmp_path, out):
    together = threading.Barrier(40, timeout=60)

    def respond(body):
        together.wait()
        return Reply(["A"])

    server.respond = respond
    data = write_rows(tmp_path, 40, "forty.jsonl")
    evaluate("baseline", data, out=out, model="m", base_url=server.url, concurrency=40)
    assert shown(out) == {"baseline": ["A"] * 40}
