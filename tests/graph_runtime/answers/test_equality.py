import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from tts_graph.graph_runtime.answers import same_answer

SAME = [
    ("2", "two"),
    ("2", "2.0"),
    ("Two.", "+2"),
    ("forty-two", "42"),
    ("one hundred and five", "105"),
    ("1.5 million", "1,500,000"),
    ("1e3", "1000"),
    ("The Cat.", "a cat"),
    ("**red**", "Red"),
    ("ice  cream", "ice cream"),
    ("café", "cafe\u0301"),
    ("１２", "12"),
    ("−3", "-3"),
    ("1/2", "0.5"),
    ("½", ".5"),
    ("1 1/2", "1½"),
    ("$\\frac{1}{2}$", "0.50"),
    ("\\dfrac12", "2/4"),
    ("50\\%", "50 percent"),
    ("$5", "5 dollars"),
    ("5 cm", "5"),
    ("5\\text{ cm}^2", "5 square centimetres"),
    ("30^\\circ", "30 degrees"),
    ("x = 5", "5"),
    ("3,4", "3.0, 4"),
    ("A, C", "a,c"),
    ("\\sqrt{8}", "2√2"),
    ("\\frac{\\sqrt{2}}{2}", "\\frac{1}{\\sqrt{2}}"),
    ("2\\pi", "π \\cdot 2"),
    ("2^{10}", "1024"),
    ("2³", "8"),
    ("1.5\\pi a^2", "\\frac{3a^2\\pi}{2}"),
    ("3\\sqrt{2}/2", "\\sqrt{4.5}"),
    ("2 \\times 10^{-3}", "0.002"),
    ("4\\pi\\text{ cm}", "4π"),
    ("(x+1)^2", "x^2 + 2x + 1"),
    ("\\sqrt[3]{27}", "3"),
    ("9^9^9^9", "9^9^9^9."),
]

DIFFERENT = [
    ("2", "-2"),
    ("2", "20"),
    ("2³", "23"),
    ("1.5", "15"),
    ("1,2", "12"),
    ("1 2", "12"),
    ("1, 200", "1200"),
    ("3, 4", "4, 3"),
    ("007", "7"),
    ("0.333", "1/3"),
    ("0.0000001", "0.0000002"),
    ("12345678901234567890", "12345678901234567891"),
    ("10^{20}+1", "10^{20}"),
    ("10^{200}+1", "10^{200}"),
    ("\\pi", "3.14159265358979"),
    ("5 cm", "5 m"),
    ("5 cm", "5 cm²"),
    ("$5", "€5"),
    ("50%", "0.5%"),
    ("5 million", "5"),
    ("5!", "5"),
    ("2 cats", "2 dogs"),
    ("2x", "2"),
    ("x = 5", "y = 5"),
    ("x < 5", "x > 5"),
    ("(1, 2)", "[1, 2]"),
    ("3:4", "6:8"),
    ("2020-2021", "-1"),
    ("1/0", "2/0"),
    ("A", "the"),
    ("A", ""),
    ("A, B", "B"),
    ("A and B", "and B"),
    ("C++", "C"),
    ("C#", "C"),
    ("A*", "A"),
    ("no", "on"),
    ("no", "not"),
    ("\\sqrt{x^2}", "x"),
    ("x^2", "x^3"),
    ("2(3)", "\\sqrt{25}"),
    ("2(\\frac{1}{2})", "2.5"),
    ("2^3^2", "64"),
    ("9^9^9^9", "9^9^9^8"),
    ("9^{9^{9^{9}}}", "1"),
    ("\\binom{99999999}{9999999}", "1"),
    ("\\sqrt[9^{9^9}]{9}", "1"),
    ("1e999999999", "1"),
    ("9" * 5000, "9" * 5001),
    ("(" * 400 + "x^2" + ")" * 400, "1"),
]


@pytest.mark.parametrize(("a", "b"), SAME)
def test_same(a, b):
    assert same_answer(a, b)
    assert same_answer(b, a)


@pytest.mark.parametrize(("a", "b"), DIFFERENT, ids=lambda text: text[:20])
def test_different(a, b):
    assert not same_answer(a, b)
    assert not same_answer(b, a)


def test_formulas_compare_off_the_main_thread():
    with ThreadPoolExecutor(4) as pool:
        roots = pool.map(lambda n: same_answer(f"\\sqrt{{{n * n}}}", str(n)), range(11, 19))
    assert all(roots)


def test_code_is_not_run(tmp_path):
    target = tmp_path / "made"
    assert not same_answer(f"open('{target}', 'w') and 2^1", "2")
    assert not target.exists()


def test_plain_answers_do_not_import_sympy():
    script = (
        "import sys; from tts_graph.graph_runtime.answers import same_answer as same;"
        "assert same('1/2', '0.5') and not same('cat', '2') and not same('5 cm^2', '6');"
        "assert 'sympy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


PIECES = [*"0129x.,/^-+(){}$% ", "\\frac", "\\sqrt", "\\pi", "two", "cm", "½", "²", "٣", "e"]
answers = st.text(max_size=12) | st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@seed(0)
@settings(max_examples=300, deadline=None, database=None)
@given(answers, answers)
def test_comparison_never_raises_and_is_symmetric(a, b):
    assert same_answer(a, b) == same_answer(b, a)
