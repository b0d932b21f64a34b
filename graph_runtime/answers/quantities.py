"""Numbers as people write them, with their units."""

import re
from fractions import Fraction
from typing import NamedTuple

_MAX_LENGTH = 100

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORD_VALUES = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}

# The first spelling of each unit stands for the others.
_UNITS = (
    "mm millimeter millimetre, cm centimeter centimetre, dm decimeter decimetre, m meter metre, "
    "km kilometer kilometre, in inch inches, ft foot feet, yd yard, mi mile, mg milligram, "
    "g gram, kg kilogram, lb lbs pound, oz ounce, ml milliliter millilitre, l liter litre, "
    "s sec second, min minute, h hr hour, day, week, month, year, ° degree deg, °c, °f, "
    "% percent, $ dollar usd, € euro, £, ¥ yuan, cent, unit, time, mph, km/h, m/s"
)
_UNIT_NAMES = {
    spelling + plural: spellings.split()[0]
    for spellings in _UNITS.split(", ")
    for spelling in spellings.split()
    for plural in (("", "s") if len(spelling) > 2 else ("",))
}
_POWERS = {"square ": "^2", "sq ": "^2", "cubic ": "^3"}

# A leading zero marks a code, such as 007, which is not the number 7.
_DECIMAL = r"(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*|0|(?=\.\d))(?:\.\d+)?(?:e[-+]?\d{1,2})?"
_NUMBER = re.compile(
    rf"(?P<sign>[-+]?)(?P<currency>[$€£¥]?)"
    rf"(?:(?:(?P<whole>\d+) ?(?=\\| )|) ?(?:\\frac\{{(?P<top>-?\d+)\}}\{{(?P<bottom>\d+)\}}"
    rf"|(?P<over>\d+)/(?P<under>\d+))|(?P<decimal>{_DECIMAL}))"
    rf"(?: (?P<scale>{'|'.join(_SCALES)}))? ?(?P<unit>.*)",
    re.A,
)


class Quantity(NamedTuple):
    value: Fraction
    unit: str
    """Empty when none was written."""


def parse_quantity(text: str) -> Quantity | None:
    """The exact value of normalised text that is one number, with at most a known unit."""
    if len(text) > _MAX_LENGTH:
        return None
    number = _NUMBER.fullmatch(text)
    if not number:
        return _in_words(text)
    value, unit = _value(number), unit_name(number["unit"] + number["currency"])
    return None if value is None or unit is None else Quantity(value, unit)


def unit_name(text: str) -> str | None:
    """One spelling for each unit, "" for no unit, and None for other words."""
    if not text:
        return ""
    for word, power in _POWERS.items():
        if text.startswith(word):
            text = text.removeprefix(word) + power
    base, caret, power = text.partition("^")
    name = _UNIT_NAMES.get(base)
    return name + caret + power if name and power in ("", "2", "3") else None


def _value(number: re.Match[str]) -> Fraction | None:
    if number["decimal"]:
        value = Fraction(number["decimal"].replace(",", ""))
    elif bottom := int(number["bottom"] or number["under"]):
        value = int(number["whole"] or 0) + Fraction(int(number["top"] or number["over"]), bottom)
    else:
        return None
    return value * _SCALES.get(number["scale"], 1) * (-1 if number["sign"] == "-" else 1)


def _in_words(text: str) -> Quantity | None:
    """Numbers such as "two", "forty-two" and "three hundred"."""
    if text in ("half", "one half", "one-half"):
        return Quantity(Fraction(1, 2), "")
    first, *rest = re.split("[ -]", text)
    if first not in _WORD_VALUES:
        return None
    value = _WORD_VALUES[first]
    if value >= 20 and rest and 0 < _WORD_VALUES.get(rest[0], 0) < 10:
        value += _WORD_VALUES[rest.pop(0)]
    if rest and rest[0] in _SCALES:
        value *= _SCALES[rest.pop(0)]
        tail = _in_words(" ".join(rest).removeprefix("and "))
        if tail and tail.value < min(value, 1000) and tail.value.denominator == 1:
            return Quantity(value + tail.value, tail.unit)
    unit = unit_name(" ".join(rest))
    return None if unit is None else Quantity(Fraction(value), unit)
