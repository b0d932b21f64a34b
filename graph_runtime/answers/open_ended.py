"""Reading the answer to an open question."""

import re

from tts_graph.graph_runtime.answers.equality import normalise
from tts_graph.graph_runtime.answers.found import Reading
from tts_graph.graph_runtime.answers.passage import Passage, closing_brace
from tts_graph.graph_runtime.answers.quantities import parse_quantity
from tts_graph.graph_runtime.answers.statements import MAX_BODY
from tts_graph.graph_runtime.answers.wording import asserted, closing_sentences, concludes, refuses

_BOLD = re.compile(r"\*\*([^*\n]{1,200})\*\*(:?)")
_QUOTED = re.compile(r"\"([^\"\n]+)\"(?= *(?:[.}]|,\s*\"|\n|\Z))")
_HEDGE = re.compile(r"(?:approximately|about|roughly|clearly|therefore|simply|probably),? ", re.I)
_LAYOUT = re.compile(r"(?:\s|>(?= \D)|[-•](?= \D)|```\w*\r?\n|[✅👉]){0,20}")
_REASON = re.compile(
    r",? (?:because|since|and (?:it|this|the unit) is)\b|, (?:as|which|so|not|I think)\b|</"
    r"|(?<=[\d%°]) \((?=[^()]*(?:[a-z]{3}|=)[^()]*\)\W*\Z)(?!in |or )"
)
# Their stops do not end a sentence: "John F. Kennedy", "E. coli", "No. 5".
_ABBREVIATED = re.compile(
    r"(?:(?:[A-Z][a-z]+ )?(?:[A-Z]\. ){1,3}[A-Za-z][a-z]+|No\. \d+)(?=[.* ]{0,4}\r?(?:\n|\Z))"
)
_WHOLE_SENTENCE = re.compile(r"(?:The|There|It) ")
_TOLD = re.compile(
    r"\AThere (?:is|are) (?:only |exactly )?(?P<count>\w+) (?!or |to )[a-z][a-z ]+\.?\Z"
    r'|\b(?:reads|says),? "(?P<quote>[^"]+)"\.?\Z'
)
_REMARK = re.compile(
    r"(?:based on|derived|obtained|found|given|supported|determined|as follows|unclear"
    r"|not(?! (?:visible|shown|available|applicable))"
    r"|(?:in)?correct|consistent|(?:in|on) the (?:image|picture))\b",
    re.I,
)
_SHORT_FIRST_LINE = re.compile(r" ?(\w\S*(?: \S+)?)\r?\n")
_ARITHMETIC = re.compile(r"[\d(][-+*/×÷().\d ]*= ?(?=-?\d)")
_RESULT = re.compile(r"(?:\b(?:is|are|be|equals)|[=≈]):? (?:approximately |about )?")
_OPENER = re.compile(
    r"\W*(?:let\b|first,|step \d|to (?:find|solve|answer)|(?:sure|okay)\b"
    r"|(?:solution|reasoning|analysis|explanation)\Z|I(?:'ll| will| need))|.*[:?]\Z|.*</?answer>",
    re.I,
)


class OpenReader:
    def stated(self, body: Passage) -> Reading | None:
        body = body.stripped()
        if body.text.startswith(("** ", "**\n", "**\r")):  # The end of a bold "Answer:".
            body = body.cut(2).stripped()
        if layout := _LAYOUT.match(body.text):
            body = body.cut(layout.end())
        if name := _ABBREVIATED.match(body.text):
            return _reading(body.cut(*name.span()))
        if hedge := _HEDGE.match(body.text):
            body = body.cut(hedge.end())
        if marked := _BOLD.match(body.text) or _QUOTED.match(body.text):
            return _reading(body.cut(*marked.span(1)))
        if body.text.startswith(("\\[", "$$")):
            end = re.compile(r"\\\]|\$\$").search(body.text, 2)
            return _reading(body.cut(2, end.start())) if end else None
        sentence = body.first_sentence()
        if _REMARK.match(sentence.text) or refuses(sentence.text):
            return None
        if (brace := closing_brace(sentence.text)) is not None:  # The end of a JSON object.
            sentence = sentence.cut(0, brace)
        if sum_ := _ARITHMETIC.match(sentence.text):
            sentence = sentence.cut(sum_.end())
        reason = _REASON.search(sentence.text)
        claim = sentence.cut(0, reason.start()) if reason else sentence
        gives_one_result = _WHOLE_SENTENCE.match(claim.text) and " and " not in claim.text
        return (self._result(claim) if gives_one_result else None) or _reading(claim)

    def bare(self, reply: Passage) -> Reading | None:
        if _ABBREVIATED.fullmatch(reply.text.rstrip(".")):
            return _reading(reply)
        if len(reply.text) > MAX_BODY or len(reply.sentences()) > 1 or refuses(reply.text):
            return None
        return None if _OPENER.match(reply.text) or self._result(reply) else _reading(reply)

    def prose(self, reply: Passage) -> Reading | None:
        sentences = closing_sentences(reply)
        if not sentences or refuses(sentences[0].text):
            return None
        last = sentences[-1]
        if (len(sentences) == 1 or concludes(last.text)) and (result := self._result(last)):
            return result
        if len(reply.text) <= MAX_BODY and (bold := _only_bold(reply)):
            return bold
        if parse_quantity(normalise(last.text)):
            return _reading(last)
        opening = _SHORT_FIRST_LINE.match(reply.text)
        return self.bare(reply.cut(*opening.span(1))) if opening else None

    def _result(self, sentence: Passage) -> Reading | None:
        """What a sentence puts in bold, counts or quotes, or the quantity that it ends with."""
        if bold := _only_bold(sentence):
            return bold
        if (told := _TOLD.search(sentence.text)) and (value := _told(sentence, told)):
            return _reading(value)
        verbs = list(_RESULT.finditer(sentence.text))
        if not verbs or not asserted(sentence, verbs[-1].end(), len(sentence.text)):
            return None
        value = sentence.cut(verbs[-1].end())
        return _reading(value) if parse_quantity(normalise(value.text)) else None


def _told(sentence: Passage, told: re.Match[str]) -> Passage | None:
    if told["quote"]:
        return sentence.cut(*told.span("quote"))
    numbers = [word for word in sentence.text.rstrip(".").split() if parse_quantity(word)]
    return sentence.cut(*told.span("count")) if numbers == [told["count"]] else None


def _only_bold(passage: Passage) -> Reading | None:
    """The one thing in bold, leaving out headings."""
    marks = [
        mark
        for mark in _BOLD.finditer(passage.text)
        if not mark[2] and not mark[1].endswith(":")
        if passage.text[: mark.start()].rpartition("\n")[2].strip("#-. 0123456789")
        or mark.end() >= len(passage.text.rstrip(". \n"))
    ]
    if len({mark[1] for mark in marks}) != 1:
        return None
    start, end = marks[-1].span(1)
    return _reading(passage.cut(start, end)) if asserted(passage.cut(0, end), start, end) else None


def _reading(passage: Passage) -> Reading | None:
    answer = passage.unwrapped()
    return Reading(answer.text, answer) if answer.text.strip(" :,\"'`$") else None
