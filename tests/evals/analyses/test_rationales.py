import csv

import pytest

from tests.backends.remote.mock_server import Reply
from tests.evals.analyses.helpers import measured, read_csv, summaries
from tests.evals.running.helpers import number_of, query, shown
from tts_graph import ScriptedModel, TtsGraphError, evaluate
from tts_graph.backends.base import BackendError
from tts_graph.evals.analyses.rationales.chains import prefix_ends, rationale_of
from tts_graph.evals.analyses.rationales.events import EVENTS, find_events
from tts_graph.evals.analyses.rationales.measure import Rationales
from tts_graph.evals.analyses.rationales.sheet import compare

RATIONALE = "=Look first. It seems flat. It is round."


def chain(request):
    return f"{RATIONALE} <answer>{'AB'[number_of(request) % 2]}</answer>"


def judging(request):
    """Unsure after one sentence, B after two and A after three."""
    prompt = request.messages[-1].text
    if "enough" in prompt:
        return "yes" if "flat" in prompt else "no"
    return "A" if "round" in prompt else "B" if "flat" in prompt else "Who knows?"


def analyse(data, out, judge=None, **options):
    analysis = Rationales(judge or ScriptedModel(judging, name="judge"), **options)
    return evaluate("cot", data, out=out, model=ScriptedModel(chain), analysis=analysis)


@pytest.mark.parametrize(
    ("text", "rationale"),
    [
        ("It is round. <answer>B</answer>", "It is round."),
        ("It is round. So the answer is B.\n<answer>B</answer>", "It is round."),
        ("B", ""),
        ("It is round, and then", "It is round, and then"),
    ],
)
def test_a_rationale_states_no_answer(text, rationale):
    assert rationale_of(text, "choice", ["cube", "ball"], truncated=False) == rationale


def test_prefixes_end_with_sentences_and_are_spread():
    text = "1. It is 2.5 m.\n2. Add 3. Then stop! Really?\n\nDone"
    ends = prefix_ends(text, 10)
    assert [text[:end].split()[-1] for end in ends] == ["m.", "3.", "stop!", "Really?", "Done"]
    assert prefix_ends(text, 2) == [ends[2], len(text)]
    assert prefix_ends(text, 0) == prefix_ends("", 10) == []


@pytest.mark.parametrize(
    ("answers", "places"),
    [
        ("??AA", (1, 3, None, None, 3)),
        ("?BBA", (1, 4, 2, 4, 4)),
        ("ABAA", (None, 1, 2, 3, 3)),
        ("AABB", (None, 1, 3, None, 3)),
        ("A?A?", (2, 1, None, None, None)),
        ("", (None,) * 5),
    ],
)
def test_events(answers, places):
    verdicts = [(at, None if a == "?" else a) for at, a in enumerate(answers, 1)]
    assert find_events(verdicts, "A".__eq__) == dict(zip(EVENTS, places, strict=True))


def test_the_judge_sees_no_image_and_no_answer(data, out):
    judge = ScriptedModel(judging, name="judge")
    analyse(data, out, judge)
    assert not any(request.images for request in judge.requests)
    assert not any("<answer>" in request.messages[-1].text for request in judge.requests)

    [found] = summaries(out, "rationales")
    accuracies = {line["reader"]: line["accuracy"] for line in found["sufficiency"]}
    assert accuracies == {"model": 1, "judge": 0.5, "judge_unaided": 0}
    first, second = (RATIONALE.index(word) / len(RATIONALE) for word in (" It seems", " It is"))
    events = {line["event"]: (line["share"], line["position"]) for line in found["dynamics"]}
    assert events == {
        "uncertainty": (1, pytest.approx(first)),
        "support": (1, pytest.approx((second + 1) / 2)),
        "lack_of_support": (1, pytest.approx((second + 1) / 2)),
        "recovery": (0.5, 1),
        "settled": (1, 1),
    }


def test_another_judge_is_asked_again_and_the_model_is_not(data, out):
    analyse(data, out)
    assert analyse(data, out).generated_calls == 0
    other = ScriptedModel("B", name="other")
    assert analyse(data, out, other).generated_calls == len(other.requests) > 0
    assert {one["judge_answer"] for one in measured(out, "rationales")} == {"B"}


def test_a_failing_judge_loses_no_result_and_is_tried_again(data, out):
    def failing(request):
        if number_of(request) == 1:
            raise BackendError("the judge is down")
        return judging(request)

    analyse(data, out, ScriptedModel("B", name="earlier"))
    results = query(out, "SELECT * FROM results")
    assert (
        analyse(data, out, ScriptedModel(failing, name="judge")).last_error == "the judge is down"
    )
    assert [one["judge_answer"] for one in measured(out, "rationales")] == ["A"] * 3
    assert analyse(data, out).last_error is None
    assert len(measured(out, "rationales")) == 4
    assert query(out, "SELECT * FROM results") == results
    assert shown(out) == {"cot": list("ABAB")}


