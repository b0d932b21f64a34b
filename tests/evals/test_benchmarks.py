import pytest

from tests.evals.data_files import write_grid, write_jsonl
from tts_graph.evals.benchmarks import get_benchmark
from tts_graph.evals.dataset import open_dataset


@pytest.fixture
def load(tmp_path):
    def load(name, *rows, **options):
        path = write_jsonl(tmp_path / "rows.jsonl", rows)
        return list(open_dataset(path, benchmark=name, images="ignore", **options))

    return load


HINT = "Hint: Please give the letter, e.g., A, B, C, D.\nQuestion: "


@pytest.mark.parametrize(
    ("question", "gold", "choices"),
    [
        ("Which?\nOptions: A: red, round., B: blue, C: {}", "A", ("red, round.", "blue", "{}")),
        ("Which?\nOptions: A: C, B: B, C: A, D: nan", "A", ("C", "B", "A")),
        ("Which?\nOptions: A: x, B: y, C: nan, D: z", "D", ("x", "y", "", "z")),
        ("Which?\nOptions: A: nan, B: 1, C: 2, D: nan", "A", ("None", "1", "2")),
        (f"{HINT}Which?\nChoices:\n(A) x\n(B) y\n(C) nan", "B", ("x", "y")),
        (f"{HINT}Which?\n(A) x\n(B) y", "B", ("x", "y")),
        (f"H+B53{HINT[1:]}Which?\nChoices:\n(A) x\n(B) y", "B", ("x", "y")),
        (" Which?\nChoices:\n(A) x (B) y", "B", ("x", "y")),
    ],
)
def test_mmstar_options(load, question, gold, choices):
    [row] = load("mmstar", {"index": 0, "question": question, "answer": gold})
    assert (row.id, row.question, row.choices, row.gold) == ("0", "Which?", choices, gold)


def test_mmstar_weighs_rows_not_subcategories():
    outcomes = [({"category": "math", "l2_category": "large"}, True)] * 3
    outcomes.append(({"category": "math", "l2_category": "small"}, False))
    scores = get_benchmark("MMStar").score(outcomes)
    assert scores.metrics == {"accuracy": 0.75, "math": 0.75}
    assert scores.categories["l2_category"]["small"].accuracy == 0


@pytest.mark.parametrize("options", ["A. Up\nB. Down", "A: Up\nB: Down", "A. Up\nB Down"])
@pytest.mark.parametrize("gold", ["B", "Down"])
def test_realworldqa_options(load, options, gold):
    suffix = "Please answer directly with only the letter of the correct option and nothing else."
    [row] = load("realworldqa", {"question": f"A lift goes?\n{options}\n{suffix}", "answer": gold})
    assert (row.question, row.choices, row.gold) == ("A lift goes?", ("Up", "Down"), "B")


def test_realworldqa_open_question(load):
    question = "How many?\nPlease answer directly with a single word or number."
    [row] = load("realworldqa", {"question": question, "answer": "2"})
    assert (row.question, row.kind, row.judge("two")) == ("How many?", "open", True)


def test_logicvista_label_sets(load):
    several, listed, numbered, blank = load(
        "logicvista",
        {"question": "Which two? (A) (B) (C)", "answer": "A, C", "skill": ["spatial"]},
        {"question": "Is (B) true? (A) Yes (B)No", "answer": "B"},
        {"question": "Select from 1-4", "answer": "2"},
        {"question": "", "answer": ""},
    )
    assert (several.choices, several.metadata) == (None, {"skill": "spatial"})
    assert [several.judge(a) for a in ("c, a", "A", "A, B, C")] == [True, False, False]
    assert (listed.question, listed.choices) == ("Is (B) true?", ("Yes", "No"))
    assert listed.kind == several.kind
    assert numbered.judge(numbered.read_answer("<answer>2</answer>"))
    assert blank.problem
    assert (blank.judge(""), blank.judge(None)) == (False, False)


def wemath_rows(group, steps):
    keys = [f"{steps}steps_{part}" for part in (*range(1, steps + 1), "multi")]
    cells = {"ID": group, "question": "q", "option": "A. x;B. y", "answer": "A"}
    return [{**cells, "key": key} for key in keys]


