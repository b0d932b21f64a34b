from unittest.mock import patch

import pytest

from tts_graph import ScriptedModel
from tts_graph.dsl import keys, sandbox
from tts_graph.graph_runtime.primitives import PRIMITIVES
from tts_graph.models import ModelLoader


class Loaded(dict):
    """The models that were loaded, by name."""

    reply = "It is the tallest. <answer>C</answer>"


@pytest.fixture
def loaded(monkeypatch):
    """Load a scripted model in place of any named one."""
    models = Loaded()

    def load(self, name):
        assert name not in models
        models[name] = ScriptedModel(models.reply, name=name or "default")
        return models[name]

    monkeypatch.setattr(ModelLoader, "_load", load)
    return models


@pytest.fixture
def registry():
    """Forget the primitives and filters that a test registers."""
    with patch.dict(PRIMITIVES), patch.dict(keys.PRIMITIVES), patch.dict(sandbox.SANDBOX.filters):
        yield
