"""A row: one task, its gold answer, and what the metrics need to know about it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tts_graph.backends.images import load_image
from tts_graph.evals.data.image_cells import Source
from tts_graph.evals.data.options import Choices, labels_in
from tts_graph.graph_runtime.answers import Kind, extract_answer, same_answer

Metadata = Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Row:
    """Small: images are paths or undecoded bytes until `task` is called."""

    id: str
    question: str
    choices: Choices | None
    kind: Kind
    gold: str | None
    """None leaves the row out of the scores. Empty keeps it in, and nothing matches it."""
    also_correct: tuple[str, ...] = ()
    metadata: Metadata = field(default_factory=dict)
    images: tuple[Source, ...] = field(default=(), repr=False)
    problem: str | None = None
    """Why the row cannot be asked. Make no call for it, and judge it with no answer."""

    def task(self) -> dict[str, Any]:
        """The input of a strategy's graph. This decodes the images."""
        return {
            "question": self.question,
            "images": [load_image(source) for source in self.images],
            "choices": None if self.choices is None else list(self.choices),
            "kind": self.kind,
        }

    def read_answer(self, text: str) -> str | None:
        """The answer that a reply's text states, if any."""
        return extract_answer(text, kind=self._kind_of_gold(), choices=self.choices)

    def judge(self, answer: str | None) -> bool | None:
        """Whether an extracted answer is right; None for a row without a gold answer."""
        if self.gold is None:
            return None
        if not (answer and self.gold) or self.problem:
            return False
        golds = (self.gold, *self.also_correct)
        if self.kind in ("choice", "multi_choice"):
            return labels_in(answer) in map(labels_in, golds)
        if self._kind_of_gold() != self.kind:
            answer = self.read_answer(answer) or answer
        return any(same_answer(answer, gold) for gold in golds)

    def _kind_of_gold(self) -> Kind:
        """An open question's prompt must not hint at its gold, but reading the reply may."""
        if self.kind == "open" and self.gold:
            if self.gold.casefold() in ("yes", "no"):
                return "yes_no"
            if self.gold in tuple("ABCDEFGH"):
                return "choice"
        return self.kind
