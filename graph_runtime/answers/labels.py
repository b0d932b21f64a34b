"""Option labels in text, told apart from the article "A", the pronoun "I" and geometry."""

import re
from typing import NamedTuple

from tts_graph.graph_runtime.answers.passage import Passage
from tts_graph.graph_runtime.answers.wording import asserted

_NOUN = r"(?i:options?|choices?|letters?|answers?)"
_ALONE = r"(?![0-9A-Za-zÀ-ÿ_'°%]|(?<=\d)[.,:/]\d|-[\d>]|\.[A-Za-z]\.|-\w| {0,2}[=+×^<>])"
_LABEL = rf"(?<![0-9A-Za-z])[(\[<]? {{0,8}}([A-Za-z1-9])(?: {{0,8}}[)\]>]|{_ALONE})"
_FIRST = re.compile(
    r"(?i:[\s:>-]|(?:the|both|clearly|definitely|probably|most|likely|actually|indeed|therefore"
    rf"|then|still|only)\b,?){{0,40}}(?:({_NOUN})\b[ :]{{0,9}})?{_LABEL}"
)
_NEXT = re.compile(rf"((?:[ ,;&/+]|\band\b|\bor\b){{1,24}}?)(?:{_NOUN} )?{_LABEL}")
_ENDS_CLAUSE = re.compile(r" {0,12}(?:[.,;:!(\r\n]|- |—|\Z)")
_NEVER_AFTER_ARTICLE = re.compile(
    r" {1,12}(?:because|since|as|is|are|and|or|but|which|with|for|based|given|only)\b"
)
_MARKED = re.compile(
    rf"\b{_NOUN}[ :]{{1,9}}\(?[A-Z1-9]\b|(?<![\w)])\( ?[A-Z] ?\)|(?<![^\n:])[ -]{{0,4}}[A-Z][).:] "
    r"|(?<=\s)[A-Z]\)(?= )"
)
_ENDING = re.compile(
    r"(?:\b(?:is|are|be|it's|so|thus|therefore|hence|leaves|leaving|choose|select)[,:]? "
    r"|^) {0,9}(?=[A-Z](?:,? (?:and )?[A-Z]){0,8} {0,9}(?:[.!]|, not\b|\Z))"
    r"|(?<!\w)(?=[A-Z] {1,9}is (?:correct|right|true)\b)",
)
_LATER_ITEM = re.compile(
    r"(?:\n|[,;/] |\band |\bor | (?=\([A-Z]\)))[ -]{0,6}\(?([A-Z])(?=\)|[.:] |(?<=\n.)\r?$)", re.M
)
_LIST_ENDS = re.compile(r"\n\r?\n|(?<!\b[A-Z])\. |\b(?:because|since|not|unlike|while)\b")
_CAPITAL = re.compile(r"(?<![\w'/.&-])[A-I](?![\w&])")


class Labels(NamedTuple):
    """A run of labels, such as "(A), (C) and (E)"."""

    names: tuple[str, ...]
    where: Passage
    hedged: bool
    """They are alternatives: "A or B"."""
    certain: bool
    """Brackets, punctuation or the word "option" show that the first one is a label."""


def leading_labels(passage: Passage, *, digits: bool) -> Labels | None:
    """The labels that a passage without markup opens with."""
    text = passage.text
    first = _FIRST.match(text)
    if not first or (first[2].isdigit() and not digits):
        return None
    names, last, hedged = [first[2]], first, False
    while (more := _NEXT.match(text, last.end())) and _continues(first[2], more):
        names.append(more[2])
        last, hedged = more, hedged or "or" in more[1] or "/" in more[1]
    certain = bool(first[1]) or len(names) > 1 or _set_apart(first)
    if not certain and not first[2].isupper():
        return None
    where = passage.cut(first.start(2), last.end(2))
    return Labels(tuple(name.upper() for name in names), where, hedged, certain)


def with_later_items(labels: Labels, passage: Passage) -> Labels:
    """The whole of a list whose labels each have a text: "(A) cat and (C) dog"."""
    offset = labels.where.end - passage.start
    end = _LIST_ENDS.search(passage.text, offset)
    for item in _LATER_ITEM.finditer(
        passage.text, offset, end.start() if end else len(passage.text)
    ):
        line = passage.cut(item.end(), item.end() + 100).text.partition("\n")[0]
        if asserted(Passage(line), 0, 0):
            where = passage.cut(labels.where.start - passage.start, item.end(1))
            hedged = labels.hedged or item[0].startswith(("or", "/"))
            labels = Labels((*labels.names, item[1]), where, hedged, labels.certain)
    return labels


def could_be_a_word(labels: Labels, passage: Passage) -> bool:
    """Whether the label is more likely the "A" of "A dog" or the "I" of "I think"."""
    return (
        not labels.certain
        and labels.names[0] in "AI"
        and not _NEVER_AFTER_ARTICLE.match(passage.text, labels.where.end - passage.start)
    )


def mentioned_labels(sentence: Passage, *, digits: bool, unmarked: bool) -> list[Labels]:
    """The labels in a sentence. `unmarked` counts any lone capital, as in "set B"."""
    text = sentence.text
    starts = {mark.start() for mark in _MARKED.finditer(text)}
    starts |= {mark.end() for mark in _ENDING.finditer(text)}
    if unmarked and not starts:
        starts = {mark.start() for mark in _CAPITAL.finditer(text)}
    found: list[Labels] = []
    for start in sorted(starts):
        if found and sentence.start + start < found[-1].where.end:
            continue
        rest = sentence.cut(start)
        labels = leading_labels(rest, digits=digits)
        if not labels:
            continue
        # Inside a sentence the article is in lower case, but the pronoun is not.
        named = labels.names == ("A",) and text[:start].rstrip()[-1:].isalpha()
        if named or not could_be_a_word(labels, rest):
            found.append(labels)
    return found


def _set_apart(label: re.Match[str]) -> bool:
    return label[0][-1] in ")]>" or bool(_ENDS_CLAUSE.match(label.string, label.end()))


def _ends_list(label: re.Match[str]) -> bool:
    return bool(re.match(r"(?: [A-Z]){0,25} *(?:[.\n]|\Z)", label.string[label.end() :]))


def _continues(first: str, more: re.Match[str]) -> bool:
    """Whether the next label belongs to the same list, unlike the "A" of "(B) A cat"."""
    name = more[2]
    if (name.isupper(), name.isdigit()) != (first.isupper(), first.isdigit()):
        return False
    if not more[1].strip():
        # In "(D) A and C", the bare letters are the text of option D.
        return more[0][-1] == ")" or (more.string[more.start() - 1] != ")" and _ends_list(more))
    if _set_apart(more):
        return True
    rest = more.string[more.end() :]
    if re.match(r" +(?:is|does|has|would)\b", rest) and "or" not in more[1]:
        return False
    return name not in "AIai" or bool(_NEVER_AFTER_ARTICLE.match(rest))
