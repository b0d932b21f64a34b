"""RealWorldQA: multiple-choice and open questions, each told to answer directly."""

from tts_graph.evals.benchmarks.base import Benchmark, Question, question_text
from tts_graph.evals.data.hub import HubSource
from tts_graph.evals.data.options import ON_LINES, gold_letters, read_choices, split_question
from tts_graph.evals.data.records import Fields


class RealWorldQa(Benchmark):
    name = "realworldqa"
    title = "RealWorldQA"
    hub = HubSource("xai-org/RealworldQA", ("test",))
    size = 765

    def question(self, fields: Fields) -> Question:
        stem, choices = question_text(fields), read_choices(fields)
        if choices is None:
            stem, choices = split_question(stem, ON_LINES)
        gold = fields.text("answer")
        if choices is None:
            return Question(stem, None, "open", gold or None)
        return Question(stem, choices, "choice", gold_letters(gold, choices) if gold else None)
