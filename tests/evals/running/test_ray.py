"""On a real Ray cluster on this machine."""

import json
import os
import subprocess
import sys

import psutil
import pytest
import ray

from tests.backends.remote.mock_server import Reply
from tests.evals.running.helpers import TAGGED, query, write_rows
from tests.evals.running.ray_models import Loader
from tts_graph import ScriptedModel, TtsGraphError, evaluate
from tts_graph.evals.running import ray_workers
from tts_graph.evals.running.experiment import Experiment
from tts_graph.evals.running.ray_cluster import open_cluster
from tts_graph.evals.running.runner import Controls, run_experiment


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with open_cluster(Loader, 2, None, None, "cpu"):
        yield


def run(folder, model):
    experiment = Experiment(
        strategies="self_consistency",
        params={"n": 3},
        data=write_rows(folder, 24),
        models=str(model),
    )
    return run_experiment(
        experiment, folder / "run", lambda: open_cluster(Loader, 2, None, None, "cpu"), Controls()
    )


def test_workers_share_the_questions_and_keep_each_together(tmp_path):
    summary = run(tmp_path, tmp_path)
    assert (summary.generated_calls, summary.results[0].correct) == (72, 12)
    assert query(tmp_path / "run", "SELECT count(DISTINCT text) FROM calls") == [(2,)]
    assert query(
        tmp_path / "run", "SELECT DISTINCT count(DISTINCT text) FROM calls GROUP BY result"
    ) == [(1,)]


@pytest.mark.parametrize("restarts", [3, 0])
def test_a_worker_that_dies_loses_nothing(tmp_path, monkeypatch, restarts):
    monkeypatch.setattr(ray_workers, "RESTARTS", restarts)
    (tmp_path / "die-once").touch()
    summary = run(tmp_path, tmp_path)
    assert not (tmp_path / "die-once").exists()
    assert (summary.generated_calls, summary.failed_calls, summary.results[0].correct) == (
        72,
        0,
        12,
    )


def test_the_command_joins_a_running_cluster(server, data, out):
    server.respond = lambda body: Reply([TAGGED])
    address = ray.get_runtime_context().gcs_address
    flags = [
        f"--data={data}",
        f"--out={out}",
        f"--ray-address={address}",
        f"--base-url={server.url}",
    ]
    printed = subprocess.check_output(
        [sys.executable, "-m", "tts_graph", "eval", "cot", "--model=m", "--json", *flags],
        env={**os.environ, "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"},  # stay on loopback
        timeout=120,
    )
    assert json.loads(printed)["results"][0]["correct"] == 2


def test_a_model_that_workers_cannot_load_is_a_plain_error(tmp_path):
    with pytest.raises(TtsGraphError, match=r"^cannot load the model absent$"):
        run(tmp_path, "absent")


def test_workers_that_do_not_fit_are_refused(data, out):
    with pytest.raises(TtsGraphError, match="there is room for"):
        evaluate("cot", data, out=out, model=ScriptedModel("A"), workers=999, gpus_per_worker=1)


def test_the_cluster_has_no_process_that_reports_on_this_machine():
    commands = [
        " ".join(child.cmdline())
        for child in psutil.Process().children()
        if child.status() != "zombie"
    ]
    assert any("--node-ip-address=127.0.0.1" in command for command in commands)
    assert not any("UsageStatsHead" in command for command in commands)
