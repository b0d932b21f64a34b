"""Reading the answer to a yes/no question."""

import re
from itertools import pairwise

from tts_graph.graph_runtime.answers.found import Reading
from tts_graph.graph_runtime.answers.passage import Passage
from tts_graph.graph_runtime.answers.statements import MAX_BODY
from tts_graph.graph_runtime.answers.wording import THEREFORE, closing_sentences

_YES = ("yes", "true", "是", "是的")
# What may follow the verdict "no", as opposed to the "no" of "no cats".
_VERDICT_ENDS = (
    r"(?= {0,9}(?:[,;:!)\]'\r\n(—]|\.(?! ?\d)|- |\Z)"
    r"| {1,9}(?:it|there|this|that|the|they|he|she|I|because|since|as|or|and)\b|/)"
)
_VERDICT = rf"(yes\b|(?:no|true|false|是的?|不是|否){_VERDICT_ENDS})"
_OPENING = re.compile(
    r"(?:[\s:(\['-]|(?:a|clearly|definitely|probably|most|likely|indeed|actually|therefore)\b"
    rf"|the (?:statement|claim) is|[AB][.)]){{0,40}}{_VERDICT}",
    re.I | re.A,
)
_BOTH = re.compile(r"[ ']{0,9}(?:or|and|/)[ ']{0,9}(?:yes|no|true|false)\b| {0,9}\?", re.I)
# "A. Yes, B. No" lists both verdicts, and gives neither.
_OPTIONS = re.compile(
    r"\(?\bA[.):] (?:yes|no|true|false)[\s.,;/]{1,9}\(?B[.):] (?:yes|no|true|false)\b\.?", re.I
)
_CONCLUSION = re.compile(
    rf"\b(?:{THEREFORE}|actually|wait|I(?:'d| would) say"
    r"|(?:based on|looking at|from the|(?:up)?on (?:closer|second)) [^,.\n]{1,60},)"
    rf"[ ,:.]{{1,9}}(?=yes|no){_VERDICT}",
    re.I | re.A,
)

# After a question or a colon it may be the verdict on one step.
_LAST_LINE = re.compile(r"(?<=[^\s?:])\s{0,4}\n {0,9}(yes|no)[ .!]{0,9}\s{0,9}\Z", re.I | re.A)


class YesNoReader:
    def stated(self, body: Passage) -> Reading | None:
        plain = body.without(_OPTIONS).without_markup()
        return _reading(plain, _OPENING.match(plain.text))

    def bare(self, reply: Passage) -> Reading | None:
        opening = self.stated(reply.cut(0, MAX_BODY))
        conclusion = _conclusion(reply)
        if opening and conclusion and conclusion.answer != opening.answer:
            return None
        return opening

    def prose(self, reply: Passage) -> Reading | None:
        sentences = closing_sentences(reply.without(_OPTIONS))
        verdicts = [
            self.stated(sentence)
            for before, sentence in pairwise([Passage(""), *sentences])
            # "Is the sky visible? Yes." answers the model's own question, which may not be ours.
            if len(sentences) <= 2 or not before.text.endswith("?")
        ]
        readings = filter(None, [*verdicts, _conclusion(reply)])
        return max(readings, key=lambda reading: reading.where.start, default=None)


def _conclusion(reply: Passage) -> Reading | None:
    plain = reply.cut(max(0, len(reply.text) - MAX_BODY)).without_markup()
    verdicts = [*_CONCLUSION.finditer(plain.text), *_LAST_LINE.finditer(plain.text)]
    return _reading(plain, verdicts[-1]) if verdicts else None


def _reading(plain: Passage, verdict: re.Match[str] | None) -> Reading | None:
    if verdict is None or _BOTH.match(plain.text, verdict.end()):
        return None
    return Reading("yes" if verdict[1].lower() in _YES else "no", plain.cut(*verdict.span(1)))
