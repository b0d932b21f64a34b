"""Whether two answers say the same thing."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from tts_graph.graph_runtime.answers.formulas import same_formula
from tts_graph.graph_runtime.answers.passage import Passage, with_plain_punctuation
from tts_graph.graph_runtime.answers.quantities import parse_quantity, unit_name

# Longer answers are compared as text alone, and stay out of the cache.
_MAX_LENGTH = 1000

_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\(?:text(?:bf|rm)?|math(?:rm|bf)) ?\{([^{}]*)\}", r" \1"),
        (r"\\(?:left|right)(?![a-z])|\\!|\*\*(?!\d)", ""),
        (r"\\[,; ]|~", " "),
        (r"\\([%$])", r"\1"),
        (r"\{,\}", ","),
        (r"\^ ?\{? ?\\circ(?: ?\})?|\\degree", "°"),
        (r"\\[dt]frac", r"\\frac"),
        (r"\\frac ?(\d) ?(\d)", r"\\frac{\1}{\2}"),
        (r"\^\{(\d)\}", r"^\1"),
        (r"\\pi(?![a-z])", "π"),
        (r"√ ?(\d+(?:\.\d+)?|[a-z])", r"\\sqrt{\1}"),
        (r"√\(([^()]*)\)|√\{([^{}]*)\}", r"\\sqrt{\1\2}"),
        (r"\s+", " "),
        # "1, 200" is a list and "1,200" a number, so that one space stays.
        (r"(?<=[^\w ]) (?!\d{3}\b)|(?<=[^\w ,]) | (?=[^\w ])", ""),
        (r"^ ?(?:an?|the) (?!(?:and|or|to|is)\b)(?=[^\W\d]{2})", ""),
        (r"(?<=\w)!\Z(?<!\d!)(?<!\b[a-z]!)", ""),
    )
]
_SUPERSCRIPTS = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+")
_VULGAR_FRACTION = re.compile("[¼-¾⅐-⅞]")
_FORMULA_SIGN = re.compile(r"[\\^π]|\b\d*[a-z][+*]|[+*]\d*[a-z]\b")
_UNIT_AT_END = re.compile(r"(?<=[\d}π]) ?((?:square |cubic )?[a-z]{2,}(?:\^[23])?|°)\Z")
_ASSIGNMENT = re.compile(r"([a-z])=(?=[^=]+\Z)")
_LIST_SEPARATOR = re.compile(r"[,;] ?")


class _Answer(NamedTuple):
    text: str
    variable: str
    """The "x" of "x = 5"."""
    value: str
    """The text without variable and unit; for a number, a fraction in lowest terms."""
    unit: str
    is_number: bool
    is_formula: bool
    items: tuple[str, ...]
    """The members of a list, such as "3 cm, 4 cm"."""


def same_answer(a: str, b: str) -> bool:
    """Whether two answers differ only in how they are written. When in doubt, they differ."""
    if a == b:
        return True
    if len(a) > _MAX_LENGTH or len(b) > _MAX_LENGTH:
        return a.casefold().split() == b.casefold().split()
    x, y = _parse(a), _parse(b)
    if x.text == y.text:
        return True
    if x.items or y.items:
        return len(x.items) == len(y.items) and all(map(same_answer, x.items, y.items))
    if _conflict(x.unit, y.unit) or _conflict(x.variable, y.variable):
        return False
    if x.is_number and y.is_number:
        return x.value == y.value
    if x.is_formula or y.is_formula:
        return x.value == y.value or same_formula(x.value, y.value)
    return False


def normalise(answer: str) -> str:
    """One spelling for differences of case, spacing, markup and leading article."""
    return _parse(answer[:_MAX_LENGTH]).text


@lru_cache(maxsize=4096)
def _parse(answer: str) -> _Answer:
    text = _respell(answer)
    assignment = _ASSIGNMENT.match(text)
    variable, value = (assignment[1], text[2:]) if assignment else ("", text)
    if quantity := parse_quantity(value):
        fraction = rf"\frac{{{quantity.value.numerator}}}{{{quantity.value.denominator}}}"
        return _Answer(text, variable, fraction, quantity.unit, True, False, ())
    items = tuple(_LIST_SEPARATOR.split(text))
    if len(items) > 1 and all(parse_quantity(item) or _FORMULA_SIGN.search(item) for item in items):
        return _Answer(text, "", text, "", False, False, items)
    unit = ""
    if (ending := _UNIT_AT_END.search(value)) and (unit := unit_name(ending[1]) or ""):
        value = value[: ending.start()]
    return _Answer(text, variable, value, unit, False, bool(_FORMULA_SIGN.search(value)), ())


def _respell(answer: str) -> str:
    text = Passage(with_plain_punctuation(answer)).unwrapped().text
    if not text.isascii():
        # NFKC alone would turn 2³ into 23, and 1½ into 11/2.
        text = _SUPERSCRIPTS.sub(r"^{\g<0>}", text)
        text = _VULGAR_FRACTION.sub(r" \g<0>", text)
        text = with_plain_punctuation(unicodedata.normalize("NFKC", text)).replace("⁄", "/")
    text = text.lower()
    if not text.isalnum():
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)
    return text.strip() or answer.strip()


def _conflict(a: str, b: str) -> bool:
    """A unit or a variable's name may be left out, but two that are written must agree."""
    return bool(a and b and a != b)
