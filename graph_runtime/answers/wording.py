"""The English that makes a mention of an answer count for more, or for nothing."""

import re

from tts_graph.graph_runtime.answers.passage import Passage

THEREFORE = r"(?:so|thus|therefore|hence|finally|overall|in (?:conclusion|summary|short))"
_CONCLUDES = re.compile(rf"(?:^\W*|[,;] ){THEREFORE}\b|\b(?:that|which|this) leaves\b", re.I)
_CLAUSE_BREAK = re.compile(
    r"[;\n]|[.!?]\s|\b(?:but|so|thus|therefore|hence|because|since|while|whereas|leaving|leaves)\b"
    r"|,\s(?=(?:and )?(?:it|this|that|the|they|there|I|we)\b)",
    re.I,
)
_DENIES_WHAT_FOLLOWS = re.compile(
    r"n't\b|\b(?:not|no(?![,.])|never|neither|nor|cannot|unable|impossible|unclear|without|unlike"
    r"|except|whether|either|rather than|instead of|eliminat\w+|exclud\w+|reject\w*|discard\w*"
    r"|rul\w+ out|incorrect|wrong|consider(?:ing)?|check(?:ing)?|look at|suppose)\b",
    re.I,
)
_DENIES_WHAT_PRECEDES = re.compile(
    r"n't\b|\b(?:not|cannot|incorrect|wrong|false|invalid|impossible|unlikely|fails?|eliminated"
    r"|excluded|ruled out|(?:is|are) (?:out|too))\b",
    re.I,
)
_CONTRAST = re.compile(r"(?:,|\band|\()\s?not\b|, (?:which|as)\b|\b(?:that|which|as) ", re.I)
_SUPPOSES = re.compile(r"\b(?:if|assum\w+)\b[^,]*\Z", re.I)
_REFUSES = re.compile(
    r"\b(?:sorry|as an ai|I(?: am|'m) (?:unable|not (?:sure|able))|I (?:can ?not|can't)"
    r"|I (?:don't|do not) (?:know|have|see)"
    r"|(?:not |im)possible to (?:determine|tell|say|answer))\b",
    re.I,
)
_SIGN_OFF = re.compile(r"(?:I )?hope (?:this|that|it)|let me know|is there anything else", re.I)
_CLAUSE_REACH = 100
PROSE_REACH = 3000


def closing_sentences(reply: Passage) -> list[Passage]:
    """The sentences near the end of a reply, without pleasantries."""
    skipped = max(0, len(reply.text) - PROSE_REACH)
    sentences = reply.cut(skipped).sentences()[1 if skipped else 0 :]
    return [sentence for sentence in sentences if not _SIGN_OFF.match(sentence.text)]


def concludes(sentence: str) -> bool:
    return bool(_CONCLUDES.search(sentence))


def refuses(text: str) -> bool:
    return bool(_REFUSES.search(text))


def clause_before(text: str, position: int) -> str:
    return _CLAUSE_BREAK.split(text[max(0, position - _CLAUSE_REACH) : position])[-1]


def asserted(sentence: Passage, start: int, end: int) -> bool:
    """Whether the sentence puts forward what it mentions there, and does not deny or ask it."""
    before = clause_before(sentence.text, start)
    after = _CLAUSE_BREAK.split(sentence.text[end : end + _CLAUSE_REACH])[0]
    return not (
        sentence.text.endswith("?")
        or _DENIES_WHAT_FOLLOWS.search(before)
        or _SUPPOSES.search(before)
        or _DENIES_WHAT_PRECEDES.search(_CONTRAST.split(after)[0])
    )
