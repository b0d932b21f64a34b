import pytest

from tests.backends.remote.conftest import no_ambient_settings, server  # noqa: F401
from tests.evals.running.helpers import write_rows
from tests.tts_graph.conftest import loaded  # noqa: F401


@pytest.fixture
def data(tmp_path):
    return write_rows(tmp_path, 4)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"
