import os

import pytest

from tests.backends.remote.mock_server import MockServer
from tts_graph.backends.remote import RemoteModel


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "TTS_GRAPH_REMOTE_")):
            monkeypatch.delenv(name)


@pytest.fixture
def server():
    with MockServer() as running:
        yield running
        running.shutdown()


@pytest.fixture
def connect(server):
    """Make a model on the mock, which lists it as `owned_by` the given owner."""
    models = []

    def connect(owner=None, **options):
        server.card = owner and {"id": "m", "owned_by": owner}
        models.append(RemoteModel("m", **{"base_url": server.url, "max_retries": 0, **options}))
        return models[-1]

    yield connect
    for model in models:
        model.close()
