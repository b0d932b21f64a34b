"""What a benchmark defines: its source, its columns, how a row reads, and its metrics."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from tts_graph.evals.data.hub import HubSource
from tts_graph.evals.data.options import Choices
from tts_graph.evals.data.records import Columns, Fields, loose_spelling
from tts_graph.evals.data.row import Metadata
from tts_graph.graph_runtime.answers import Kind

Outcome = tuple[Metadata, bool]

COLUMNS: Columns = {
    "id": ("id", "index", "question_id"),
    "question": ("question",),
    "hint": ("hint",),
    "image": ("image", "images", "image_path"),
    "choices": ("choices", "options", "option"),
    "answer": ("gold", "answer"),
    "category": ("category",),
}

# Instructions that forbid reasoning; each strategy adds its own.
_ANSWER_DIRECTLY = re.compile(
    r"(?:Please answer directly with (?:only the letter of the correct option and nothing else"
    r"|a single word or number)|Answer in one sentence"
    r"|Answer the question using a single word or phrase"
    r"|Answer with the option's letter from the given choices directly)\.?\Z"
)


@dataclass(frozen=True, slots=True)
class Question:
    """The part of a row that each benchmark lays out in its own way."""

    stem: str
    choices: Choices | None
    kind: Kind
    gold: str | None
    also_correct: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Tally:
    rows: int
    correct: int

    @classmethod
    def of(cls, verdicts: Iterable[bool]) -> "Tally":
        counted = list(verdicts)
        return cls(len(counted), sum(counted))

    @property
    def accuracy(self) -> float | None:
        return self.correct / self.rows if self.rows else None


@dataclass(frozen=True, slots=True)
class Scores:
    """Fractions from 0 to 1. A metric whose denominator is zero is left out."""

    total: Tally
    metrics: dict[str, float]
    categories: dict[str, dict[str, Tally]]
    """By metadata field, then by its value."""


class Benchmark(ABC):
    name: ClassVar[str]
    title: ClassVar[str]
    hub: ClassVar[HubSource | None] = None
    size: ClassVar[int | None] = None
    headline: ClassVar[str] = "accuracy"
    """The metric that is quoted as the benchmark's score."""
    columns: ClassVar[Columns] = COLUMNS
    category_fields: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def question(self, fields: Fields) -> Question:
        """The question's text may be absent, as in a file of predictions."""

    def row_id(self, fields: Fields) -> str:
        """Empty if the row has none, and goes by its position."""
        return fields.text("id")

    def metadata(self, fields: Fields) -> Metadata:
        values = {name: ", ".join(fields.texts(name)) for name in self.category_fields}
        return {name: value for name, value in values.items() if value}

    def is_text_only(self, metadata: Metadata) -> bool:
        return False

    def group(self, metadata: Metadata) -> str | None:
        """Rows of one group are scored together, so they are sampled together."""
        return None

    def score(self, outcomes: Iterable[tuple[Metadata, bool | None]]) -> Scores:
        """Score each row's metadata and verdict. Rows without a gold answer (None) are left out."""
        judged = [(metadata, correct) for metadata, correct in outcomes if correct is not None]
        total = Tally.of(correct for _, correct in judged)
        metrics = {"accuracy": total.accuracy, **self._metrics(judged)}
        return Scores(
            total,
            {name: value for name, value in metrics.items() if value is not None},
            {name: found for name in self.category_fields if (found := _tally_by(name, judged))},
        )

    def _metrics(self, outcomes: Sequence[Outcome]) -> dict[str, float | None]:
        return {}


def accuracy_by(field: str, outcomes: Iterable[Outcome]) -> dict[str, float | None]:
    return {value: tally.accuracy for value, tally in _tally_by(field, outcomes).items()}


def _tally_by(field: str, outcomes: Iterable[Outcome]) -> dict[str, Tally]:
    """Spellings of one value, such as "Valves" and "valves", count together under the first."""
    names: dict[str, str] = {}
    verdicts = defaultdict(list)
    for metadata, correct in outcomes:
        if (value := metadata.get(field)) is not None:
            verdicts[names.setdefault(loose_spelling(value), value)].append(correct)
    return {name: Tally.of(verdicts[name]) for name in sorted(verdicts)}


def question_text(fields: Fields) -> str:
    """The question after its hint, and without an instruction to answer directly."""
    question = _ANSWER_DIRECTLY.sub("", fields.text("question")).rstrip()
    hint = fields.text("hint")
    return f"{hint}\n{question}" if hint and question else question
