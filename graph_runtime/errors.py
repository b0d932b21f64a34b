"""The error that a primitive raises about its own keys."""

from tts_graph.errors import TtsGraphError


class NodeError(TtsGraphError):
    """A node's keys do not fit together. It is reported with the node's place in its file."""
