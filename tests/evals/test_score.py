import json

import pytest
import typer
from typer.testing import CliRunner

from tests.evals.data_files import write_grid, write_jsonl
from tests.shared_data import DATA, needs_data
from tts_graph.cli.score import score
from tts_graph.errors import TtsGraphError
from tts_graph.evals.benchmarks import get_benchmark
from tts_graph.evals.data.exported import to_columns
from tts_graph.evals.data.records import DataError
from tts_graph.evals.data.row import Row
from tts_graph.evals.scoring import read_predictions

WEMATH = DATA / "predictions" / "wemath_ursa8b.jsonl"
LOGICVISTA = DATA / "predictions" / "logicvista_llava7b.jsonl"

app = typer.Typer()
app.command()(score)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def scores(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


@pytest.fixture
def predictions(tmp_path):
    lines = [
        ["index", "A", "B", "answer", "category", "prediction"],
        [0, "6", "8", "B", "sums", "So it is **(B)**."],
        [1, "6", "8", "A", "sums", "The answer is 6."],
        [2, "6", "8", "A", "\x1b[2J[red]", ""],
        [3, "", "", "Yes", "sums", "No, it is not."],
        [4, "", "", "", "sums", "Blue"],
    ]
    return write_grid(tmp_path / "predictions.tsv", lines, "\t")


def test_another_tools_predictions(predictions):
    result = scores(predictions)
    assert (result["rows"], result["correct"], result["accuracy"]) == (4, 2, 0.5)
    assert (result["unanswered"], result["without_gold"]) == (1, 1)
    assert result["categories"]["category"]["sums"]["rows"] == 3
    assert scores(predictions, "--where", "Category=sums")["rows"] == 3


def test_text_output_shows_a_files_text_as_text(predictions):
    result = run(predictions)
    assert "2 of 4 correct, 1 unanswered" in result.stdout
    assert r"\x1b[2J[red] (0/1)" in result.stdout
    assert "without a gold answer" in result.stderr


@pytest.mark.parametrize(
    ("row", "arguments", "message"),
    [
        ({"answer": "A", "reply": "A"}, [], "both the gold answer and the reply"),
        ({"answer": "A", "response": "A"}, ["--response-column", "typo"], "looked for typo"),
        ({"truth": "A", "response": "A"}, [], "no row has a gold answer"),
        ({"answer": "A", "response": "A"}, ["--where", "x=1"], "no row matches"),
        ({"answer": "A", "response": "A"}, ["--column", "answer"], "FIELD=COLUMN"),
        ({"answer": "A", "response": ["A", "B"]}, [], "holds a list"),
        ({"answer": "A", "response": "A"}, ["--benchmark", "wemath"], "'key' is empty"),
    ],
)
def test_mistakes(tmp_path, row, arguments, message):
    with pytest.raises(TtsGraphError, match=message):
        run(write_jsonl(tmp_path / "p.jsonl", [row]), *arguments)


def test_a_damaged_line_stays_in_the_denominator(tmp_path):
    path = tmp_path / "p.jsonl"
    path.write_text('{"answer": "A", "response": "The answer is (A)."}\n{"answer": "A", "resp')
    result = scores(path, "--keep-bad-rows")
    assert (result["rows"], result["correct"], len(result["bad_rows"])) == (2, 1, 1)


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_exported_rows_read_back(tmp_path, suffix):
    rows = [
        Row(part, "q", ("x", "", "z"), "choice", "C", (), {"group": "g", "key": f"2steps_{part}"})
        for part in ("1", "2", "multi")
    ]
    records = [
        {**to_columns(row), "strategy": strategy, "answer": answer, "text": "So it is (A)."}
        for strategy, answer in (("first", "C"), ("second", ""))
        for row in rows
    ]
    path = tmp_path / f"export.{suffix}"
    if suffix == "csv":
        cells = [[v if isinstance(v, str) else json.dumps(v) for v in r.values()] for r in records]
        write_grid(path, [list(records[0]), *cells])
    else:
        write_jsonl(path, records)
    with pytest.raises(DataError, match="--where strategy=VALUE"):
        run(path)
    first = [path, "--benchmark", "wemath", "--where", "strategy=first"]
    assert scores(*first)["metrics"]["strict"] == 1
    assert scores(*first, "--response-column", "text")["correct"] == 0
    assert scores(path, "--where", "strategy=second")["unanswered"] == 3


@needs_data
def test_wemath_matches_the_published_scores():
    metrics = scores(WEMATH, "--benchmark", "wemath")["metrics"]
    assert (round(metrics["strict"], 4), round(metrics["loose"], 4)) == (0.3219, 0.5352)
    raw = scores(WEMATH, "--benchmark", "wemath", "--response-column", "raw_response")
    assert raw["metrics"]["strict"] == pytest.approx(metrics["strict"], abs=0.03)


@needs_data
def test_logicvista_agrees_with_the_authors():
    verdicts = [json.loads(line)["official_match"] for line in LOGICVISTA.read_text().splitlines()]
    ours = [
        p.row.judge(p.answer)
        for p in read_predictions(LOGICVISTA, get_benchmark("logicvista"), {}, {})
    ]
    assert sum(a == b for a, b in zip(ours, verdicts, strict=True)) >= 0.95 * 448


def test_a_reply_that_names_no_label_is_unanswered(tmp_path):
    rows = [
        {"answer": "A", "response": "A pattern like this cannot be worked out."},
        {"answer": "I", "response": "I cannot tell."},
        {"answer": "", "response": ""},
    ]
    result = scores(write_jsonl(tmp_path / "p.jsonl", rows), "--benchmark", "logicvista")
    assert (result["rows"], result["correct"], result["unanswered"]) == (3, 0, 3)
