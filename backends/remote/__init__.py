"""Models that run somewhere else, behind an OpenAI-style server."""

from tts_graph.backends.remote.model import RemoteModel
from tts_graph.backends.remote.sampling_watch import SamplingWarning

__all__ = ["RemoteModel", "SamplingWarning"]
