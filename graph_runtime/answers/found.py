"""What extraction returns, and what it asks of the reader for each kind of question."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from tts_graph.graph_runtime.answers.passage import Passage

Kind = Literal["choice", "multi_choice", "yes_no", "open"]


@dataclass(frozen=True, slots=True)
class Found:
    """An answer, with how and where its reply gave it."""

    answer: str
    method: str
    """One of "tags", "boxed", "statement", "bare" and "prose"."""
    span: tuple[int, int]
    """The answer's own characters in the reply."""
    statement: tuple[int, int]
    """The whole statement of the answer. The rest of the reply is its reasoning."""


class Reading(NamedTuple):
    """What a passage gives as the answer.

    `answer` is None when it gives something unusable, such as "A or B". Unlike a passage that
    gives nothing, that cancels the reply's earlier answers.
    """

    answer: str | None
    where: Passage


class Reader(Protocol):
    """Reads the answers to one kind of question."""

    def stated(self, body: Passage) -> Reading | None:
        """Read what a reply presents as its answer, such as the words after "Answer:"."""

    def bare(self, reply: Passage) -> Reading | None:
        """Read a reply that is, or opens with, the answer itself."""

    def prose(self, reply: Passage) -> Reading | None:
        """Read a finished reply that gives its answer in an ordinary sentence."""
