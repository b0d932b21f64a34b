"""How far an evaluation has come, for a progress bar."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tts_graph.evals.running.sweep import Arm


@dataclass(slots=True)
class Count:
    judged: int = 0
    correct: int = 0


@dataclass(slots=True)
class Status:
    """One stage. `total` counts results, and is None for a stage of unknown length."""

    stage: str
    total: int | None = None
    done: int = 0
    resumed: int = 0
    """Those of `done` that an earlier evaluation had finished."""
    failed: int = 0
    counts: dict[tuple[str, int], Count] = field(default_factory=dict)
    """By each arm's label and budget."""

    def add(self, arm: Arm, correct: bool | None) -> None:
        self.done += 1
        count = self.counts.setdefault((arm.label, arm.budget), Count())
        count.judged += correct is not None
        count.correct += bool(correct)


StatusListener = Callable[[Status], None]
