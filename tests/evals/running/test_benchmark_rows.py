"""Every row that the readers accept can also be run."""

import pytest

import tts_graph
from tests.shared_data import DATA, needs_data


def test_a_gap_among_the_options_keeps_the_later_letters(tmp_path):
    (tmp_path / "rows.csv").write_text("question,A,B,C,D,answer\nWhich?,x,y,,z,D\n")
    model = tts_graph.ScriptedModel("z")
    data = {"source": str(tmp_path / "rows.csv"), "images": "ignore"}
    (result,) = tts_graph.evaluate("baseline", data, out=tmp_path / "run", model=model).results
    assert model.requests[0].messages[0].text.startswith("Which?\nA. x\nB. y\nD. z\n")
    assert result.correct == 1


@needs_data
@pytest.mark.parametrize(
    "name", ["wemath", "logicvista", "realworldqa", "hallusionbench", "aokvqa"]
)
def test_real_rows_run(tmp_path, name):
    data = {"source": str(DATA / name / "rows.jsonl"), "benchmark": name, "images": "optional"}
    summary = tts_graph.evaluate("cot", data, out=tmp_path, model=tts_graph.ScriptedModel("B"))
    assert summary.last_error is None
    assert summary.results[0].rows >= 36
