import pytest

from tests.evals.data_files import png, write_grid, write_jsonl
from tests.shared_data import DATA, needs_data
from tts_graph.evals.benchmarks import get_benchmark
from tts_graph.evals.data.records import DataError
from tts_graph.evals.dataset import open_dataset
from tts_graph.evals.rows import BadRowsError


def one_row(tmp_path, **cells):
    path = write_jsonl(tmp_path / "rows.jsonl", [{"question": "Which?", **cells}])
    [row] = open_dataset(path, images="ignore")
    return row


@pytest.mark.parametrize(
    "cells",
    [
        {"choices": ["x, y", "None"]},
        {"choices": '["x, y", "None"]'},
        {"choices": "['x, y', 'None']"},
        {"choices": ["A. x, y", "B. None"]},
        {"options": {"b": "None", "a": "x, y"}},
        {"options": "x, y | None"},
        {"options": "x, y; None"},
        {"options": "x, y\nNone"},
        {"options": "(A) x, y (B) None"},
        {"Option A": "x, y", "Option B": "None", "Option C": None},
        {"choice1": "x, y", "choice2": "None"},
        {"question": "Which?\nA) x, y\nB) None"},
    ],
)
def test_option_layouts(tmp_path, cells):
    row = one_row(tmp_path, answer="None", **cells)
    assert (row.question, row.choices, row.kind, row.gold) == (
        "Which?",
        ("x, y", "None"),
        "choice",
        "B",
    )


@pytest.mark.parametrize(
    ("cells", "kind", "gold"),
    [
        ({"answer": "(b)"}, "choice", "B"),
        ({"answer": "B. dog"}, "choice", "B"),
        ({"answer": "b) dog"}, "choice", "B"),
        ({"answer": "DOG"}, "choice", "B"),
        ({"answer_index": 0}, "choice", "A"),
        ({"answer": "c,a"}, "multi_choice", "A, C"),
        ({"answer": ["hen", "cat"]}, "multi_choice", "A, C"),
        ({"answer": "A", "kind": "Multi-choice"}, "multi_choice", "A"),
        ({"answer": None}, "choice", None),
    ],
)
def test_gold_answers(tmp_path, cells, kind, gold):
    row = one_row(tmp_path, choices=["cat", "dog", "hen"], **cells)
    assert (row.kind, row.gold) == (kind, gold)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"choices": "cat, dog", "answer": "A"}, "cannot tell the options apart"),
        ({"choices": ["cat", "dog"], "answer": 1}, "answer_index"),
        ({"choices": ["cat", "dog"], "answer": "C"}, "none of the options A, B"),
        ({"choices": ["cat", "dog"], "answer_index": 2}, "not between 0 and 1"),
        ({"choices": list(map(str, range(27)))}, "27 options"),
        ({"kind": "essay"}, "not one of choice"),
        ({"kind": "yes_no", "answer": "maybe"}, "neither yes nor no"),
        ({"question": " ", "answer": "x"}, "question is empty"),
    ],
)
def test_unusable_rows(tmp_path, cells, message):
    with pytest.raises(BadRowsError, match=f"rows.jsonl:1: .*{message}"):
        one_row(tmp_path, **cells)


@pytest.mark.parametrize(
    ("cells", "right", "wrong"),
    [
        ({"answer": 2}, "two", "3"),
        ({"answer": 0}, "0", None),
        ({"answer": "Yes"}, "Yes, it is.", "No"),
        ({"answer": False}, "no", "yes"),
        ({"answers": ["sofa", "couch"]}, "Couch", "chair"),
        ({"answer": "[0, 1]"}, "[0, 1]", "0"),
        ({"choices": ["x", "y", "x"], "answer": "A"}, "C", "B"),
        ({"choices": ["x", "y", "z"], "answer": "A, C"}, "c, a", "A"),
    ],
)
def test_judging(tmp_path, cells, right, wrong):
    row = one_row(tmp_path, **cells)
    assert (row.judge(right), row.judge(wrong)) == (True, False)


def test_a_gold_that_could_be_a_letter_or_a_text_must_be_explained(tmp_path):
    row = {"question": "Blood group?", "choices": ["O", "A", "B"], "answer": "A"}
    path = write_jsonl(tmp_path / "rows.jsonl", [row])
    with pytest.raises(BadRowsError, match="letter and another's text"):
        open_dataset(path, images="ignore")
    for field, gold in (("answer_letter", "A"), ("answer_text", "B")):
        [read] = open_dataset(path, images="ignore", columns={field: "answer"})
        assert read.gold == gold


def test_numbers_and_spaces_as_other_programs_write_them(tmp_path):
    assert one_row(tmp_path, choices=["1.5", "12.0"], answer="12").gold == "B"
    assert one_row(tmp_path, choices=["a b", "c"], answer="a\xa0b").gold == "A"
    assert one_row(tmp_path, choices=["Ouvert", "Ferm\u00e9"], answer="ferme\u0301.").gold == "B"


