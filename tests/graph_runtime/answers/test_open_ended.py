import pytest

from tts_graph.graph_runtime.answers import extract_answer


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("<answer> New York </answer>", "New York"),
        ("<answer>**42**.</answer>", "42"),
        ("<answer>$\\boxed{\\frac{1}{2}}$</answer>", "\\frac{1}{2}"),
        ("<answer>The answer is 7.</answer>", "7"),
        ("<answer>answering machine</answer>", "answering machine"),
        ("<answer>x < 3</answer>", "x < 3"),
        ("<answer>$5</answer>", "$5"),
        ("<answer>.5</answer>", ".5"),
        ("<answer>?</answer>", "?"),
        ("<answer>北京，中国</answer>", "北京，中国"),
        ("<answer>red\nIt is the colour of the bus.", "red"),
        ("<answer>5</answer> The answer is easy to check.", "5"),
        ("<answer>5</answer> Wait, I miscounted. The answer is 6.", "6"),
        ("Answer: 3.14", "3.14"),
        ("**Answer:** Paris", "Paris"),
        ("**Answer: Paris**", "Paris"),
        ("Answer: Dr. Seuss", "Dr. Seuss"),
        ("The answer is **12 cm**, as shown.", "12 cm"),
        ("The answer is 12 because 3 times 4 is 12.", "12"),
        ("The answer is 12. I hope this answer is helpful.", "12"),
        ("The answer is 12. This answer is based on the chart.", "12"),
        ("The answer is 12. Actually, it's 13.", "13"),
        ("The answer is:\n\\[\nx^2 + 1\n\\]", "x^2 + 1"),
        ('{"answer": "red", "reason": "paint"}', "red"),
        ('{"answer": 4}', "4"),
        ("First \\boxed{3}, but then\n\\boxed{\\frac{a}{b}}", "\\frac{a}{b}"),
        ("The roots are \\boxed{2} and \\boxed{3}.", "\\boxed{2} and \\boxed{3}"),
        (" Red.", "Red"),
        ("A red bus", "A red bus"),
        ("The total is 42.", "42"),
        ("There are **three** cats. They are asleep.", "three"),
        ("We add the rows. Therefore, the total is 1,250 kg.", "1,250 kg"),
        ("Two rows of four.\n\n8", "8"),
        ("Paris\n\nThe tower gives it away.", "Paris"),
        ("", None),
        ("<answer>...</answer>", None),
        ("I'm sorry, I can't see the image.", None),
        ("Let me look at the picture.", None),
        ("**Step 1:** Count the rows. There are 4.\n**Step 2:** Count the columns.", None),
        ("1. Count the rows.\n2. Count the columns.", None),
    ],
)
def test_open_answers(reply, expected):
    assert extract_answer(reply) == expected
