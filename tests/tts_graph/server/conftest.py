import pytest

import tts_graph
from tests.tts_graph.server.serving import Running
from tts_graph.server.limits import Capacity

STRATEGIES = ("baseline", "cot", "self_consistency")


@pytest.fixture
def start():
    servers = []

    def start(model, strategies=STRATEGIES, *, api_key=None, capacity=None, **options):
        graphs = [tts_graph.load(strategy, model, **options) for strategy in strategies]
        servers.append(Running(graphs, capacity or Capacity(), api_key))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
        server.http.close()


@pytest.fixture(scope="module")
def _shared():
    model = tts_graph.ScriptedModel("I count them. <answer>7</answer>")
    limits = tts_graph.Limits(calls=20)
    graphs = [tts_graph.load(name, model, limits=limits, max_tokens=50) for name in STRATEGIES]
    server = Running(graphs, Capacity(body_mib=2), None)
    server.requests = model.requests
    yield server
    server.stop()
    server.http.close()


@pytest.fixture
def server(_shared):
    """One server for a whole file, with the `requests` that reached its model in this test."""
    _shared.requests.clear()
    return _shared
