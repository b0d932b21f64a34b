"""Test-time scaling for vision-language models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tts_graph.api import load
    from tts_graph.backends.base import Backend
    from tts_graph.backends.local.model import LocalModel
    from tts_graph.backends.remote import RemoteModel
    from tts_graph.backends.scripted import ScriptedModel
    from tts_graph.chat import ChatStrategy
    from tts_graph.errors import TtsGraphError
    from tts_graph.evaluation import evaluate
    from tts_graph.graph_runtime.answers import extract_answer
    from tts_graph.graph_runtime.limits import LimitError, Limits

__all__ = [
    "Backend",
    "ChatStrategy",
    "LimitError",
    "Limits",
    "LocalModel",
    "RemoteModel",
    "ScriptedModel",
    "TtsGraphError",
    "evaluate",
    "extract_answer",
    "load",
]

# Each name is imported on first use, since torch and LangGraph take seconds to import.
_MODULES = {
    "Backend": "backends.base",
    "ChatStrategy": "chat",
    "LimitError": "graph_runtime.limits",
    "Limits": "graph_runtime.limits",
    "LocalModel": "backends.local.model",
    "RemoteModel": "backends.remote",
    "ScriptedModel": "backends.scripted",
    "TtsGraphError": "errors",
    "evaluate": "evaluation",
    "extract_answer": "graph_runtime.answers",
    "load": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'tts_graph' has no attribute {name!r}")
    return getattr(import_module(f"tts_graph.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
