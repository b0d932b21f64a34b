"""Equality of formulas: math-verify parses them, and bounded arithmetic compares them.

math-verify's own comparison does not fit here. Its time limit is a signal, which works only on
the main thread; without one, simplifying a tower of powers never ends; and it rounds to six
places, which merges unequal numbers.
"""

import logging
import re
import threading
from decimal import Context, Decimal, Inexact, Rounded, localcontext
from functools import lru_cache
from itertools import accumulate
from math import prod
from typing import Any

_MAX_LENGTH = 80
_MAX_DEPTH = 4
# Only arithmetic reaches the parser, which would work out a binomial or a determinant itself.
_ARITHMETIC = re.compile(
    r"(?:\\sqrt\[\d\]|\\(?:frac|sqrt|cdot|times|div)(?![a-z])|[a-z](?![a-z]{2})"
    r"|[-+*/^(){} .0-9π×·÷])+"
)
# The parser reads 2^3^2 from the left, and digits before a fraction may or may not multiply it.
_AMBIGUOUS = re.compile(r"\^(?:[-\w.]+|\{[^{}]*\}|\([^()]*\))\^|\d \d|\d\\frac\{\d+\}\{\d+\}")
_NUMBER = re.compile(r"[0-9]*\.?[0-9]+")
_COMMAND = re.compile(r"\\[a-z]+")
_PLAIN_LETTERS = "abcghjkmnpqrsuvwz"  # The parser gives d, e, i and t meanings of their own.
_UNWRITTEN_PRODUCT = re.compile(r"(?<=[\d)πxy])(?=\()")
_SPELLINGS = str.maketrans({"π": r"\pi ", "×": r"\times ", "·": r"\cdot ", "÷": r"\div "})

# Values stay within 1e±40 and are compared to 100 digits, so no term is too small to count.
_WORKING = Context(prec=120, Emin=-40, Emax=40)
_WORKING.traps.update({signal: signal not in (Inexact, Rounded) for signal in _WORKING.traps})
_COMPARED = Context(prec=100)

# The parser keeps shared caches that are not safe across threads.
_PARSER_LOCK = threading.Lock()


def same_formula(a: str, b: str) -> bool:
    """Whether two formulas have the same value at several values of their variables."""
    if not (_is_small_arithmetic(a) and _is_small_arithmetic(b)):
        return False
    values = _values(a)
    return values is not None and values == _values(b)


@lru_cache(maxsize=4096)
def _is_small_arithmetic(formula: str) -> bool:
    if len(formula) > _MAX_LENGTH or not _ARITHMETIC.fullmatch(formula):
        return False
    depths = list(accumulate((each in "({") - (each in ")}") for each in formula))
    return (
        min(depths) == depths[-1] == 0
        and max(depths) <= _MAX_DEPTH
        and not _AMBIGUOUS.search(formula)
    )


@lru_cache(maxsize=4096)
def _values(formula: str) -> tuple[Decimal | None, ...] | None:
    # Letters stand in for the numbers, so that the parser has nothing to compute, and formulas
    # that differ only in their numbers share one parse.
    variables = _COMMAND.sub("", formula)
    letters = [letter for letter in _PLAIN_LETTERS if letter not in variables]
    written = _NUMBER.findall(formula)
    if len(written) > len(letters):
        return None
    numbers = dict(zip(letters, map(Decimal, written), strict=False))
    names = iter(numbers)
    shape = _NUMBER.sub(lambda _: f"{{{next(names)}}}", _UNWRITTEN_PRODUCT.sub("·", formula))
    with _PARSER_LOCK:
        tree = _parse(shape.translate(_SPELLINGS))
        values = tuple(_value_at(tree, numbers, point) for point in (1, 2, -3))
    return None if values[0] is None else values


@lru_cache(maxsize=1024)
def _parse(latex: str) -> Any:
    # Imported late, as it brings in sympy, which takes longer than most runs spend on answers.
    from math_verify import LatexExtractionConfig, LatexNormalizationConfig, parse

    logging.getLogger("math_verify.parser").setLevel(logging.ERROR)  # It warns of no time limit.
    as_written = LatexNormalizationConfig(basic_latex=False, units=False, malformed_operators=False)
    trees = parse(
        f"${latex}$",
        [LatexExtractionConfig(normalization_config=as_written)],
        fallback_mode="no_fallback",
        extraction_mode="first_match",
        parsing_timeout=None,
    )
    return trees[0] if trees else None


def _value_at(tree: Any, numbers: dict[str, Decimal], point: int) -> Decimal | None:
    try:
        with localcontext(_WORKING):
            return _COMPARED.plus(_evaluate(tree, numbers, point))
    except (ArithmeticError, AttributeError):
        return None


def _evaluate(node: Any, numbers: dict[str, Decimal], point: int) -> Decimal:
    if node.is_Symbol:
        return +numbers[node.name] if node.name in numbers else _variable(node.name, point)
    if node.is_Rational:
        return Decimal(int(node.p)) / int(node.q)
    if node.is_NumberSymbol:
        return Decimal(str(node.evalf(_WORKING.prec)))
    if not (node.is_Add or node.is_Mul or node.is_Pow):
        raise ArithmeticError(f"{type(node).__name__} is not arithmetic")
    terms = [_evaluate(argument, numbers, point) for argument in node.args]
    if node.is_Pow:
        return terms[0].sqrt() if terms[1] == Decimal("0.5") else terms[0] ** terms[1]
    return sum(terms, Decimal(0)) if node.is_Add else prod(terms, start=Decimal(1))


@lru_cache(maxsize=128)
def _variable(name: str, point: int) -> Decimal:
    """An irrational value for each name, so that different formulas do not agree by chance."""
    return point * (Decimal(sum(map(ord, name)) + point).ln() - 3)
