import weakref

import PIL.Image
import pytest

from tests.backends.tiny_models import save_tiny_model
from tests.evals.data_files import png
from tests.evals.running.helpers import (
    TAGGED,
    Crowded,
    Weights,
    number_of,
    query,
    shown,
    write_rows,
)
from tts_graph import Limits, ScriptedModel, TtsGraphError, evaluate, load
from tts_graph.backends.base import BackendError
from tts_graph.evals.dataset import open_dataset
from tts_graph.evals.store import open_store
from tts_graph.models import ModelLoader

STRATEGY = "nodes:\n  reply: {type: sample, prompt: '%s {{ question }}'}\noutput: '{{ reply }}'\n"


def test_chains_are_made_once_and_cost_each_strategy_in_full(data, out, tmp_path):
    def run(strategies, folder):
        model = ScriptedModel(lambda request: f"Draw {request.seed}. <answer>A</answer>")
        return evaluate(strategies, data, out=folder, model=model), len(model.requests)

    both, made = run(["self_consistency", "self_aggregate"], out)
    assert (made, both.generated_calls, both.reused_calls) == (4 * 11, 4 * 11, 4 * 4)
    assert [(r.rows, r.correct, r.calls) for r in both.results] == [(4, 2, 40), (4, 2, 20)]
    assert run("self_aggregate", tmp_path / "alone")[0].results == both.results[1:]
    again, made = run(["self_consistency", "self_aggregate"], out)
    assert (made, again.reused_calls, again.results) == (0, 60, both.results)


@pytest.mark.parametrize("strategy", ["self_aggregate", "self_refine", "ccot"])
def test_a_row_gets_the_calls_and_answer_of_the_loaded_graph(tmp_path, out, strategy):
    model = ScriptedModel(lambda r: f"{hash(r)} <answer>{'AB'[r.seed % 2]}</answer>")
    data = write_rows(tmp_path, 1)
    evaluate(strategy, data, out=out, model=model, seed=7)
    [row] = open_dataset(data)
    alone = load(strategy, model=model, seed=7).invoke(row.task())
    calls = [(call["path"], call["seed"], call["prompt"], call["text"]) for call in alone["calls"]]
    assert query(out, "SELECT path, seed, prompt, text FROM calls ORDER BY position") == calls
    assert shown(out) == {strategy: [alone["answer"]]}


@pytest.mark.parametrize("budgets", [[3, 50], [50, 3]])
def test_the_short_budget_is_cut_from_the_long_chain(data, out, budgets):
    model = ScriptedModel(lambda request: "B" if len(request.messages) > 1 else TAGGED)
    summary = evaluate("cot", data, out=out, model=model, max_tokens=budgets)
    assert [r.max_tokens for r in model.requests if len(r.messages) == 1] == [50] * 4
    assert {r.max_tokens: r.calls for r in summary.results} == {3: 8, 50: 4}
    with open_store(out) as store:
        short = next(variant for variant in store.variants() if variant.max_tokens == 3)
        result = next(store.results(short))
        calls = [(c.text, c.truncated, c.second_round, c.correct) for c in store.calls(result)]
    assert calls == [("It looks like ", True, False, False), ("B", False, True, False)]
    assert (result.found_by, result.second_rounds, result.truncated_calls) == ("second_round", 1, 1)


def test_a_param_goes_to_the_strategies_that_declare_it(data, out):
    evaluate(["cot", "self_refine"], data, out=out, model=Weights("1"), params={"k": [1, 3, 1]})
    assert list(shown(out)) == ["cot", "self_refine k=1", "self_refine k=3"]


def test_a_second_evaluation_adds_to_the_run(data, out, tmp_path):
    evaluate("baseline", data, out=out, model=Weights("1"))
    (tmp_path / "other").mkdir()
    summary = evaluate(
        "cot", [data, write_rows(tmp_path / "other", 5)], out=out, model=Weights("1")
    )
    assert (summary.generated_calls, len(summary.results)) == (5, 2)
    with open_store(out) as store:
        assert [(v.label, v.dataset.name, v.finished) for v in store.variants()] == [
            ("baseline", "rows", 4),
            ("cot", "rows", 4),
            ("cot", "rows (2)", 5),
        ]
    assert query(out, "SELECT count(*) FROM images") == [(1,)]


