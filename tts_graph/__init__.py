"""Test-time scaling for vision-language models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tts_graph.agents import as_node, as_tool
    from tts_graph.api import load
    from tts_graph.backends.base import Backend
    from tts_graph.backends.images import Image
    from tts_graph.backends.local.model import LocalModel
    from tts_graph.backends.remote import RemoteModel
    from tts_graph.backends.scripted import ScriptedModel
    from tts_graph.chat import ChatStrategy
    from tts_graph.errors import TtsGraphError
    from tts_graph.evaluation import evaluate
    from tts_graph.extending import register_filter, register_primitive
    from tts_graph.graph_runtime.answers import extract_answer
    from tts_graph.graph_runtime.limits import LimitError, Limits
    from tts_graph.graph_runtime.reply import Reply
    from tts_graph.graph_runtime.short_chains import short_chains_notice

__all__ = [
    "Backend",
    "ChatStrategy",
    "Image",
    "LimitError",
    "Limits",
    "LocalModel",
    "RemoteModel",
    "Reply",
    "ScriptedModel",
    "TtsGraphError",
    "as_node",
    "as_tool",
    "evaluate",
    "extract_answer",
    "load",
    "register_filter",
    "register_primitive",
    "short_chains_notice",
]

# Each name is imported on first use, since torch and LangGraph take seconds to import.
_MODULES = {
    "Backend": "backends.base",
    "ChatStrategy": "chat",
    "Image": "backends.images",
    "LimitError": "graph_runtime.limits",
    "Limits": "graph_runtime.limits",
    "LocalModel": "backends.local.model",
    "RemoteModel": "backends.remote",
    "Reply": "graph_runtime.reply",
    "ScriptedModel": "backends.scripted",
    "TtsGraphError": "errors",
    "as_node": "agents",
    "as_tool": "agents",
    "evaluate": "evaluation",
    "extract_answer": "graph_runtime.answers",
    "load": "api",
    "register_filter": "extending",
    "register_primitive": "extending",
    "short_chains_notice": "graph_runtime.short_chains",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'tts_graph' has no attribute {name!r}")
    return getattr(import_module(f"tts_graph.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
