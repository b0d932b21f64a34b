import base64
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from tests.evals.report.runs import HOSTILE, command, numbered_rows, run
from tts_graph.evals.report import tables
from tts_graph.evals.report.families import describe_model
from tts_graph.evals.report.figures import FIGURES, Figure, Panel, draw
from tts_graph.evals.report.figures.canvas import short
from tts_graph.evals.report.figures.pareto import Point, frontier
from tts_graph.evals.report.findings import analyse
from tts_graph.evals.report.samples import longest_curve
from tts_graph.evals.store import open_store


def test_a_full_study_has_every_figure(study_page):
    page = study_page.read_text(encoding="utf-8")
    assert "Not in this run" not in page
    assert "Token budget: 3 tokens minus 1024 tokens" in page
    assert page.count("<figure") == 2 + 2 + 2 + 1 + 1


def test_a_small_run_says_what_would_give_the_rest(tmp_path):
    folder = run(tmp_path, ["baseline", "cot"], numbered_rows(4))
    command("report", folder)
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert page.count("<figure") == 1
    for advice in ("two budgets", "--time-alone", "several times", "3 to 20", "two or more sizes"):
        assert advice in page.partition("Not in this run")[2]


def test_another_figure_can_be_added(tmp_path, monkeypatch):
    def attention(findings):
        image = draw(lambda axes: axes.plot([1, 2]))
        return Figure("Attention", "By step.", [Panel(findings.models[0], image)], "Analyze.")

    monkeypatch.setattr("tts_graph.evals.report.page.FIGURES", [*FIGURES, attention])
    folder = run(tmp_path, ["baseline"], numbered_rows(2))
    command("report", folder)
    assert 'alt="Attention: tiny-2B"' in (folder / "report.html").read_text(encoding="utf-8")


def test_the_budget_table_is_the_small_budget_minus_the_large(study):
    with open_store(study) as store:
        baseline, cot, _ = tables.budget_tables(analyse(store))[3]["tiny-2B"]
    assert baseline.cells[0].difference.value == 0
    assert cot.cells[0].difference.value == pytest.approx(-8 / 12)


def test_the_curve_passes_through_the_accuracy_of_each_real_vote(tmp_path):
    folder = run(tmp_path, ["self_consistency"], numbered_rows(24), params={"n": [1, 2, 3, 4, 5]})
    with open_store(folder) as store:
        entries = analyse(store).entries
        curve = longest_curve(store, entries)
    assert curve.majority == [entry.accuracy for entry in entries]
    assert curve.best_possible[0] == curve.majority[0].value
    assert curve.majority[-1].value < curve.best_possible[-1] <= 22 / 24


def test_the_frontier_drops_what_costs_more_for_no_more():
    spots = [(5, 0.6), (1, 0.5), (3, 0.4), (5, 0.7), (9, 0.7)]
    points = [Point(cost, SimpleNamespace(value=value), None) for cost, value in spots]
    assert [(p.cost, p.accuracy.value) for p in frontier(points)] == [(1, 0.5), (5, 0.7)]


def test_names_stay_text_in_svg():
    name = short(HOSTILE, 200)
    svg = base64.b64decode(draw(lambda axes: axes.set_xlabel(name)).partition(",")[2])
    assert name in ElementTree.fromstring(svg).itertext()


@pytest.mark.parametrize(
    ("name", "family", "billions"),
    [
        ("Qwen/Qwen2.5-VL-72B-Instruct", "Qwen2.5-VL", 72),
        ("OpenGVLab/InternVL3_5-2B-HF", "InternVL3_5", 2),
        ("HuggingFaceTB/SmolVLM2-500M-Video-Instruct", "SmolVLM2", 0.5),
        ("HuggingFaceTB/SmolVLM2-2.2B-Instruct", "SmolVLM2", 2.2),
        ("qwen3-vl:4b", "qwen3-vl", 4),
        ("/models/tuned/", "tuned", 3),
    ],
)
def test_families_and_sizes(name, family, billions):
    model = describe_model(name, 3_000_000_000)
    assert (model.family, model.billions) == (family, billions)
