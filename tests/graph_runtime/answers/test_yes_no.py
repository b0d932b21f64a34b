import pytest

from tts_graph.graph_runtime.answers import extract_answer


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Yes", "yes"),
        (" no.", "no"),
        ("**No**", "no"),
        ("<answer>YES</answer>", "yes"),
        ("<answer>False</answer>", "no"),
        ("<answer>No, it is not.</answer>", "no"),
        ("\\boxed{\\text{Yes}}", "yes"),
        ("Yes, there is no cat.", "yes"),
        ("No there isn't.", "no"),
        ("No，the lines differ。", "no"),
        ('The answer is "no".', "no"),
        ("The answer is no because they differ.", "no"),
        ("The lines look equal. So, yes, they are.", "yes"),
        ("Based on the image, no, they differ.", "no"),
        ("They differ by an inch.\n\nNo.", "no"),
        ("I measured both. No, they are not equal. The left is longer.", "no"),
        ("Yes. Wait, they differ. Actually, no.", "no"),
        ("Yes, at first sight. But the answer is no.", "no"),
        ("答案：是", "yes"),
        ("No one is in the picture.", None),
        ("There is no doubt about it.", None),
        ("So no cats are visible.", None),
        ("The answer is no longer visible.", None),
        ("Yesterday it rained.", None),
        ("Yes or no?", None),
        ("<answer>yes/no</answer>", None),
        ("A. True / B. False", None),
        ("A. Yes\nB. No\n\nNo.", "no"),
        ("&lt;answer&gt;yes&lt;/answer&gt;", "yes"),
        ("Answer yes or no.", None),
        ("I cannot say yes.", None),
        ("First, is there a ruler? Yes. Next I measure the lines.", None),
        ("<answer>maybe</answer>", None),
    ],
)
def test_yes_or_no(reply, expected):
    assert extract_answer(reply, "yes_no") == expected
