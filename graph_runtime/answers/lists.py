"""Answers that a reply gives by its layout, as a list of the options."""

import re
from itertools import takewhile, zip_longest
from typing import NamedTuple

from tts_graph.graph_runtime.answers.found import Reading
from tts_graph.graph_runtime.answers.options import Options
from tts_graph.graph_runtime.answers.passage import Passage
from tts_graph.graph_runtime.answers.wording import PROSE_REACH

_TICKS = "✅✔✓"
_CROSSES = "❌✗✘"
_ITEM = re.compile(
    rf"(?:^(?:[-> {_TICKS}{_CROSSES}]|\d[.)] ){{0,12}}|(?<=[,;/]) {{1,4}})"
    r"(?:Option )?\(?([A-Z])(?:[.):]| {1,4}- |(?=[ \r]{0,4}$))",
    re.M,
)
_VERDICT = re.compile(
    r"(?:\A|[-:—→(]) {0,9}(true|yes|correct|false|no|incorrect|wrong|not (?:true|correct))"
    r"(?= {0,9}(?:[-.,;:/()!—\r]|\Z))",
    re.I,
)
_APPROVALS = {"true", "yes", "correct", *_TICKS}
_USUAL_OPTIONS = (["true", "false"], ["false", "true"], ["yes", "no"], ["no", "yes"])
_LONE_LABEL = re.compile(r"\(?([A-Z])\)? {0,4}\.?")


class Checklist(NamedTuple):
    """Options with a verdict on each: "A. False, B. True", or ticks and crosses."""

    approved: list[Reading]
    opens: bool
    """Nothing comes before it in the passage."""
    end: int


class _Item(NamedTuple):
    label: Reading
    whole: Passage
    remark: Passage
    """What follows the label."""


def label_on_last_line(reply: Passage) -> Reading | None:
    """A letter alone under the reasoning, unless it ends a column of letters."""
    lines = [line.stripped() for line in _closing(reply).without_markup().lines()]
    if len(lines) < 2 or _LONE_LABEL.fullmatch(lines[-2].text):
        return None
    return lone_label(lines[-1])


def lone_label(line: Passage) -> Reading | None:
    label = _LONE_LABEL.fullmatch(line.text)
    return Reading(label[1], line.cut(*label.span(1))) if label else None


def find_checklist(passage: Passage, options: Options) -> Checklist | None:
    items = _items(_closing(passage))
    # An option that is judged twice keeps its later verdict.
    verdicts = {item.label.answer: (item, v) for item in items if (v := _verdict(item, options))}
    if len(verdicts) < 2:
        return None
    judged = sorted(verdicts.values(), key=lambda pair: pair[0].whole.start)
    approved = [item.label for item, verdict in judged if verdict in _APPROVALS]
    if not options.texts and [verdict for _, verdict in judged] in _USUAL_OPTIONS:
        approved = []  # They may as well be the options in the image, read out.
    before = passage.cut(0, judged[0][0].whole.start - passage.start)
    return Checklist(approved, not any(map(str.isalnum, before.text)), judged[-1][0].whole.end)


def listed_labels(body: Passage, options: Options) -> list[Reading]:
    """The opening lines that each hold only a label and its own option's text."""

    def read(line: Passage) -> Reading | None:
        item = next(iter(_items(line)), None)
        if item is None or item.whole != line:
            return None
        named = options.equal_to(item.remark.stripped(" .):*"))
        return item.label if named and named.answer == item.label.answer else None

    return list(filter(None, takewhile(bool, map(read, body.stripped(" *:").lines()))))


def _items(passage: Passage) -> list[_Item]:
    """Each runs from its label to the next label, or to the end of its line."""
    items = []
    starts = list(_ITEM.finditer(passage.without_markup().text))
    for item, following in zip_longest(starts, starts[1:]):
        whole = passage.cut(item.start(), following.start() if following else None).first_line()
        label = Reading(item[1], passage.cut(*item.span(1)))
        items.append(_Item(label, whole, passage.cut(item.end(), whole.end - passage.start)))
    return items


def _verdict(item: _Item, options: Options) -> str | None:
    if mark := next((mark for mark in _TICKS + _CROSSES if mark in item.whole.text), None):
        return mark
    remark = item.remark.without_markup().text.strip().lower()
    own_text = Passage(options.texts.get(item.label.answer or "", "")).unwrapped().text.lower()
    after_text = re.sub(rf"\A{re.escape(own_text)}(?!\w)", "", remark)
    if word := _VERDICT.search(after_text):
        return word[1]
    # An option whose own text is "True" has been listed, but not approved.
    return "listed" if _VERDICT.fullmatch(own_text) and not after_text.strip(" .,;/") else None


def _closing(reply: Passage) -> Passage:
    return reply.cut(max(0, len(reply.text) - PROSE_REACH))
