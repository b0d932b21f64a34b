"""Replies in the styles of current models. They and their labels were written by a model."""

import pytest

from tts_graph import extract_answer

PETS = ["cat", "dog", "rabbit", "parrot"]
ANGLES = ["35°", "55°", "70°", "110°"]
TRENDS = ["It increases", "It decreases", "It stays the same", "Cannot be determined"]
YEARS = ["2018", "2019", "2020", "2021"]
SIDES = ["Yes", "No"]

CHOICE = [
    (ANGLES, "### Step 3\n\\[ 180 - 125 = 55 \\]\n\n### ✅ Final Answer:\n\n**B. 55°**", "B"),
    (ANGLES, "Thus:\n\n$$\n\\boxed{\\text{C. } 70^\\circ}\n$$", "C"),
    (ANGLES, "---\n\n✅ **Correct answer: D. 110°**\n\nWant me to draw it?", "D"),
    (ANGLES, "The final answer is $\\boxed{55}$.", "B"),
    (ANGLES, "So the angle is 70°, which corresponds to option C.", "C"),
    (ANGLES, "Therefore, the measure of ∠ABC is:\n\n\\[\n\\boxed{35^{\\circ}}\n\\]", "A"),
    (ANGLES, "Angle A is 70°, and B is half of it.\n\nTherefore, the angle is:\n\n**A. 35°**", "A"),
    (ANGLES, "My result is 60°, which is not listed. The closest option is **B (55°)**.", "B"),
    (PETS, "<think>\nMaybe A? The answer is A. Hmm, the ears.\n</think>\n\nC", "C"),
    (PETS, "- A. cat ❌\n- B. dog ❌\n- C. rabbit ✅\n- D. parrot ❌", "C"),
    (PETS, '```json\n{\n  "reasoning": "It has wings.",\n  "answer": "D"\n}\n```', "D"),
    (PETS, " Answer: B. dog", "B"),
    (PETS, "The animal in the picture is a **rabbit** (option C).", "C"),
    (PETS, "**Answer → B**", "B"),
    (PETS, "Final Answer — **B**", "B"),
    (PETS, "**Conclusion:** The photo shows a parrot.\n\n**D**", "D"),
    (PETS, "A. cat: no whiskers here.\nB. dog: too small.\nC. rabbit: it fits.\n\nC", "C"),
    (PETS, "<CONCLUSION> C </CONCLUSION>", "C"),
    (PETS, "<answer>\n**B**\n</answer>\n\nThe answer A would need whiskers.", "B"),
    (PETS, "I can't see any image. Please upload it, and I'll pick A, B, C or D.", None),
    (PETS, "The correct answer is:\n\n> **(C) rabbit**\n\nWhy not the others:\n- (A) cat", "C"),
    (PETS, "The most likely answer is B, although A is possible.", "B"),
    (PETS, "The most suitable option is D.\n\nOption A has fur. Option B has four legs.", "D"),
    (PETS, "A. cat\n\nWait, those ears are too long. It's actually C. rabbit.", "C"),
    (TRENDS, "With fewer hawks, more mice survive.\n\n**Answer:** It increases.", "A"),
    (TRENDS, "The chart has no scale, so the answer is: Cannot be determined.", "D"),
    (YEARS, "The tallest bar is in **2020**.", "C"),
    (YEARS, "Sales peaked in 2019.", "B"),
    (YEARS, "2018: 40\n2019: 55\n2020: 31\n\nThe highest value was in **2019** (B).", "B"),
    (PETS, "The options are:\nA\nB\nC\nD", None),
    (SIDES, "No, the cup is not to the left of the plate.", "B"),
    (SIDES, "Yes, there is a dog. There is no cat.", "A"),
]
MULTI_CHOICE = [
    ("Both have fur.\n\n**Answer: A, B, and C**", "A, B, C"),
    ("The correct options are:\n\n- **A. cat**\n- **C. rabbit**", "A, C"),
    ("The correct options are:\n\n**A. cat**\n\n**C. rabbit**", "A, C"),
    ("The correct answers are:\n1. A. cat\n2. D. parrot", "A, D"),
    ("$$\\boxed{\\text{A, D}}$$", "A, D"),
    ('{"answer": ["B", "D"]}', "B, D"),
    ("<answer>[A, C]</answer>", "A, C"),
    ("✅ A. cat\n❌ B. dog\n✅ C. rabbit\n❌ D. parrot", "A, C"),
    ("Final answer: **B** and **D**.", "B, D"),
    ("Answer: A, B and D (C is not shown)", "A, B, D"),
]
YES_NO = [
    ("**Yes** — there's a bicycle leaning on the wall.", "yes"),
    ("No – the sign says STOP.", "no"),
    ("No the image shows a cat", "no"),
    ("Based on the image provided, **no**, the man is not wearing a hat.", "no"),
    ("Looking at the image, yes, the light is green.", "yes"),
    ("### Final Answer\n\n❌ **No**", "no"),
    ("Yes, it looks that way at first.\n\nBut the lines are equal.\n\n**No.**", "no"),
    ("The final answer is $\\boxed{\\text{Yes}}$", "yes"),
    ("Short answer: no. The two bars have one height.", "no"),
    ("No, they differ.\nIs the first one red?\nYes", "no"),
    ("No one can tell from this photo.", None),
    ("The answer to your question is **yes**.", "yes"),
    ("不是,图中没有狗。", "no"),
    ("是的,图中有一只狗。", "yes"),
]
OPEN = [
    ("### ✅ Final Answer:\n\n> **42**", "42"),
    ("**Answer:**\n- Paris", "Paris"),
    ("Final Answer: The final answer is $\\boxed{12}$. I hope it is correct.", "12"),
    ("**Final Answer:** The area of the triangle is **24 cm²**.", "24 cm²"),
    ("Answer: There are **7** birds on the wire.", "7"),
    ("Answer: 15 (5 red and 10 blue)", "15"),
    ("Answer: 3.5 ✅", "3.5"),
    ('The sign reads "Main Street".', "Main Street"),
    ("There are 3 dogs in the image.", "3"),
    ("<answer>The answer is 8.</answer>", "8"),
    ("<answer>\\( \\frac{3}{4} \\)</answer>", "\\frac{3}{4}"),
    ("Answer:\n```\nSTOP\n```", "STOP"),
    ("Answer: John F. Kennedy", "John F. Kennedy"),
    ("Answer: No. 5", "No. 5"),
    ("<answer>Answer: unknown caller</answer>", "unknown caller"),
    ("The answer is: \n\n\\[\nx = \\boxed{5}\n\\]\n\nThis answer is reasonable.", "5"),
    ("\\boxed{18}\n\nNote: the answer is rounded to a whole number.", "18"),
    ("The answer is 12 and the unit is cm.", "12"),
    ("The answer is 3. Wait, it asks for the colour. The answer is red.", "red"),
    ("Answer: The width is 3 and the height is 4.", "The width is 3 and the height is 4"),
    ("Answer: (2, 3)", "(2, 3)"),
    ("Answer: > 5", "> 5"),
    ("E. coli", "E. coli"),
    ("Answer: Vitamin C. It prevents scurvy.", "Vitamin C"),
    ("<answer>5</answer><conclusion>That is the count of red cars.</conclusion>", "5"),
    (" 2019.", "2019"),
    ("I'm unable to identify people in photos.", None),
]
REPLIES = [
    *(("choice", choices, text, answer) for choices, text, answer in CHOICE),
    *(("multi_choice", PETS, text, answer) for text, answer in MULTI_CHOICE),
    *(("yes_no", None, text, answer) for text, answer in YES_NO),
    *(("open", None, text, answer) for text, answer in OPEN),
]


@pytest.mark.parametrize(("kind", "choices", "text", "answer"), REPLIES)
def test_reply(kind, choices, text, answer):
    assert extract_answer(text, kind, choices) == answer
