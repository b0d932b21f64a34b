import io
import sqlite3
from contextlib import closing
from pathlib import Path

import PIL.Image
import pytest

from tests.evals.data_files import png, write_jsonl
from tts_graph import ScriptedModel, evaluate
from tts_graph.evals.store import StoreError, open_store

# Written by the first release of format 1. It must open for ever, so never write it again.
FORMAT_1 = Path(__file__).with_name("format_1.sql")


def run_script(folder, script):
    with closing(sqlite3.connect(folder / "run.sqlite")) as database:
        database.executescript(script)


def evaluate_into(folder, model):
    (folder / "red.png").write_bytes(png())
    row = {
        "question": "Which colour?",
        "choices": ["red", "blue"],
        "answer": "A",
        "image": "red.png",
    }
    return evaluate("cot", write_jsonl(folder / "rows.jsonl", [row]), out=folder, model=model)


@pytest.fixture
def old_run(tmp_path):
    run_script(tmp_path, FORMAT_1.read_text(encoding="utf-8"))
    return tmp_path


def test_a_store_of_format_1_opens(old_run):
    with open_store(old_run) as store:
        [variant] = store.variants()
        [row], [result] = store.rows(variant.dataset), store.results(variant)
        assert (variant.label, variant.model, variant.finished) == ("cot", "scripted", 1)
        assert (row.question, row.choices, row.gold) == ("Which colour?", ("red", "blue"), "A")
        assert (result.answer, result.correct, result.completion_tokens) == ("A", True, 4)
        assert result == store.result(variant, row)
        assert [(c.text, c.second_round) for c in store.calls(result)] == [
            ("Let me see.", False),
            ("A", True),
        ]
        assert PIL.Image.open(io.BytesIO(store.image(row.images[0]))).format == "JPEG"
        assert "transformers" in store.evaluations()[0].versions


def test_the_replies_of_format_1_are_reused(old_run):
    summary = evaluate_into(old_run, ScriptedModel([]))
    assert (summary.generated_calls, summary.results[0].correct) == (0, 1)
    assert not list(old_run.glob("run.sqlite-*"))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: run_script(folder, "PRAGMA user_version = 2"), "format 2.*Upgrade"),
        (lambda folder: run_script(folder, "PRAGMA application_id = 0"), "not a run store"),
        (lambda folder: (folder / "run.sqlite").write_text("notes " * 99), "not a database"),
    ],
)
def test_another_file_is_refused_and_left_alone(old_run, spoil, message):
    spoil(old_run)
    before = (old_run / "run.sqlite").read_bytes()
    with pytest.raises(StoreError, match=message), open_store(old_run):
        pass
    with pytest.raises(StoreError, match=message):
        evaluate_into(old_run, ScriptedModel("A"))
    assert (old_run / "run.sqlite").read_bytes() == before


def test_reading_a_folder_without_a_run_makes_none(tmp_path):
    with pytest.raises(StoreError, match="no run here"), open_store(tmp_path):
        pass
    assert not list(tmp_path.iterdir())


def test_an_evaluation_can_start_while_a_report_reads(tmp_path):
    evaluate_into(tmp_path, ScriptedModel("A", name="first"))
    with open_store(tmp_path) as store:
        evaluate_into(tmp_path, ScriptedModel("B", name="second"))
        assert [variant.model for variant in store.variants()] == ["first"]
