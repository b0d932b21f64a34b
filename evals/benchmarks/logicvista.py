"""LogicVista: the chosen set of labels must equal the gold set."""

from collections.abc import Sequence
from typing import ClassVar

from tts_graph.evals.benchmarks.base import (
    COLUMNS,
    Benchmark,
    Outcome,
    Question,
    accuracy_by,
    question_text,
)
from tts_graph.evals.data.hub import HubSource
from tts_graph.evals.data.options import IN_BRACKETS, gold_letters, split_question
from tts_graph.evals.data.records import Columns, Fields


class LogicVista(Benchmark):
    name = "logicvista"
    title = "LogicVista"
    hub = HubSource("lscpku/LogicVista", ("test",))
    size = 448
    category_fields = ("skill",)
    columns: ClassVar[Columns] = {
        **COLUMNS,
        "image": (*COLUMNS["image"], "imagename"),
        "skill": ("skill",),
    }

    def question(self, fields: Fields) -> Question:
        text, gold = question_text(fields), ", ".join(fields.texts("answer"))
        if not gold and not text:
            # v1_382 is published blank, and the official score counts it as wrong.
            return Question("", None, "multi_choice", "")
        if gold.isdigit():  # One question numbers its options.
            return Question(text, None, "open", gold)
        # Every row allows several labels, or the prompt would give away which ones have them.
        stem, choices = split_question(text, IN_BRACKETS)
        return Question(stem, choices, "multi_choice", gold_letters(gold, None) if gold else None)

    def _metrics(self, outcomes: Sequence[Outcome]) -> dict[str, float | None]:
        return accuracy_by("skill", outcomes)
