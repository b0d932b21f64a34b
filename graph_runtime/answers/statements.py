"""The places where a reply says that it is giving its answer."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from tts_graph.graph_runtime.answers.passage import Passage, closing_brace
from tts_graph.graph_runtime.answers.wording import THEREFORE, clause_before

# These bound the work on a reply that loops: an answer is short, and only late ones can win.
MAX_BODY = 1000
_MAX_STATEMENTS = 40
_LEAD_REACH = 80

_TAG = re.compile(r"<(?: ?(?:\\?/)? ?(?:final[_ ])?answer ?>|/[a-z]{0,6}\Z)", re.I)
# As HTML or Markdown escapes it.
_ESCAPED_TAG = re.compile(r"(?:&lt;|&#60;|&#x3c;|\\<)/?answer(?:&gt;|&#62;|&#x3e;|\\?>)", re.I)
_CODE = re.compile(r"`[^`\n]{1,200}`")
# What follows a tag that is being talked about: "the <answer> element".
_AFTER_MENTION = re.compile(r"[`\"',.)](?!\w)| [a-z]{2}")
_PLACEHOLDER = re.compile(
    r"\W*(?:and|tags\b.*|(?:your|the|my) (?:final )?(?:answer|choice)(?: here)?"
    r"|(?:final )?answer(?: here)?|option[ _]letter|\.\.\.|…)\W*|\s*",
    re.I,
)
_EXAMPLE = re.compile(r"(?:e\.g\.|for example|such as|like this)[\s,:`\"]*\Z", re.I)
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{|<\|begin_of_box\|>")
_BETWEEN_BOXES = re.compile(r"(?:[ ,$]|\\[()]|\([A-Z]\)|and|or){0,12}")

_ANSWER = (
    r"(?:answers?(?: (?:choice|option|letter))?"
    r"|(?:correct|right|best|final|closest|my|appropriate|most (?:suitable|likely|accurate))"
    r" (?:option|choice|letter|response)s?)"
)
_IS = (
    r"(?:is|are|remains|becomes|(?:would|should|must|will|has to|seems to|appears to) be)\b"
    r"(?:[ *]{0,3}:)?"
)
_PHRASE = re.compile(
    rf"\b{_ANSWER}(?: (?:to|for|from|among|here|that|which|based)\b[^.:\n]{{0,100}}?)??"
    rf"[ *_\"'}}]{{0,4}}(?:[:=→—]|-> |- |(?<=\W){_IS})"
    r"|^[#* ]{0,8}(?:final )?answer[* ]{0,4}(?=\r?\n|(?-i:\(?[A-Z]\)?\.?$))"
    r"|(?:答案|选项)[是为选:]:?|(?:故|所以|因此)选:?|\bans:|\banswer's\b"
    r"|(?P<aside>\bI(?:'ll|'d| will| would)? (?:choose|select|pick|go with)\b:?"
    r"|\b(?:wait|actually|no|sorry|correction|on second thought)[,:.]? "
    r"(?:I mean|(?:I think )?it(?:'s| is| should be| must be)\b)|\bchange my answer to\b"
    r"|<conclusion>"
    r"|\bit(?:'s| is) actually(?= \*{0,2}\(?(?-i:[A-Z])[.)] )"
    r"|\bthis (?:corresponds to|matches)(?= (?:option|choice)\b)"
    rf"|\b(?:it(?:'s| is| should be| must be)(?: actually)?"
    rf"|{THEREFORE},?|actually,|no,|correction:)"
    r"(?= \*{0,2}\(?(?-i:[A-Z])\)?[*.]{0,3}\s{0,9}\Z))"
    r"|(?P<trailing>\b(?:is|are) (?:the|my) (?:(?:correct|right|best|final) "
    r"(?:answer|option|choice)|answer)s?\b(?! ?:))",
    re.I | re.M,
)
_NOT_CLAIMED = re.compile(
    r"\b(?:if|suppose|assum\w+|thought|(?:some|might|may|could) (?:think|say))\b[^,:]*\Z"
    r"|(?:\bwhether|(?:n't|\bnot) (?:think|believe|mean|sure))\b[^,:]*\Z"
    r"|\b(?:wrong|incorrect|other|possible|previous|initial|original|no|what|each|every|of)"
    r" (?:the )?\Z"
    r"|\b(?:hope|sure|verify|check|confirm|ensure)(?: that)? (?:this|my|our) \Z",
    re.I,
)
_SUBJECT = re.compile(r"(?:[a-z]{2}, |\b(?:believe|think|that) )([A-Z])\Z")
_REPLACED = re.compile(r"\s*not\b[^.\n]{1,60}?(?:\bbut(?: rather)?|[,;.] it(?:'s| is))\s", re.I)
_LEAD = re.compile(
    rf"(?:\b{THEREFORE}\b,? )?[*#†]{{0,4}} ?(?:\b(?:the|my) )?(?:\b(?:final|correct) )?"
    rf"(?:{_ANSWER}[* ]{{0,3}}(?::|{_IS}))?(?:[\s*$]|\\[(\[]){{0,8}}\Z",
    re.I,
)
_OPTION_TEXT = re.compile(r"(?<=[A-Z])\. (?:[a-z0-9]|\S[^.\n]{0,60}(?:\n|\Z))")
_TAIL = re.compile(r"(?:[*$.]|\s?\\[)\]]|\s\$\$){0,6}")


class Statement(NamedTuple):
    method: str
    start: int
    body: Passage
    """Where the answer should be. When nothing closes it, it runs on past the answer."""
    end: int | None = None
    """The end of the closing tag or brace, if there is one."""
    aside: bool = False
    """Wording such as "I pick", which often introduces something other than the answer."""


def tagged(reply: Passage) -> Iterator[Statement]:
    """The <answer> tags, last first, without those that are only talked about."""
    # Tags that are shown as code, or escaped, count only in a reply that has no others.
    for pattern, text in ((_TAG, reply.without(_CODE)), (_TAG, reply), (_ESCAPED_TAG, reply)):
        if found := list(_between(_last(pattern, text), reply)):
            yield from found
            return


def _between(tags: list[re.Match[str]], reply: Passage) -> Iterator[Statement]:
    for tag, following in reversed(list(zip_longest(tags, tags[1:]))):
        if "/" in tag[0] or _EXAMPLE.search(_just_before(reply, tag.start())):
            continue
        body = reply.cut(tag.end(), following.start() if following else None)
        is_closed = following is not None and "/" in following[0]
        if not is_closed and _is_mention(tag, body, tags):
            continue
        if not _PLACEHOLDER.fullmatch(body.first_line().text[:_LEAD_REACH]):
            end = reply.start + following.end() if following else None
            yield Statement("tags", reply.start + tag.start(), body, end)


def untagged(reply: Passage) -> list[Statement]:
    """The boxes and the phrases such as "the answer is", last first."""
    return sorted([*_boxes(reply), *_phrases(reply)], key=lambda each: each.start, reverse=True)


def extent(reply: Passage, statement: Statement, answer: Passage) -> tuple[int, int]:
    """The whole of a statement, from its "Therefore, the" to its final stop."""
    lead = _LEAD.search(_just_before(reply, statement.start - reply.start))
    start = statement.start - len(lead[0].lstrip() if lead else "")
    if statement.end is None:
        return start, end_of_sentence(reply, answer)
    tail = _TAIL.match(reply.text, statement.end - reply.start)
    return start, statement.end + len(tail[0] if tail else "")


def end_of_sentence(reply: Passage, answer: Passage) -> int:
    last = answer.end - reply.start - 1
    if len(answer.text) == 1 and _OPTION_TEXT.match(reply.text, last + 1):
        last += len("B. ")
    return max(answer.end, reply.cut(last, last + MAX_BODY).first_sentence().end)


def _last(pattern: re.Pattern[str], reply: Passage) -> list[re.Match[str]]:
    return list(deque(pattern.finditer(reply.text), _MAX_STATEMENTS))


def _is_mention(unclosed: re.Match[str], body: Passage, tags: list[re.Match[str]]) -> bool:
    """An unclosed tag is just a word if it is escaped, or reads as one in a reply that has tags."""
    if unclosed.re is _ESCAPED_TAG:
        return True
    return any("/" in tag[0] for tag in tags) and bool(_AFTER_MENTION.match(body.text))


def _just_before(reply: Passage, position: int) -> str:
    return reply.text[max(0, position - _LEAD_REACH) : position]


def _boxes(reply: Passage) -> list[Statement]:
    boxes: list[Statement] = []
    for box in _last(_BOX, reply):
        rest = reply.text[box.end() : box.end() + MAX_BODY]
        closer = "}" if "{" in box[0] else "<|end_of_box|>"
        length = closing_brace(rest) if closer == "}" else max(0, rest.find(closer))
        if not length:
            continue
        start, opened, closed = box.start(), box.end(), box.end() + length
        last_end = boxes[-1].end if boxes else None
        if last_end and _BETWEEN_BOXES.fullmatch(reply.text, last_end - reply.start, start):
            # Boxes side by side are one answer in several parts, not a changed mind.
            start = boxes.pop().start - reply.start
            opened, closed = start, closed + len(closer)
        body = reply.cut(opened, closed)
        end = reply.start + box.end() + length + len(closer)
        boxes.append(Statement("boxed", reply.start + start, body, end))
    return boxes


def _phrases(reply: Passage) -> Iterator[Statement]:
    for phrase in _last(_PHRASE, reply):
        before = clause_before(reply.text, phrase.start())
        if _NOT_CLAIMED.search(before):
            continue
        if phrase["trailing"]:
            body = reply.cut(phrase.start() - len(before), phrase.start()).stripped(" ,")
            if subject := _SUBJECT.search(body.text):
                body = body.cut(subject.start(1))
            yield Statement("statement", body.start, body, reply.start + phrase.end(), aside=True)
            continue
        body = reply.cut(phrase.end(), phrase.end() + MAX_BODY)
        if replaced := _REPLACED.match(body.text):
            body = body.cut(replaced.end())
        if not body.first_sentence().text.endswith("?"):
            yield Statement(
                "statement", reply.start + phrase.start(), body, aside=bool(phrase["aside"])
            )
