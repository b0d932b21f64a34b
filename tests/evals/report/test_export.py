import csv
import json

import pytest

from tests.evals.report.runs import command, figures, numbered_rows, run

FORMULAS = ["=1+1", "-5", "@home", "+x", "'=quoted", "'plain", 'say "a,b"', "007"]


def exported(folder, path, *options):
    result = command("report", folder, "--no-html", "--export", path, *options)
    assert result.exit_code == 0, result.output
    return path


def score(path, **where):
    options = [part for pair in where.items() for part in ("--where", "=".join(map(str, pair)))]
    result = command("score", path, "--json", *options)
    assert result.exit_code == 0, result.output
    scores = json.loads(result.stdout)
    return scores["correct"], scores["rows"]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_score_reads_back_the_accuracy_of_every_variant(study, tmp_path, suffix):
    path = exported(study, tmp_path / f"rows{suffix}")
    results = figures(study)["results"]
    assert len(results) == 12
    for result in results:
        where = {name: result[name] for name in ("model", "strategy", "max_tokens")}
        assert score(path, **where) == (result["correct"], result["rows"])


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_swept_params_and_bad_rows_survive(tmp_path, suffix):
    rows = numbered_rows(6)
    rows[3]["answer"] = "Z"
    folder = run(tmp_path, ["self_refine"], rows, params={"k": [0, 1]}, keep_bad_rows=True)
    assert score(exported(folder, tmp_path / f"rows{suffix}"), params="k=1") == (3, 6)


def test_formulas_stay_text_in_csv_and_still_score(tmp_path):
    rows = [{"question": text, "answer": text} for text in FORMULAS]

    def echo(request):
        return f"<answer>{request.messages[0].text.splitlines()[0]}</answer>"

    folder = run(tmp_path, ["cot"], rows, script=echo)
    path = exported(folder, tmp_path / "rows.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = list(csv.DictReader(file))
    assert [line["question"] for line in lines] == ["'" + f for f in FORMULAS[:5]] + FORMULAS[5:]
    assert not any(cell.startswith(tuple("=+-@")) for line in lines for cell in line.values())
    (result,) = figures(folder)["results"]
    assert result["correct"] >= 6
    assert score(path) == score(exported(folder, tmp_path / "rows.jsonl")) == (result["correct"], 8)


def test_the_runs_own_data_is_not_overwritten(study):
    data = study.parent / "valves.jsonl"
    before = data.read_bytes()
    assert command("report", study, "--export", data).exit_code == 2
    assert data.read_bytes() == before
