from dataclasses import dataclass

from tts_graph.dsl.data import ReplyLike
from tts_graph.dsl.values import value_of_text
from tts_graph.errors import TtsGraphError


@dataclass
class Reply(ReplyLike):
    text: str = "So it is B."
    answer: str | None = "B"
    token_confidences: tuple = (4.0, 1.0, 2.0, 6.0)
    private: str = "not a field"

    @property
    def confidence(self):
        raise TtsGraphError("this backend gives no log-probabilities")

    def __str__(self):
        return self.text


def render(text, seed=0, **scope):
    return value_of_text(text, "test").render(scope, seed)