@pytest.mark.parametrize(
    ("option", "choices"),
    [
        ("A. x;B．y; C. z", ("x", "y", "z")),
        ("A. x B. y C. z", ("x", "y", "z")),
        ("A. F;B. D;C. B", ("F", "D", "B")),
        ("A. ∠PQ;C.; B. ∠PQ;B. ;C. z", ("∠PQ;C.", "∠PQ;B.", "z")),
        ("A. Go to B. Stop;B. y", ("Go to B. Stop", "y")),
        ("A. x;B. y; D. z", ("x", "y", "", "z")),
    ],
)
def test_wemath_options(load, option, choices):
    assert load("wemath", {**wemath_rows("g", 2)[0], "option": option})[0].choices == choices


def test_wemath_metrics(load):
    # Each group's steps, then its composite: CM, RM (strict only), RM, IG and IK.
    groups = {"a": "111", "3stpes_1": "1001", "c": "001", "d": "1110", "e": "100"}
    rows = load("wemath", *(r for g, v in groups.items() for r in wemath_rows(g, len(v) - 1)))
    verdicts = [mark == "1" for mark in "".join(groups.values())]
    scores = get_benchmark("wemath").score(zip((r.metadata for r in rows), verdicts, strict=True))
    assert scores.metrics == pytest.approx(
        {"accuracy": 10 / 17, "strict": 1.5 / 5, "loose": 2.5 / 5, "IK": 1 / 5, "IG": 1 / 5}
        | {"CM_strict": 1 / 5, "CM_loose": 2 / 5, "RM_strict": 2 / 3, "RM_loose": 1 / 3}
        | {"S1": 7 / 12, "S2": 2 / 3, "S3": 1 / 2}
    )


def test_wemath_gives_no_credit_for_absent_parts(load):
    step, _, composite = load("wemath", *wemath_rows("a", 2))
    score = get_benchmark("wemath").score
    assert score([(step.metadata, True), (composite.metadata, True)]).metrics["strict"] == 0
    assert "RM_strict" not in score([(step.metadata, False)]).metrics
    assert score([]).metrics == {}


def hallusion_row(category, figure, question, visual_input, set_id=0):
    numbers = {"set_id": set_id, "figure_id": figure, "question_id": question}
    return {
        **{name: str(number) for name, number in numbers.items()},
        "category": category,
        "subcategory": "ocr",
        "visual_input": str(visual_input),
        "question": "Is it? Answer in one sentence.",
        "gt_answer": "0",
    }


def test_hallusionbench_metrics(load):
    cases = [
        (("VD", 0, 0, 1), True),
        (("VD", 0, 1, 1), True),
        (("VD", 1, 0, 2), True),
        (("VD", 1, 1, 2), False),
        (("VS", 0, 0, 0), False),
        (("VS", 1, 0, 1), True),
    ]
    rows = load("hallusionbench", *(hallusion_row(*case) for case, _ in cases))
    assert (rows[0].question, rows[0].kind, rows[0].gold) == ("Is it?", "yes_no", "no")
    outcomes = [(row.metadata, correct) for row, (_, correct) in zip(rows, cases, strict=True)]
    assert get_benchmark("hallusionbench").score(outcomes).metrics == pytest.approx(
        {"accuracy": 4 / 6, "aAcc": 4 / 6, "fAcc": 2 / 3, "qAcc": 1 / 3, "mean": 5 / 9}
        | {"easy": 2 / 3, "hard": 1 / 2, "aAcc_image": 4 / 5, "qAcc_image": 2 / 3}
    )


def test_hallusionbench_in_vlmevalkits_columns(tmp_path):
    lines = [
        ["index", "question", "answer", "l2-category"],
        ["VD_ocr_1_7_8_9", "q", "Yes", "VD_ocr"],
    ]
    path = write_grid(tmp_path / "HallusionBench.tsv", lines, "\t")
    [row] = open_dataset(path, benchmark="hallusionbench", images="ignore")
    assert (row.id, row.gold) == ("VD_ocr_1_7_8_9", "yes")
    assert list(row.metadata.values()) == ["VD", "VD_ocr", "7", "8", "9"]


@pytest.mark.parametrize(("limit", "rows"), [(1, 4), (8, 8), (11, 8)])
def test_a_limit_keeps_groups_whole(load, limit, rows):
    wemath = [row for group in "abcdefgh" for row in wemath_rows(group, 3)]
    figures = [(figure, question) for figure in (0, 1) for question in (0, 1)]
    hallusion = [hallusion_row("VD", *pair, 1, set_id) for set_id in range(8) for pair in figures]
    for name, records, field in (
        ("wemath", wemath, "group"),
        ("hallusionbench", hallusion, "set_id"),
    ):
        sample = load(name, *records, limit=limit)
        assert (len(sample), len({row.metadata[field] for row in sample})) == (rows, rows // 4)
