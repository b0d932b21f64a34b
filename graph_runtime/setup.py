"""What the caller decides about every run of a graph."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tts_graph.backends.base import Backend
from tts_graph.graph_runtime.limits import Limits


@dataclass(frozen=True, slots=True)
class Setup:
    model: Backend
    roles: Mapping[str, Backend] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)
    seed: int = 0
    max_tokens: int | None = None  # replaces the default budget, and caps every node
    prefill: str | None = None  # the default of `expect: tags` samples
    # The defaults of all samples:
    temperature: float | None = None
    top_p: float | None = None
    drop_images_after: int | None = None

    def backend(self, role: str | None) -> Backend:
        return self.roles.get(role or "", self.model)
