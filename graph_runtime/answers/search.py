"""Which of the answers in a reply stands: the last one that it states and does not withdraw."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import filterfalse

from tts_graph.graph_runtime.answers import statements
from tts_graph.graph_runtime.answers.equality import normalise, same_answer
from tts_graph.graph_runtime.answers.found import Found, Kind, Reader, Reading
from tts_graph.graph_runtime.answers.passage import Passage
from tts_graph.graph_runtime.answers.quantities import parse_quantity
from tts_graph.graph_runtime.answers.statements import MAX_BODY, Statement

_SECOND_THOUGHTS = re.compile(r"\b(?:wait|actually|correction|mistake|final|instead)\b", re.I)
_WORDS = re.compile(r"[a-z]{2,}(?: |\Z)")
_WITHDRAWN = re.compile(
    r"\b(?:wait|no|actually|hmm|but)\W{1,3}(?:that|this)(?:'s| is| can't be| cannot be) "
    r"(?:wrong|incorrect|not (?:right|correct)|(?<=be )right)",
    re.I,
)
_BETWEEN_TAGS = re.compile(r"(?:[\s,;&*-]|and){0,12}")
_ALTERNATIVE = re.compile(r"[\s,(*]{0,8}(?:/|or(?: (?:maybe|perhaps|possibly))?)[\s*]{0,8}", re.I)

# The reply settles on something that is no answer, so no earlier answer may stand in for it.
UNUSABLE = Found("", "unusable", (0, 0), (0, 0))


@dataclass(slots=True)
class Search:
    """Tries tags, then boxes and phrases, then the reply as a whole."""

    reader: Reader
    kind: Kind
    cut_off: bool

    def run(self, reply: Passage) -> Found | None:
        tagged = statements.tagged(reply)
        for tags in tagged:
            if found := self._in_tags(reply, tags):
                found = self._with_neighbours(reply, found, tagged)
                return self._revised(reply, found) or found
        return self._stated(reply) or self._unannounced(reply)

    def _in_tags(self, reply: Passage, tags: Statement) -> Found | None:
        body = tags.body.stripped()
        if tags.end is None:
            inner = self._stated(body) or self._read(reply, tags)
        else:
            inner = replace(self, cut_off=False)._enclosed(body)
        if inner is None or inner is UNUSABLE:
            return inner or (UNUSABLE if tags.end else None)
        end = tags.end or inner.statement[1]
        return Found(inner.answer, "tags", inner.span, (tags.start, end))

    def _with_neighbours(self, reply: Passage, found: Found, earlier: Iterator[Statement]) -> Found:
        """Tags side by side are no changed mind, but a hedge or the letters of one answer."""
        if found is UNUSABLE:
            return found
        takes_letters = self.kind == "multi_choice" and len(found.answer) == 1
        for tags in earlier:
            gap = reply.cut(
                (tags.end or tags.start) - reply.start, found.statement[0] - reply.start
            )
            if _ALTERNATIVE.fullmatch(gap.text):
                other = self._in_tags(reply, tags)
                return found if other and same_answer(other.answer, found.answer) else UNUSABLE
            is_joined = takes_letters and _BETWEEN_TAGS.fullmatch(gap.text)
            part = self._in_tags(reply, tags) if is_joined else None
            if part is None or len(part.answer) != 1:
                break
            letters = ", ".join(sorted({part.answer, *found.answer.split(", ")}))
            span, statement = (part.span[0], found.span[1]), (tags.start, found.statement[1])
            found = Found(letters, "tags", span, statement)
        return found

    def _enclosed(self, body: Passage) -> Found | None:
        # The shortest bodies, which are the usual ones, have no room for a statement.
        if len(body.text) > len("A or B") and (found := self._stated(body)):
            return found
        if self.kind == "open":
            inner = body.unwrapped()
            return _found(Reading(inner.text or None, inner), "tags", body.span)
        reading = self.reader.stated(body.cut(0, MAX_BODY)) or self.reader.prose(body)
        return _found(reading, "tags", body.span)

    def _revised(self, reply: Passage, found: Found) -> Found | None:
        """A different answer, stated after the one in tags."""
        rest = reply.cut(found.statement[1] - reply.start)
        if not rest.text.strip() or found is UNUSABLE:
            return None
        # Any words can be an open answer, so a remark about the answer would pass for one.
        if self.kind == "open" and not _SECOND_THOUGHTS.search(rest.text):
            return None
        later = self._stated(rest)
        if later is None or later is UNUSABLE or same_answer(later.answer, found.answer):
            return None
        return later

    def _stated(self, reply: Passage) -> Found | None:
        answers = (
            found
            for statement in statements.untagged(reply)
            if (found := self._read(reply, statement))
            if not (statement.aside and found is UNUSABLE)
        )
        if (last := next(answers, None)) is None:
            return None
        if self.kind == "open":
            last = _before_remarks(reply, last, answers)
        return self._unless_withdrawn(reply, last)

    def _unless_withdrawn(self, reply: Passage, found: Found) -> Found:
        if found is UNUSABLE:
            return found
        withdrawal = _WITHDRAWN.search(reply.text, found.span[1] - reply.start)
        if not withdrawal:
            return found
        return self._in_prose(reply.cut(withdrawal.end())) or UNUSABLE

    def _read(self, reply: Passage, statement: Statement) -> Found | None:
        body = statement.body.cut(0, MAX_BODY)
        if statement.aside and self.kind == "open" and len(body.first_sentence().text.split()) > 2:
            return None
        reading = self.reader.stated(body)
        if reading is None:
            return None
        if statement.aside and self.cut_off and reading.where.end == reply.end:
            return None
        if statement.end is None and self._may_continue(reply, reading):
            return UNUSABLE
        return _found(reading, statement.method, statements.extent(reply, statement, reading.where))

    def _unannounced(self, reply: Passage) -> Found | None:
        reading = self.reader.bare(reply.stripped())
        if reading is None:
            return self._in_prose(reply)
        # A one-token budget leaves just "B", which is a whole answer.
        lone_label = self.kind == "choice" and len(reply.text.strip()) == 1
        if self._may_continue(reply, reading) and not lone_label:
            return None
        end = statements.end_of_sentence(reply, reading.where)
        return self._unless_withdrawn(
            reply, _found(reading, "bare", (reply.start, end)) or UNUSABLE
        )

    def _in_prose(self, reply: Passage) -> Found | None:
        reading = None if self.cut_off else self.reader.prose(reply)
        if reading is None:
            return None
        where = reading.where
        start = max(0, where.start - reply.start - MAX_BODY)
        lead = reply.cut(start, where.start - reply.start + 1).sentences()
        sentence_start = min(lead[-1].start, where.start) if lead else where.start
        return _found(reading, "prose", (sentence_start, statements.end_of_sentence(reply, where)))

    def _may_continue(self, reply: Passage, reading: Reading) -> bool:
        """Whether the cut may have fallen inside the answer, as with "12" of "12.5"."""
        if not self.cut_off:
            return False
        rest = reply.text[reading.where.end - reply.start :]
        written = reading.where.text
        if self.kind == "yes_no" or (self.kind == "choice" and written == reading.answer):
            return not rest.strip(" ") and written.lower() in ("a", "i", "no")
        if rest == ".":
            return written[-1:].isdigit()
        return not re.search(r"\n|\.(?:\s|\Z)", rest)


def _before_remarks(reply: Passage, last: Found, earlier: Iterator[Found]) -> Found:
    """A box or a number stands against a later remark on it, such as "the answer is rounded"."""

    def is_remark(found: Found) -> bool:
        follows_verb = reply.text.endswith(" is ", 0, max(0, found.span[0] - reply.start))
        return follows_verb and bool(_WORDS.match(found.answer)) and not _is_number(found.answer)

    firm = next(filterfalse(is_remark, earlier), None) if is_remark(last) else None
    if firm is None or not (firm.method == "boxed" or _is_number(firm.answer)):
        return last
    between = reply.text[firm.span[1] - reply.start : last.span[0] - reply.start]
    return last if _SECOND_THOUGHTS.search(between) else firm


def _is_number(answer: str) -> bool:
    return parse_quantity(normalise(answer)) is not None


def _found(reading: Reading | None, method: str, statement: tuple[int, int]) -> Found | None:
    if reading is None:
        return None
    if reading.answer is None:
        return UNUSABLE
    return Found(reading.answer, method, reading.where.span, statement)
