from functools import cache

import pytest

from tests.backends.tiny_models import save_tiny_model
from tts_graph.backends.local.model import LocalModel


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a family's tiny random model."""
    return cache(lambda family: str(save_tiny_model(family, tmp_path_factory.mktemp(family))))


@pytest.fixture
def load(tiny):
    return lambda family="qwen3_vl", **options: LocalModel(tiny(family), dtype="float32", **options)