def test_an_edited_strategy_replaces_its_results(data, out, tmp_path):
    model = ScriptedModel(lambda request: f"<answer>{request.messages[0].text[0]}</answer>")
    for letter, made in (("A", 4), ("B", 4), ("A", 0)):
        (tmp_path / "mine.yaml").write_text(STRATEGY % letter)
        assert evaluate(tmp_path / "mine.yaml", data, out=out, model=model).generated_calls == made
        assert shown(out) == {"mine": [letter] * 4}


@pytest.mark.parametrize(
    ("revision", "settings"), [("2", {}), ("1", {"seed": 1}), ("1", {"prefill": "So"})]
)
def test_other_weights_or_settings_hide_earlier_results(data, out, caplog, revision, settings):
    common = {"out": out, "params": {"n": 1}}
    evaluate(["baseline", "self_consistency"], data, model=Weights("1"), **common)
    evaluate(
        "self_consistency",
        data,
        model=Weights(revision, "<answer>B</answer>"),
        **common,
        **settings,
    )
    assert shown(out) == {"self_consistency n=1": ["B"] * 4}
    assert "Earlier results of baseline on scripted" in caplog.text
    assert evaluate("self_consistency", data, model=Weights("1"), **common).generated_calls == 0
    assert shown(out) == {"baseline": ["A"] * 4, "self_consistency n=1": ["A"] * 4}


def test_another_model_in_a_role_gives_other_results(data, out, tmp_path):
    path = tmp_path / "judged.yaml"
    path.write_text(STRATEGY.replace("type: sample", "type: sample, model: judge") % "")
    for letter in "AB":
        judge = Weights(letter, f"<answer>{letter}</answer>")
        evaluate(path, data, out=out, model=Weights("main"), roles={"judge": judge})
        assert shown(out) == {"judged": [letter] * 4}


def test_changed_data_never_gets_an_old_result(data, out, tmp_path):
    def run():
        summary = evaluate("cot", data, out=out, model=Weights("1"))
        return summary.generated_calls, summary.results[0].rows, summary.results[0].correct

    assert run() == (4, 4, 2)
    data.write_text("".join(data.read_text().splitlines(keepends=True)[1:]))
    assert run() == (0, 3, 1)
    write_rows(tmp_path, 4, answer="A")
    assert run() == (0, 4, 4)
    (tmp_path / "red.png").write_bytes(png("blue"))
    assert run() == (4, 4, 4)


def test_a_finished_run_decodes_each_image_only_to_check_it(data, out, monkeypatch):
    evaluate("cot", data, out=out, model=Weights("1"))
    real_open, opened = PIL.Image.open, []
    monkeypatch.setattr(PIL.Image, "open", lambda *a, **k: opened.append(a) or real_open(*a, **k))
    evaluate("cot", data, out=out, model=Weights("1"))
    assert len(opened) == 4


def test_a_smaller_sample_says_what_it_hides(data, out, caplog):
    model = ScriptedModel(TAGGED)
    evaluate("cot", data, out=out, model=model, limit=3)
    evaluate("cot", data, out=out, model=model)
    assert "hidden" not in caplog.text
    evaluate("baseline", data, out=out, model=model, limit=1)
    assert "Earlier results on 3 rows of rows are hidden" in caplog.text
    assert evaluate("cot", data, out=out, model=model).generated_calls == 0


def test_data_that_changes_during_the_run_stops_it(data, out, tmp_path):
    def repaint(status):
        if status.stage.startswith("Loading"):
            (tmp_path / "red.png").write_bytes(png("blue"))

    with pytest.raises(TtsGraphError, match="changed during the run"):
        evaluate("cot", data, out=out, model=Weights("1"), on_status=repaint)
    assert shown(out) == {"cot": []}


def test_bad_rows_count_as_wrong_and_rows_without_gold_do_not_count(data, out):
    with data.open("a") as file:
        file.write('{"question": "Lost?", "answer": "A", "image": "lost.png"}\n')
        file.write('{"question": "Half \\ud83d?", "image": "red.png"}\n')
    summary = evaluate("cot", data, out=out, model=Weights("1"), keep_bad_rows=True)
    result = summary.results[0]
    assert (result.rows, result.correct, result.without_gold, result.calls) == (5, 2, 1, 5)