def test_the_judges_prompts_can_be_replaced(data, out, tmp_path):
    own, judge = tmp_path / "own.yaml", ScriptedModel("A", name="judge")
    nodes = (
        'nodes: {a: {type: sample, expect: direct, prompt: "Mine: {{ %s }}"}}\noutput: "{{ a }}"'
    )
    own.write_text(nodes % "question")
    with pytest.raises(TtsGraphError, match="needs the param 'rationale'"):
        Rationales(sufficiency=own)
    own.write_text("params: {rationale: {type: str}}\n" + nodes % "rationale")
    analyse(data, out, judge, sufficiency=own, prefixes=0)
    assert {r.messages[-1].text.strip() for r in judge.requests} == {"Mine:", f"Mine: {RATIONALE}"}
    assert not any(request.images for request in judge.requests)


def test_the_command_loads_its_judge_and_adds_to_the_report(command, loaded, data, out):
    loaded.reply = "It is round. <answer>A</answer>"
    words = ("cot", "--data", data, "--out", out, "--model", "small", "--judge", "large")
    assert "judge_unaided" in command("analyze", "rationales", *words, "--prefill", "Well. ")
    assert len(loaded["small"].requests) == 4
    assert not any(request.prefill for request in loaded["large"].requests)
    assert [line["judge"] for line in read_csv(out / "analyses/rationales.csv")] == ["large"] * 4
    command("report", out)
    page = (out / "report.html").read_text(encoding="utf-8")
    assert page.count("The judge is large.") == 2
    assert "kv-drop" not in page


def test_the_judge_can_be_on_a_server(command, server, data, out, monkeypatch):
    monkeypatch.setattr("tts_graph.models._local_model", lambda *named: ScriptedModel(chain))
    server.respond = lambda body: Reply(["B"])
    words = ("analyze", "rationales", "cot", "--data", data, "--out", out, "--prefixes", 0)
    assert "needs --judge" in command(*words, "--judge-base-url", server.url, code=2)
    command(*words, "--judge-base-url", server.url, "--judge", "m", "--dtype", "float32")
    assert len(server.bodies) == 8
    assert {one["judge_answer"] for one in measured(out, "rationales")} == {"B"}


def test_kappa():
    table = [("y", "y")] * 20 + [("y", "n")] * 5 + [("n", "y")] * 10 + [("n", "n")] * 15
    assert compare(table) == {"items": 50, "agreement": 0.7, "kappa": pytest.approx(0.4)}
    assert compare([("y", "y")])["kappa"] is None


@pytest.fixture
def fill(command, data, out, tmp_path):
    """Fills a new sheet with a label for each of the four rows."""
    analyse(data, out)
    sheet = tmp_path / "sheet.csv"
    command("analyze", "sheet", out, sheet)

    def filled(*labels, **cells):
        lines = sorted(read_csv(sheet), key=lambda line: line["question"])
        with (tmp_path / "filled.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, lines[0], delimiter=";")
            writer.writeheader()
            writer.writerows({**a, "label": b, **cells} for a, b in zip(lines, labels, strict=True))
        return tmp_path / "filled.csv"

    return filled


def test_a_sheet_is_blind_and_never_overwritten(command, fill, out, tmp_path):
    line = min(read_csv(tmp_path / "sheet.csv"), key=lambda line: line["question"])
    assert [*line.values()][1:] == ["Which is 0?\nA. x\nB. y", f"'{RATIONALE}", ""]
    assert "may hold labels" in command("analyze", "sheet", out, fill(*"AAAA"), code=2)


def test_agreement_reads_labels_as_people_write_them(command, fill, out):
    [found] = command("analyze", "agreement", out, fill("a", "Unsure", "x", ""), "--json")[
        "results"
    ]
    assert found["answer"] == {"items": 3, "agreement": 2 / 3, "kappa": 0}
    assert found["sufficient"] == {"items": 3, "agreement": 1, "kappa": 1}


@pytest.mark.parametrize(
    ("labels", "cells", "message"),
    [
        (["A", "Q", "", ""], {}, "filled.csv:5: the label 'Q' is neither"),
        (["", "", "", ""], {}, "has not been filled in"),
        (["A", "", "", ""], {"item": "r1"}, "has no item 'r1'"),
    ],
)
def test_a_bad_sheet_is_refused(command, fill, out, labels, cells, message):
    assert message in command("analyze", "agreement", out, fill(*labels, **cells), code=2)
