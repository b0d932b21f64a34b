import io
import json
import sqlite3
from contextlib import closing

import pytest
from rich.console import Console
from scipy import stats

from tests.evals.report.runs import HOSTILE, command, figures, numbered_rows, run, write_rows
from tts_graph.backends.scripted import ScriptedModel
from tts_graph.evals.report import terminal
from tts_graph.evaluation import evaluate


def printed(folder):
    console = Console(file=io.StringIO(), width=80)
    terminal.print_summary(folder, console)
    return console.file.getvalue()


def words(text):
    return " ".join(text.split())


def test_figures_keep_failed_and_unparsed_rows_in_the_denominator(study):
    found = figures(study, "--model", "tiny-2B")
    at = {(r["strategy"], r["max_tokens"]): r for r in found["results"]}
    baseline, cot = at["baseline", 1024], at["cot", 1024]
    assert (baseline["correct"], baseline["rows"], baseline["planned"]) == (4, 12, 13)
    assert (cot["correct"], cot["rows"], cot["failed"]) == (8, 12, 1)
    assert cot["interval"] == pytest.approx(list(stats.binomtest(8, 12).proportion_ci()))
    assert (cot["against_baseline"]["fixed"], cot["against_baseline"]["broke"]) == (6, 2)
    assert (baseline["unparsed"], cot["second_rounds"]) == pytest.approx((1 / 13, 1 / 12))
    assert (cot["cut_off"], at["cot", 3]["cut_off"]) == pytest.approx((0, 11 / 12))
    assert found["recommendations"][0]["status"] == "too_few_rows"
    assert "no gold answer in 1 of 13 rows" in " ".join(found["warnings"])


def test_cost_counts_second_rounds_and_is_not_lowered_by_failures(study):
    query = """SELECT sum(c.prompt_tokens + c.completion_tokens) FROM calls c
        JOIN results r ON r.id = c.result JOIN variants v ON v.id = r.variant
        WHERE model = 'tiny-2B' AND strategy = 'cot' AND max_tokens = 1024"""
    with closing(sqlite3.connect(study / "run.sqlite")) as database:
        (tokens,) = database.execute(query).fetchone()
    results = figures(study, "--model", "tiny-2B")["results"]
    cot = next(r for r in results if (r["strategy"], r["max_tokens"]) == ("cot", 1024))
    assert cot["cost"] == pytest.approx(tokens / 12)


def test_the_table_fits_80_columns_and_obeys_no_text(study):
    text = printed(study)
    assert max(map(len, text.splitlines())) <= 80
    assert "…" not in text
    assert "cot 66.7 34.9–90.1 +33.3" in words(text)
    assert "\x1b" not in text and "[red]" in text and "\\x1b[2J" in text


def test_a_large_study_gets_one_table_a_model(study, monkeypatch):
    monkeypatch.setattr(terminal, "MOST_DETAILED_TABLES", 1)
    text = words(printed(study))
    assert "At 1024 tokens baseline 33.3 cot 66.7" in text
    assert text.count("valves: Too few rows to tell") == 2


@pytest.mark.parametrize("kept", [0, 4])
def test_an_unfinished_run_says_so_and_recommends_nothing(study_copy, kept):
    with closing(sqlite3.connect(study_copy / "run.sqlite")) as database, database:
        database.execute("DELETE FROM results WHERE row > ?", [kept])
    result = command("report", study_copy)
    text = words(result.stdout)
    assert f"unfinished, with {12 * kept} of 156 results" in text
    assert f"{kept} of 13 rows run; over all rows, between {kept / 0.12:.1f}% and 100.0%" in text
    assert "No recommendation" in text
    assert "The run is unfinished" in (study_copy / "report.html").read_text(encoding="utf-8")


