"""LangChain's own suites. They skip the features that a strategy does not claim."""

from importlib.resources import files

import httpx
import pytest
from langchain_tests.integration_tests import ChatModelIntegrationTests
from langchain_tests.unit_tests import ChatModelUnitTests

from tts_graph import ChatStrategy, ScriptedModel


class Claims:
    chat_model_class = ChatStrategy
    has_tool_calling = has_tool_choice = has_structured_output = False
    supports_model_override = False
    supports_image_inputs = True

    @property
    def chat_model_params(self):
        model = ScriptedModel("Hello there. <answer>Hi</answer>")
        return {"strategy": "self_refine", "model": model, "k": 1}


class TestUnit(Claims, ChatModelUnitTests):
    pass


class TestIntegration(Claims, ChatModelIntegrationTests):
    @pytest.fixture(autouse=True)
    def image_without_a_download(self, monkeypatch):
        image = (files("tts_graph.cli") / "example.png").read_bytes()
        monkeypatch.setattr(httpx, "get", lambda url, **options: httpx.Response(200, content=image))
