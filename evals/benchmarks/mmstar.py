"""MMStar: options inside the question, in two layouts, padded with "nan"."""

import re
from collections.abc import Sequence
from string import ascii_uppercase as LETTERS

from tts_graph.evals.benchmarks.base import Benchmark, Outcome, Question, accuracy_by, question_text
from tts_graph.evals.data.hub import HubSource
from tts_graph.evals.data.options import (
    IN_BRACKETS,
    ON_LINES,
    Choices,
    gold_letters,
    read_choices,
    split_question,
    without_padding,
)
from tts_graph.evals.data.records import Fields

_INLINE = re.compile(r"(?:Options:\s*(?=A)|,\s(?!A))(?P<label>[A-Z]):")
# The hint only asks for a letter. One row spells it "H+B53int".
_PREAMBLE = re.compile(r"\A(?:H\S{0,4}int:.*\n\s*)?Question:\s*")


class MMStar(Benchmark):
    name = "mmstar"
    title = "MMStar"
    hub = HubSource("Lin-Chen/MMStar", ("val",), "val")
    size = 1500
    category_fields = ("category", "l2_category")

    def question(self, fields: Fields) -> Question:
        stem, choices = _PREAMBLE.sub("", question_text(fields)), read_choices(fields)
        for layout in (_INLINE, ON_LINES, IN_BRACKETS):
            if choices is None:
                stem, choices = split_question(stem, layout)
        gold = fields.text("answer")
        if choices is not None:
            stem, choices = stem.removesuffix("Choices:").rstrip(), _without_nan(choices, gold)
        return Question(stem, choices, "choice", gold_letters(gold, choices) if gold else None)

    def _metrics(self, outcomes: Sequence[Outcome]) -> dict[str, float | None]:
        return accuracy_by("category", outcomes)


def _without_nan(choices: Choices, gold: str) -> Choices | None:
    """Padding becomes a gap. Where it is the gold, it was the word None until pandas read it."""
    return without_padding(
        text if text not in ("", "nan") else "None" if letter == gold else ""
        for letter, text in zip(LETTERS, choices, strict=False)
    )
