from functools import cache

import pytest

from tests.backends.tiny_models import save_tiny_model


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a family's tiny random model."""
    return cache(lambda family: str(save_tiny_model(family, tmp_path_factory.mktemp(family))))
