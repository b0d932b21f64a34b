"""Every row that the readers accept can also be run, exported and scored again."""

import json

import pytest

import tts_graph
from tests.evals.data_files import write_jsonl, write_parquet
from tests.evals.hub_rows import HUB_ROWS
from tests.evals.report.runs import command
from tests.shared_data import DATA, needs_data
from tts_graph.evals.dataset import open_dataset


def test_a_gap_among_the_options_keeps_the_later_letters(tmp_path):
    (tmp_path / "rows.csv").write_text("question,A,B,C,D,answer\nWhich?,x,y,,z,D\n")
    write_jsonl(
        tmp_path / "rows.jsonl",
        [{"question": "Which?", "A": "x", "B": "y", "D": "z", "answer": "D"}],
    )
    model = tts_graph.ScriptedModel("z")
    data = [{"source": str(path), "images": "ignore"} for path in tmp_path.iterdir()]
    summary = tts_graph.evaluate("baseline", data, out=tmp_path / "run", model=model)
    [request] = model.requests
    assert request.messages[0].text.startswith("Which?\nA. x\nB. y\nD. z\n")
    assert [result.correct for result in summary.results] == [1, 1]


@pytest.mark.parametrize("name", HUB_ROWS)
def test_a_model_that_knows_every_answer_gets_full_marks(tmp_path, name):
    path, rows = write_parquet(tmp_path / "hub.parquet", HUB_ROWS[name]), len(HUB_ROWS[name])
    golds = {row.question: row.gold for row in open_dataset(path, benchmark=name) if row.question}
    model = tts_graph.ScriptedModel(
        lambda request: f"<answer>{golds[request.messages[0].text.splitlines()[0]]}</answer>"
    )
    data = {"source": path, "benchmark": name}
    [result] = tts_graph.evaluate("cot", data, out=tmp_path, model=model).results
    assert (result.rows, result.correct) == (rows, rows - (name == "logicvista"))  # one is blank
    assert not any("nan" in request.messages[0].text.split() for request in model.requests)

    command("report", tmp_path, "--no-html", "--export", tmp_path / "all.csv")
    scored = json.loads(command("score", tmp_path / "all.csv", "--json").stdout)
    assert (scored["benchmark"], scored["metrics"]) == (name, result.metrics)


def test_scores_without_images_stand_beside_those_with_them(tmp_path):
    data = {"source": write_parquet(tmp_path / "hub.parquet", HUB_ROWS["mmstar"][:1])}
    model = tts_graph.ScriptedModel(lambda request: "B" if request.images else "A")
    for images in ("required", "ignore"):
        reading = data | {"benchmark": "mmstar", "images": images}
        tts_graph.evaluate("baseline", reading, out=tmp_path, model=model)
    results = json.loads(command("report", tmp_path, "--json", "--no-html").stdout)["results"]
    assert {result["data"]: result["correct"] for result in results} == {
        "mmstar": 1,
        "mmstar without images": 0,
    }


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("question,Solution\nWhich?,red\n", ["--column answer=NAME"]),
        ("question,first,second,answer\nWhich?,x,y,B\n", ["--column choices="]),
        ("question,Answer A,Answer B,Correct answer\nWhich?,x,y,B\n", []),
        ("question,answer\nWhich row?,B\nWhich colour?,red\n", []),
    ],
)
def test_a_column_that_seems_to_be_missed_is_named(tmp_path, out, caplog, text, advice):
    (tmp_path / "rows.csv").write_text(text)
    data = {"source": tmp_path / "rows.csv", "images": "ignore"}
    tts_graph.evaluate("baseline", data, out=out, model=tts_graph.ScriptedModel("B"))
    flags = ("--column answer=NAME", "--column choices=")
    assert [flag for flag in flags if flag in caplog.text] == advice


@needs_data
@pytest.mark.parametrize(
    "name", ["wemath", "logicvista", "realworldqa", "hallusionbench", "aokvqa"]
)
def test_real_rows_run(tmp_path, name):
    data = {"source": str(DATA / name / "rows.jsonl"), "benchmark": name, "images": "ignore"}
    summary = tts_graph.evaluate("cot", data, out=tmp_path, model=tts_graph.ScriptedModel("B"))
    assert summary.last_error is None
    assert summary.results[0].rows >= 36
