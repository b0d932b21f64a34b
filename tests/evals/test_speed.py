"""The benchmark gives every contender the same work. No test asserts on its times."""

from itertools import islice

import pytest

from tests.backends.tiny_models import save_tiny_model
from tts_graph.errors import TtsGraphError
from tts_graph.evals.speed.bench import OURS, Bench
from tts_graph.evals.speed.ours import Contender
from tts_graph.evals.speed.parity import logprob_errors
from tts_graph.evals.speed.workloads import Workload, new_images, read_workloads


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    folder = save_tiny_model("idefics3", tmp_path_factory.mktemp("model"))
    return {"model": str(folder), "device": "cpu", "dtype": "float32"}


def test_a_peer_reads_and_writes_as_many_tokens_as_we_do(settings, tmp_path):
    (uneven,) = read_workloads(["uneven"])
    workload = uneven.model_copy(
        update={"params": {"samples": 3, "tokens": 6, "fewer": 2}, "image_size": 64}
    )
    notes = []
    bench = Bench(settings, ["batched"], 2, [], new_images(None, tmp_path), tmp_path, notes.append)
    timings = bench.run([workload])
    assert {key: len(timing.seconds) for key, timing in timings.items()} == {
        ("uneven", OURS): 2,
        ("uneven", "batched"): 1,
    }
    assert not [note for note in notes if "unequal" in note]


def test_calls_are_sorted_into_waves_and_shared_ones_counted_once(settings, tmp_path):
    workload = Workload(name="w", strategies=["cot", "self_refine"], interface="eval", budgets=[4])
    contender = Contender(settings | {"workload": workload.model_dump()})
    images = list(islice(new_images(None, tmp_path), 2))
    contender.answer(images)
    every, distinct = (script["lanes"] for script in contender.scripts(images))
    assert [len(lane) for lane in every] == [2, 8, 2, 8]
    calls = [call for lane in distinct for wave in lane for call in wave]
    assert len({(call["prompt"], *call["images"]) for call in calls}) == len(calls) <= 16


def test_the_parity_check_measures_precision(settings, tmp_path):
    images = list(islice(new_images(None, tmp_path), 2))
    exact, _ = logprob_errors(settings["model"], "cpu", "float32", images)
    rough, stock = logprob_errors(settings["model"], "cpu", "bfloat16", images)
    assert exact < 1e-4 < rough < 2 * stock


def test_an_unknown_workload_is_named():
    with pytest.raises(TtsGraphError, match="no workload 'vot'"):
        read_workloads(["vot"])
