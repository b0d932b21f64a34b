"""Reading the answer to a question with options."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from tts_graph.graph_runtime.answers.found import Reading
from tts_graph.graph_runtime.answers.labels import (
    Labels,
    could_be_a_word,
    leading_labels,
    mentioned_labels,
    with_later_items,
)
from tts_graph.graph_runtime.answers.lists import (
    find_checklist,
    label_on_last_line,
    listed_labels,
    lone_label,
)
from tts_graph.graph_runtime.answers.options import Options
from tts_graph.graph_runtime.answers.passage import Passage
from tts_graph.graph_runtime.answers.statements import MAX_BODY
from tts_graph.graph_runtime.answers.wording import asserted, closing_sentences, concludes, refuses

_NO_OPTION = re.compile(r"\W*(?:none|neither|unknown|not (?:listed|among)|[-\d\\])", re.I)
_JUDGED = re.compile(r"\b(?:is|are) (?:the )?(?:correct|right|true|best)\b|[:-] +correct\b", re.I)
_WEIGHS_UP = re.compile(r"(?:is|are|does|can|would|\w+n't|incorrect|wrong)\b", re.I)
_NUMBERED_STEP = re.compile(r"1[.)] +\S")
_ITEM = re.compile(r"[^,;\n]+?(?=[,;\n]| and |\Z)")


class ChoiceReader:
    """With no `choices`, the labels are in the image, and may be any letter or digit."""

    def __init__(self, choices: Sequence[str], *, several: bool) -> None:
        self._several = several
        self._in_image = not choices
        self._valid = ascii_uppercase[: len(choices)] or ascii_uppercase + "123456789"
        self._options = Options(choices)

    def stated(self, body: Passage) -> Reading | None:
        if len(body.text) == 1 and body.text in self._valid:
            return Reading(body.text, body)
        if (checklist := find_checklist(body, self._options)) and checklist.opens:
            after = _sentences(body.cut(checklist.end - body.start))
            return self._concluded(after) or self._among(checklist.approved) or Reading(None, body)
        if self._several and len(listed := listed_labels(body, self._options)) > 1:
            return self._agreed(listed)
        sentence = body.stripped(" \t\r\n*:").first_sentence()
        if reading := self._opening(body, sentence, announced=True):
            return reading
        readings = self._labels_in(sentence) or self._texts_in(sentence)
        if readings:
            return self._agreed(readings)
        return Reading(None, sentence) if _NO_OPTION.match(sentence.text) else None

    def bare(self, reply: Passage) -> Reading | None:
        head = reply.cut(0, MAX_BODY)
        if _NUMBERED_STEP.match(head.text) or self._on_last_line(reply):
            return None
        checklist = find_checklist(reply, self._options)
        if checklist and (checklist.opens or checklist.approved):
            first = lone_label(head.without_markup().first_line().stripped())
            return self._among([first]) if first else None
        sentences = closing_sentences(reply)
        if len(sentences) > 1 and concludes(sentences[-1].text) and self._labels_in(sentences[-1]):
            return None
        reading = self._opening(head, head.first_sentence(), announced=False)
        return reading if reading and reading.answer else None

    def prose(self, reply: Passage) -> Reading | None:
        if last := self._on_last_line(reply):
            return last
        checklist = find_checklist(reply, self._options)
        if not checklist or not (checklist.opens or checklist.approved):
            return self._in_sentences(_sentences(reply))
        # The question may ask for what is false, so a conclusion outranks the verdicts.
        after = _sentences(reply.cut(checklist.end - reply.start))
        approved = self._among(checklist.approved)
        if approved and approved.answer:
            return self._concluded(after) or approved
        return self._in_sentences(after) or approved

    def _in_sentences(self, sentences: list[Passage]) -> Reading | None:
        if not sentences:
            return None
        if concluded := self._concluded(sentences):
            return concluded
        if judged := [r for s in sentences if _JUDGED.search(s.text) for r in self._labels_in(s)]:
            return self._agreed(judged)
        if labelled := [reading for each in sentences for reading in self._labels_in(each)]:
            return self._agreed(labelled, merge=False)
        return self._by_text(sentences) or self._by_capitals(sentences)

    def _concluded(self, sentences: list[Passage]) -> Reading | None:
        if not sentences or not concludes(sentences[-1].text):
            return None
        readings = self._labels_in(sentences[-1]) or self._texts_in(sentences[-1])
        return self._agreed(readings) if readings else None

    def _on_last_line(self, reply: Passage) -> Reading | None:
        last = None if self._several else label_on_last_line(reply)
        return self._among([last]) if last else None

    def _among(self, labels: list[Reading]) -> Reading | None:
        valid = [label for label in labels if label.where.text in self._valid]
        return self._agreed(valid) if valid else None

    def _opening(self, body: Passage, sentence: Passage, *, announced: bool) -> Reading | None:
        """The labels, or the option's text, that the body opens with."""
        plain, line = body.without_markup(), body.first_line()
        labels = leading_labels(plain, digits=self._in_image)
        if labels and len(labels.names) == 1 and labels.certain and labels.names[0] in self._valid:
            spelt = len(line.unwrapped().text) > 1 and self._spelt_out(line, labels)
            return spelt or self._from_labels(labels, plain, announced=announced)
        if by_text := self._options.equal_to(line) or self._options.opening(sentence):
            return by_text
        if labels and (labels.certain or self._before_own_text(labels, plain)):
            return self._from_labels(labels, plain, announced=announced)
        if labels and announced and not could_be_a_word(labels, plain):
            return self._from_labels(labels, plain, announced=announced)
        return self._run_together(line) or self._listed_texts(sentence) if self._several else None

    def _run_together(self, line: Passage) -> Reading | None:
        """Letters with nothing between them, as in "AC". In order, so that "BED" is a word."""
        letters = line.unwrapped()
        if letters.text and list(letters.text) == sorted(set(letters.text) & set(self._valid[:9])):
            return Reading(", ".join(letters.text), letters)
        return None

    def _spelt_out(self, line: Passage, labels: Labels) -> Reading | None:
        """An option whose own text starts like a label, such as "E. coli" or "<a>"."""
        before = line.text[: labels.where.start - line.start]
        return self._options.equal_to(line) if before in ("", "<") else None

    def _before_own_text(self, labels: Labels, plain: Passage) -> bool:
        named = self._options.opening(plain.cut(labels.where.end - plain.start).first_sentence())
        return named is not None and named.answer == labels.names[0]

    def _from_labels(self, labels: Labels, plain: Passage, *, announced: bool) -> Reading | None:
        rest = plain.cut(labels.where.end - plain.start)
        if not announced and not self._opens_with_answer(labels, plain, rest):
            return None
        listed = with_later_items(labels, plain)
        repeats_options = listed != labels and len(set(listed.names)) >= min(len(self._valid), 4)
        if repeats_options and not listed.hedged and not (announced and self._several):
            return None
        return self._reading(listed if self._several or listed.hedged or not announced else labels)

    def _opens_with_answer(self, labels: Labels, plain: Passage, rest: Passage) -> bool:
        """False for a numbered step, and for a reply that opens by weighing up an option."""
        if labels.names[0].isdigit():
            return not rest.text.strip(" .)]\r\n")
        remark = rest.stripped(" .):]").first_sentence()
        named = self._options.opening(remark)
        if named and named.answer == labels.names[0]:
            return True
        if re.search("(?i)option|choice", plain.text[: labels.where.start - plain.start]):
            return not remark.text or rest.text.lstrip(" )").startswith((".", "\n"))
        return not _WEIGHS_UP.match(remark.text)

    def _listed_texts(self, sentence: Passage) -> Reading | None:
        items = [
            self._options.equal_to(sentence.cut(item.start() + _and_length(item[0]), item.end()))
            for item in _ITEM.finditer(sentence.text)
        ]
        readings = [item for item in items if item]
        return self._agreed(readings) if readings and len(readings) == len(items) else None

    def _reading(self, labels: Labels) -> Reading:
        names = sorted(set(labels.names))
        usable = all(name in self._valid for name in names) and (self._several or len(names) == 1)
        return Reading(", ".join(names) if usable and not labels.hedged else None, labels.where)

    def _labels_in(self, sentence: Passage, *, unmarked: bool = False) -> list[Reading]:
        plain = sentence.without_markup().stripped()
        return [
            self._reading(labels)
            for labels in mentioned_labels(plain, digits=self._in_image, unmarked=unmarked)
            if labels.names[0] in self._valid
            if asserted(plain, labels.where.start - plain.start, labels.where.end - plain.start)
            or (
                self._before_own_text(labels, plain)
                and asserted(plain, labels.where.start - plain.start, len(plain.text))
            )
        ]

    def _texts_in(self, sentence: Passage) -> list[Reading]:
        named = self._options.named_in(sentence)
        if len({reading.answer for reading in named}) > 1 and " or " in sentence.text:
            return [Reading(None, sentence)]
        result = None if named and self._several else self._options.result_of(sentence)
        return [result] if result else named

    def _by_text(self, sentences: list[Passage]) -> Reading | None:
        """The only option that the reply names, if it does so where an answer would stand."""
        if any(refuses(sentence.text) for sentence in sentences):
            return None
        closing = self._texts_in(sentences[-1])
        named = [reading for each in sentences[:-1] for reading in self._options.named_in(each)]
        if closing or (named and named[0].where.end <= sentences[0].end and len(sentences) <= 3):
            return self._agreed(named + closing, merge=len(sentences) == 1)
        return None

    def _by_capitals(self, sentences: list[Passage]) -> Reading | None:
        """Things in the image that are known by a letter, as in "proposals A and B fit"."""
        if any(len(text) > 1 for text in self._options.texts.values()):
            return None
        if any(refuses(sentence.text) for sentence in sentences):
            return None
        telling = sentences[-1:] if concludes(sentences[-1].text) else sentences
        readings = [r for each in telling for r in self._labels_in(each, unmarked=True)]
        return self._agreed(readings, merge=False) if readings else None

    def _agreed(self, readings: list[Reading], *, merge: bool = True) -> Reading:
        """The one answer that several mentions amount to."""
        answers = {reading.answer or "" for reading in readings}
        if len(answers) == 1:
            return readings[-1]
        if not (merge and self._several) or "" in answers:
            return Reading(None, readings[-1].where)
        names = sorted({name for answer in answers for name in answer.split(", ")})
        first, last = readings[0].where, readings[-1].where
        # Only the span of the mentions matters, so blanks stand in for the text between them.
        return Reading(", ".join(names), Passage(" " * (last.end - first.start), first.start))


def _and_length(item: str) -> int:
    return len(" and ") if item.startswith(" and ") else 0


def _sentences(reply: Passage) -> list[Passage]:
    """The closing ones. The "B." of "B. cat" stays with its text, though it looks like one."""
    joined: list[Passage] = []
    for sentence in closing_sentences(reply):
        if joined and re.fullmatch(r"[-* ]*[A-Z]\.\**", joined[-1].text):
            sentence = reply.cut(joined.pop().start - reply.start, sentence.end - reply.start)
        joined.append(sentence)
    return joined