def test_spellings_of_one_category_are_scored_together():
    names = ["Caf\u00e9s", "CAFE\u0301S", "caf\u00e9s.", "Bars"]
    scores = get_benchmark(None).score(({"category": name}, True) for name in names)
    rows = {name: tally.rows for name, tally in scores.categories["category"].items()}
    assert rows == {"Bars": 1, "Caf\u00e9s": 3}


def test_a_row_without_gold_is_not_judged(tmp_path):
    assert one_row(tmp_path).judge("anything") is None


def test_column_mapping(tmp_path):
    lines = [["Frage", "question", "Eins", "Zwei", "answer"], ["Wer?", "no", "ich", "du", "1"]]
    path = write_grid(tmp_path / "rows.csv", lines, ";")
    columns = {"question": "frage", "choices": "Eins,Zwei", "answer_index": "answer"}
    [row] = open_dataset(path, columns=columns, images="ignore")
    assert (row.question, row.choices, row.gold) == ("Wer?", ("ich", "du"), "B")
    with pytest.raises(DataError, match="no column for the answer: looked for typo"):
        open_dataset(path, columns={"answer": "typo"})
    with pytest.raises(DataError, match="no field is named 'qestion'"):
        open_dataset(path, columns={"qestion": "Frage"})


@pytest.fixture
def flawed(tmp_path):
    (tmp_path / "red.png").write_bytes(png())
    (tmp_path / "cut.png").write_bytes(png()[:45])
    images = [("a", "red.png"), ("b", "gone.png"), ("c", "cut.png"), ("d", None), ("a", "red.png")]
    rows = [
        {"id": i, "question": "q", "image": x, "answer": "x", "category": "k"} for i, x in images
    ]
    path = write_jsonl(tmp_path / "rows.jsonl", rows)
    path.write_text(path.read_text() + '{"id": "cut off')
    return path


def test_every_bad_row_is_named_at_once(flawed):
    with pytest.raises(BadRowsError, match="5 of 6 rows") as raised:
        open_dataset(flawed)
    reasons = ["gone.png", "cannot be decoded", "no image", "earlier row", "not one JSON"]
    for line, (reason, problem) in enumerate(zip(reasons, raised.value.problems, strict=True), 2):
        assert f"rows.jsonl:{line}: " in problem
        assert reason in problem


def test_kept_bad_rows_count_as_wrong(flawed):
    dataset = open_dataset(flawed, keep_bad_rows=True)
    scores = dataset.benchmark.score((row.metadata, row.judge("x")) for row in dataset)
    assert (len(dataset), scores.total.rows, scores.total.correct) == (6, 6, 1)
    assert scores.categories["category"]["k"].rows == 5
    assert len({row.id for row in dataset}) == 6


@pytest.mark.parametrize(("images", "bad"), [("optional", 4), ("ignore", 2)])
def test_image_policies(flawed, images, bad):
    assert len(open_dataset(flawed, images=images, keep_bad_rows=True).problems) == bad


def test_samples_are_seeded_nested_and_independent_of_order(tmp_path):
    rows = [{"id": n, "question": "q"} for n in range(100)]

    def sample(rows, limit, seed=0):
        path = write_jsonl(tmp_path / "rows.jsonl", rows)
        return {row.id for row in open_dataset(path, images="ignore", limit=limit, seed=seed)}

    assert len(sample(rows, 10)) == 10
    assert sample(rows, 10) == sample(rows[::-1], 10) != sample(rows, 10, seed=1)
    assert sample(rows, 10) < sample(rows, 30)
    assert len(sample(rows, 1000)) == 100


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("mmstr", {}, "one of mmstar"),
        ("data/gone.csv", {}, "no such file"),
        ("mmstar", {"limit": 0}, "at least 1"),
        ("mmstar", {"benchmark": "wemath"}, "benchmark of its own"),
        ("rows.csv", {"benchmark": "other"}, "no benchmark is named"),
    ],
)
def test_mistaken_arguments(data, options, message):
    with pytest.raises(DataError, match=message):
        open_dataset(data, **options)


@needs_data
@pytest.mark.parametrize(
    ("file", "name", "rows", "without_image"),
    [
        ("aokvqa/rows", "aokvqa", 36, 0),
        ("aokvqa/rows", None, 36, 0),
        ("aokvqa/rows_without_images", "aokvqa", 9, 9),
        ("easyvqa/rows", None, 60, 0),
        ("hallusionbench/rows", "hallusionbench", 53, 42),
        ("logicvista/rows", "logicvista", 50, 0),
        ("realworldqa/rows", "realworldqa", 50, 50),
        ("wemath/rows", "wemath", 53, 0),
    ],
)
def test_real_rows(file, name, rows, without_image):
    path = DATA / f"{file}.jsonl"
    dataset = open_dataset(path, benchmark=name, keep_bad_rows=True)
    assert (len(dataset), len(dataset.problems), dataset.without_gold) == (rows, without_image, 0)
    for row in open_dataset(path, benchmark=name, images="optional"):
        assert row.judge(row.gold) == (row.id != "v1_382")
        assert "answer directly" not in row.question
