"""Answers that a reply gives by its layout, with one option on each line."""

import re
from itertools import takewhile

from tts_graph.graph_runtime.answers.found import Reading
from tts_graph.graph_runtime.answers.options import Options
from tts_graph.graph_runtime.answers.passage import Passage
from tts_graph.graph_runtime.answers.statements import MAX_BODY

_ITEM = re.compile(r"(?:[-> ]|\d[.)] ){0,12}\(?([A-Z])(?:[.):]|\Z)")
_LONE_LABEL = re.compile(r"\(?([A-Z])\)? {0,4}\.?")
_TICKS = "✅✔✓"
_CROSSES = "❌✗✘"


def label_on_last_line(reply: Passage) -> Reading | None:
    """A letter alone under the reasoning, unless it ends a column of letters."""
    lines = [line.stripped() for line in _closing(reply).without_markup().lines()]
    if len(lines) < 2 or _LONE_LABEL.fullmatch(lines[-2].text):
        return None
    label = _LONE_LABEL.fullmatch(lines[-1].text)
    return Reading(label[1], lines[-1].cut(*label.span(1))) if label else None


def ticked_labels(reply: Passage) -> list[Reading]:
    """The options with a tick, in a list that crosses out others."""
    items = [(line.text, label) for line in _closing(reply).lines() if (label := _label(line))]
    if not any(cross in text for text, _ in items for cross in _CROSSES):
        return []
    return [label for text, label in items if any(tick in text for tick in _TICKS)]


def listed_labels(body: Passage, options: Options) -> list[Reading]:
    """The opening lines that each hold only a label and its own option's text."""

    def read(line: Passage) -> Reading | None:
        if not (label := _label(line)):
            return None
        named = options.equal_to(line.cut(label.where.end - line.start).stripped(" .):*"))
        return label if named and named.answer == label.answer else None

    return list(filter(None, takewhile(bool, map(read, body.stripped(" *:").lines()))))


def _label(line: Passage) -> Reading | None:
    item = _ITEM.match(line.without_markup().text)
    return Reading(item[1], line.cut(*item.span(1))) if item else None


def _closing(reply: Passage) -> Passage:
    return reply.cut(max(0, len(reply.text) - MAX_BODY))
