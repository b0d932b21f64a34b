"""Rows of our own in each benchmark's hub columns, with the oddities that its real rows have."""

from tests.evals.data_files import hub_image

_HINT = "Hint: Please answer the question and provide the correct option letter, e.g., A, B."
_LETTER = "Please answer directly with only the letter of the correct option and nothing else."
_WORD = "Please answer directly with a single word or number."


def _mmstar():
    questions = [
        ("Who waves?\nOptions: A: A man., B: A girl, in red., C: Nobody., D: nan", "B"),
        ("Who sits?\nOptions: A: Ann, B: Bo, C: nan, D: Cy", "D"),
        ("How many cups?\nOptions: A: nan, B: One, C: Two, D: nan", "A"),
        ("Which point? <image 1>\nOptions: A: C, B: B, C: A, D: nan", "A"),
        ("Which set is empty?\nOptions: A: {}, B: {{ 1 }}, C: {0}, D: [0]", "A"),
        (f"{_HINT}\nQuestion: Which angle?\nChoices:\n(A) 30°\n(B) 45°\n(C) nan\n(D) nan", "B"),
        (f"H+B53int{_HINT[4:]}\nQuestion: Is it odd?\nChoices:\n(A) yes\n(B) no", "B"),
        (f"{_HINT}\nQuestion: Which bar?\n(A) red\n(B) blue\n(C) grey", "C"),
        (" Question: Which line?\nChoices:\n(A) AB\n(B) CD\n(C) EF\n(D) GH", "D"),
    ]
    about = {"category": "math", "l2_category": "geometry", "meta_info": {"source": "drawn"}}
    return [
        {"index": n, "question": question, "image": hub_image(), "answer": answer, **about}
        for n, (question, answer) in enumerate(questions)
    ]


def _realworldqa():
    questions = [
        (f"Where is the van?\nA. Left\nB. Right\nC. Ahead\n{_LETTER}", "C"),
        (f"The path goes?\nA: Up\nB Down\n{_LETTER}", "Up"),
        (f"Is the gate open?\n{_WORD}", "No"),
        (f"How many lanes?\n{_WORD}", "0"),
        (f"What colour is the lamp?\n{_WORD}", "Green"),
    ]
    return [{"image": hub_image(), "question": q, "answer": a} for q, a in questions]


def _hallusionbench():
    return [
        {
            "category": "VS",
            "subcategory": "chart",
            "visual_input": str(figure),
            "set_id": "0",
            "figure_id": str(figure),
            "question_id": "0",
            "question": f"Is bar {figure} the tallest?",
            "gt_answer": str(figure % 2),
            "gt_answer_details": "It is plain to see.",
            "filename": f"./hallusion_bench/VS/chart/0_{figure}.png" if figure else None,
            "image": hub_image() if figure else None,
        }
        for figure in (1, 2, 0)
    ]


def _wemath():
    options = [
        ("A. 1;B．2;C. 3; D. No correct answer", "B"),
        ("A. F;B. D;C. B;D. No correct answer", "C"),
        ("A. ∠AB;C.;B. 40 C. 50;F. No correct answer", "F"),
        ("A. 4 B. 5 C. 6 D. No correct answer", "A"),
    ]
    return [
        {
            "ID": "3stpes_1",
            "knowledge concept": "Angles",
            "question": f"What is x in step {step}?",
            "option": option,
            "answer": answer,
            "image_path": hub_image(),
            "key": f"3steps_{step}",
            "question number": n,
        }
        for n, (step, (option, answer)) in enumerate(zip((1, 2, 3, "multi"), options, strict=True))
    ]


def _logicvista():
    questions = [
        ("Which two fit? (A) (B) (C) (D)", "A, C"),
        ("Which turns? (A) The left one (B)The right one", "B"),
        ("Which tile comes next?", "G"),
        ("Select from 1-5.", "3"),
        ("", ""),
    ]
    return [
        {"id": f"v1_{n}", "question": q, "answer": a, "image": hub_image(), "skill": ["spatial"]}
        for n, (q, a) in enumerate(questions)
    ]


def _aokvqa():
    rest = {"direct_answers": "['tea', 'tea']", "rationales": ["It is brown."]}
    return [
        {"image": hub_image(), "question_id": f"q{n}", "question": f"What is in cup {n}?", **rest}
        | {"choices": choices, "correct_choice_idx": n}
        for n, choices in enumerate([["tea", "none", "b", "007"], ["tea", "milk", "milk", "ink"]])
    ]


HUB_ROWS = {
    rows.__name__.removeprefix("_"): rows()
    for rows in (_mmstar, _realworldqa, _hallusionbench, _wemath, _logicvista, _aokvqa)
}
