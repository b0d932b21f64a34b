"""Finding a reply's answer: the last one it states, or else the one that it plainly gives."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from tts_graph.errors import TtsGraphError
from tts_graph.graph_runtime.answers.choice import ChoiceReader
from tts_graph.graph_runtime.answers.found import Found, Kind, Reader
from tts_graph.graph_runtime.answers.open_ended import OpenReader
from tts_graph.graph_runtime.answers.options import without_labels
from tts_graph.graph_runtime.answers.passage import Passage, with_plain_punctuation
from tts_graph.graph_runtime.answers.search import UNUSABLE, Search
from tts_graph.graph_runtime.answers.statements import tagged
from tts_graph.graph_runtime.answers.yes_no import YesNoReader

_KINDS = get_args(Kind)
_ANY_TURN = re.compile(
    r"\b(?:USER|HUMAN):|^(?i:user|human|assistant):|<\|im_start\|>|\[INST\]", re.M
)
_TURN_STARTS = re.compile(r"<\|im_start\|> ?assistant|\nA(?:ssistant|SSISTANT):|\[/INST\]")
# Where the sentence goes on, the token is being quoted, or is HTML's "</s>".
_TURN_ENDS = re.compile(
    r"<(?:\|im_end\||\|endoftext\||end_of_utterance|/s)>"
    r"(?=\s*(?:\Z|<\||<pad>|(?i:user|human):)|</?s>|[A-Z])"
)
_THINKING = re.compile(r"<(/?)think(?:ing)?>")


class QuestionError(TtsGraphError, ValueError):
    """The description of a question makes no sense."""


def extract_answer(
    text: str, kind: Kind | None = None, choices: Sequence[str] | None = None
) -> str | None:
    """The answer that a reply gives, or None if it gives none.

    That is a letter for "choice", letters such as "A, C" for "multi_choice", "yes" or "no" for
    "yes_no", and the reply's own words for "open". `choices` are the options' texts, lettered
    from A. `kind` defaults to "choice" when there are choices, and to "open" otherwise.
    """
    if kind is None:
        kind = "choice" if choices else "open"
    if isinstance(choices, str):
        raise QuestionError("choices must be a list of the options' texts, not one string")
    texts = without_labels([str(choice) for choice in choices or ()])
    found = find_answer(text, kind=kind, choices=texts)
    return found.answer if found else None


def find_answer(
    text: str, *, kind: Kind, choices: Sequence[str] | None = None, truncated: bool = False
) -> Found | None:
    """The answer with how and where it was found. `truncated`: the budget cut the reply off."""
    if not isinstance(text, str):
        raise QuestionError(f"the reply must be text, not {type(text).__name__}")
    reader = _reader(kind, choices)
    for part, cut_off in _parts(Passage(with_plain_punctuation(text)), truncated):
        found = Search(reader, kind, cut_off).run(part)
        if found is UNUSABLE:
            return None
        if found:
            return replace(found, answer=text[slice(*found.span)]) if kind == "open" else found
    return None


def _reader(kind: Kind, choices: Sequence[str] | None) -> Reader:
    if kind not in _KINDS:
        raise QuestionError(f"kind must be one of {', '.join(_KINDS)}, not {kind!r}")
    if kind == "open":
        return OpenReader()
    if kind == "yes_no":
        return YesNoReader()
    return ChoiceReader(choices or (), several=kind == "multi_choice")


def _parts(reply: Passage, truncated: bool) -> list[tuple[Passage, bool]]:
    """The parts of the model's own turn to search, in order, and whether each is unfinished."""
    reply = _own_turn(reply)
    marks = list(_THINKING.finditer(reply.text))
    if not marks:
        return [(reply, truncated)]
    last = marks[-1]
    before, after = reply.cut(0, last.start()), reply.cut(last.end())
    if truncated and not last[1]:
        return [(before, True)]
    # Thoughts are drafts: like a cut-off reply, they count only where they state an answer.
    return [(after, truncated), (Passage(before.text + "\n", before.start), True)]


def _own_turn(reply: Passage) -> Passage:
    """Without an echo of the prompt before it, or turns that the model made up after it."""
    other = _ANY_TURN.search(reply.text)
    if other and any(tagged(first := reply.cut(0, other.start()))):
        reply = first
    reply = reply.cut(max((turn.end() for turn in _TURN_STARTS.finditer(reply.text)), default=0))
    end = _TURN_ENDS.search(reply.text)
    return reply.cut(0, end.start()) if end else reply