def test_the_baseline_is_the_direct_answer_even_if_it_is_not_first_or_cheapest(tmp_path):
    terse = tmp_path / "terse.yaml"
    terse.write_text(
        "nodes: {a: {type: sample, expect: direct, prompt: '{{ stem }}'}}\noutput: '{{ a }}'\n"
    )
    folder = run(tmp_path, [terse, "prompt_repetition", "cot", "baseline"], numbered_rows(2))
    reference, cheaper, *_ = figures(folder)["results"]
    assert (reference["label"], reference["against_baseline"]) == ("baseline", None)
    assert cheaper["cost"] < reference["cost"]


def test_without_a_direct_answer_the_baseline_is_the_cheapest_or_the_one_named(tmp_path):
    folder = run(tmp_path, ["self_refine", "cot"], numbered_rows(10))
    assert "compared with cot," in words(command("report", folder, "--no-html").stdout)
    reference, cot = figures(folder, "--baseline", "self_refine")["results"]
    assert (reference["label"], reference["against_baseline"]) == ("self_refine", None)
    assert cot["against_baseline"]["rows"] == 10


def test_a_model_that_lacks_the_baseline_is_named(tmp_path):
    run(tmp_path, ["baseline", "cot"], numbered_rows(2))
    (warning,) = figures(run(tmp_path, ["cot"], numbered_rows(2), names=["other"]))["warnings"]
    assert "There is no 'baseline' to compare with for other on valves" in warning


def test_a_run_without_gold_has_costs_and_no_scores(tmp_path):
    folder = run(tmp_path, ["baseline", "self_consistency"], [{"question": "Question 1?"}])
    assert "No row has a gold answer" in words(command("report", folder).stdout)
    assert all(r["accuracy"] is None and r["cost"] for r in figures(folder)["results"])


def test_bad_rows_are_wrong_and_named(tmp_path):
    rows = numbered_rows(4)
    rows[0]["image"] = "missing.png"
    found = figures(run(tmp_path, ["baseline"], rows, keep_bad_rows=True))
    (result,) = found["results"]
    assert (result["correct"], result["rows"], result["unparsed"]) == (3, 4, 0)
    assert "1 of 4 rows could not be asked" in found["warnings"][0]


def test_a_benchmarks_groups_and_headline_are_used(tmp_path):
    rows = [
        {"ID": f"g{group}", "key": f"2steps_{part}", "question": "?", "option": "A. 1; B. 2"}
        | {"answer": "AB"[group % 2]}
        for group in range(6)
        for part in ("1", "2", "multi")
    ]
    data = {"source": write_rows(tmp_path / "w.jsonl", rows), "benchmark": "wemath"}
    evaluate("baseline", data, out=tmp_path, model=ScriptedModel("A"))
    (result,) = figures(tmp_path)["results"]
    assert result["interval"] == pytest.approx(list(stats.binomtest(3, 6).proportion_ci()))
    assert result["metrics"]["strict"] == 0.5
    assert "Strict" in printed(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--baseline", "cott"], "no strategy 'cott'; it has 'baseline', 'cot'"),
        (["--model", "huge"], "no model 'huge'"),
        (["--data", "mmstar"], "no data set 'mmstar'"),
        (["--question", "q99"], "no question with the id 'q99'"),
        (["--html", "run.sqlite"], "must end in .html"),
        (["--html", "absent/page.html"], "cannot be written"),
        (["--export", "rows.xls"], "must end in .csv or .jsonl"),
    ],
)
def test_mistakes_exit_2_and_leave_the_folder_alone(study_copy, monkeypatch, options, message):
    monkeypatch.chdir(study_copy)
    before = {path: path.read_bytes() for path in study_copy.iterdir()}
    result = command("report", ".", *options)
    assert result.exit_code == 2
    assert message in words(result.output)
    assert {path: path.read_bytes() for path in study_copy.iterdir()} == before


def test_json_is_all_that_standard_output_holds(tmp_path):
    folder = run(tmp_path, ["baseline"], numbered_rows(2), names=[HOSTILE])
    assert json.loads(command("report", folder, "--json").stdout)["results"][0]["model"] == HOSTILE
    assert "\x1b" not in printed(folder)