def test_a_failed_call_is_recorded_counted_and_retried(tmp_path, out):
    def flaky(request):
        if number_of(request) % 2 == 0:
            raise BackendError("out of memory")
        return TAGGED

    data = write_rows(tmp_path, 60)
    first = evaluate("cot", data, out=out, model=ScriptedModel(flaky, seconds=0.2))
    assert (first.failed_calls, first.last_error) == (30, "out of memory")
    assert [(r.rows, r.correct, r.failed) for r in first.results] == [(60, 0, 30)]
    assert query(out, "SELECT count(error) FROM replies") == [(30,)]
    second = evaluate("cot", data, out=out, model=ScriptedModel(TAGGED))
    assert (second.generated_calls, second.results[0].correct, second.results[0].failed) == (
        30,
        30,
        0,
    )


def test_rows_that_always_fail_do_not_block_the_rest(tmp_path, out):
    def script(request):
        if number_of(request) < 25:
            raise BackendError("too long")
        return TAGGED

    options = {"out": out, "model": ScriptedModel(script), "concurrency": 1}
    with pytest.raises(BackendError, match="too long\nStopped, as 20 questions in a row failed"):
        evaluate("cot", data := write_rows(tmp_path, 30), **options)
    assert evaluate("cot", data, **options).results[0].failed == 25


def test_a_limit_fails_only_its_strategy(data, out):
    summary = evaluate(
        ["cot", "self_consistency"], data, out=out, model=Weights("1"), limits=Limits(3)
    )
    assert [result.failed for result in summary.results] == [0, 4]


def test_a_model_that_never_answered_leaves_no_trace_in_the_report(data, out):
    evaluate("baseline", data, out=out, model=Weights("1"))
    with pytest.raises(BackendError, match="every question failed"):
        evaluate("ccot", data, out=out, model=Weights("typo", []))
    evaluate("cot", data, out=out, model=Weights("1"))
    assert list(shown(out)) == ["baseline", "cot"]


@pytest.mark.parametrize(("n", "rows", "most"), [(1, 150, 100), (50, 14, 100 + 8 * 50)])
def test_the_engine_is_kept_full_but_not_flooded(tmp_path, out, n, rows, most):
    model = Crowded(100)
    summary = evaluate(
        "self_consistency",
        write_rows(tmp_path, rows),
        out=out,
        model=model,
        params={"n": n},
        concurrency=100,
    )
    assert summary.generated_calls == n * rows
    assert 100 <= model.most <= most


def test_timing_alone_makes_every_call_afresh_and_changes_no_result(data, out):
    model = ScriptedModel([TAGGED] * 4 + ["<answer>B</answer>"] * 9, seconds=0.01)
    evaluate(["cot", "self_refine"], data, out=out, model=model, params={"k": 0}, time_alone=True)
    assert len({request.images[0].digest for request in model.requests[4:]}) == 1 + 8
    assert query(
        out, "SELECT count(*) FROM results WHERE seconds_alone >= 0.01 AND answer = 'A'"
    ) == [(8,)]
    evaluate("cot", data, out=out, model=model, time_alone=True)
    assert len(model.requests) == 13


def test_each_model_is_freed_before_the_next_loads(data, out, tmp_path, monkeypatch):
    folders = [save_tiny_model(family, tmp_path / family) for family in ("smolvlm", "idefics3")]
    real_load, alive, sizes = ModelLoader._load, weakref.WeakSet(), []

    def counting_load(self, name):
        assert not alive
        model = real_load(self, name)
        alive.add(model.engine.checkpoint.model)
        sizes.append(model.engine.checkpoint.model.num_parameters())
        return model

    monkeypatch.setattr(ModelLoader, "_load", counting_load)
    evaluate("baseline", data, out=out, model=folders, max_tokens=2, dtype="float32", device="cpu")
    with open_store(out) as store:
        assert [(v.parameters, v.finished, v.failed) for v in store.variants()] == [
            (n, 4, 0) for n in sizes
        ]


def test_a_missing_model_is_named_before_any_loads(data, out, tmp_path, loaded):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(BackendError, match=r"cannot load the model .*absent"):
        evaluate("cot", data, out=out, model=[tmp_path, tmp_path / "absent"])
    assert not loaded


async def test_it_runs_where_a_loop_is_running(data, out):
    assert evaluate("cot", data, out=out, model=Weights("1")).results[0].accuracy == 0.5
