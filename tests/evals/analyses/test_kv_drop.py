import pytest

import tts_graph
from tests.backends.local.driving import spy
from tests.evals.analyses.helpers import long_chain, measured, read_csv, summaries
from tests.evals.running.helpers import write_rows
from tts_graph import evaluate
from tts_graph.evals.analyses.kv_drop import view
from tts_graph.evals.analyses.kv_drop.measure import KvDrop

STEPS = (0, 4, 9, 12)


@pytest.mark.parametrize("keys", ["", "temperature: 0.9, "])
@pytest.mark.parametrize("evaluated_before", [False, True])
def test_each_step_is_the_strategy_with_that_step(load, out, tmp_path, keys, evaluated_before):
    model, data = load(), write_rows(tmp_path, 1)
    options = {"out": out, "model": model, "max_tokens": 12}
    if evaluated_before:
        evaluate(long_chain(tmp_path, keys), data, **options)
    evaluate(long_chain(tmp_path, keys), data, **options, analysis=KvDrop(STEPS))

    [(kept, *dropped)] = measured(out, "kv-drop")
    task = {"question": "Which is 0?", "choices": ["x", "y"], "images": [tmp_path / "red.png"]}
    for step, entry in zip(STEPS, dropped, strict=True):
        strategy = long_chain(tmp_path, f"{keys}drop_images_after: {step}")
        alone = tts_graph.load(strategy, model=model, max_tokens=12).invoke(task)
        assert (entry["text"], entry["answer"]) == (alone["text"], alone["answer"])
    assert dropped[0]["text"] != kept["text"]
    assert dropped[-1] == kept


def test_variants_decode_only_what_follows_their_step(load, out, tmp_path, monkeypatch):
    model = load("smolvlm")
    steps = spy(monkeypatch, model.engine.decoder, "logits")
    monkeypatch.setattr("tts_graph.backends.local.scheduler.guess", lambda row, most: ())
    strategy, data = long_chain(tmp_path, "expect: text"), write_rows(tmp_path, 1)
    evaluate(strategy, data, out=out, model=model, max_tokens=12, analysis=KvDrop((4, 9, 300)))
    assert sum(len(batch.entries) for (batch,) in steps) == 12 + 8 + 3

    text = model.engine.checkpoint.model.config.get_text_config()
    lengths = [batch.entries[0].length for (batch,) in steps]
    image_tokens = lengths[4] - lengths[12]
    each = image_tokens * text.num_hidden_layers * text.num_attention_heads * 16 * 4 / 1e9
    lines = summaries(out, "kv-drop")[0]["kv_drop"]
    assert image_tokens > 0
    assert [line["gflops_saved"] for line in lines] == pytest.approx([0, 8 * each, 3 * each, 0])
    assert [line["dropped"] for line in lines] == [0, 1, 1, 0]


def test_accuracy_is_that_of_each_steps_answers(load, data, out, monkeypatch):
    evaluate("baseline", data, out=out, model=load(), max_tokens=2, analysis=KvDrop([1]))
    answers = iter(["AB", "BB", "AA", "BA"])  # the golds are A, B, A, B
    entry = {"second_round": False, "completion_tokens": 1, "flops_saved": 0}
    loads = lambda data: [{**entry, "answer": letter} for letter in next(answers)]  # noqa: E731
    monkeypatch.setattr(view, "json", type("Json", (), {"loads": loads}))
    kept, dropped = summaries(out, "kv-drop")[0]["kv_drop"]
    assert (kept["accuracy"], dropped["accuracy"], dropped["change"]) == (1, 0.5, -0.5)


def test_the_command_samples_resumes_and_reuses_steps(command, tiny, out, tmp_path, monkeypatch):
    monkeypatch.setattr("tts_graph.cli.analyze.KV_DROP_ROWS", 2)
    words = ("analyze", "kv-drop", "self_refine", "--k", 1, "--data", write_rows(tmp_path, 5))
    words += ("--out", out, "--model", tiny("qwen3_vl"), "--max-tokens", 6, "--dtype", "float32")
    [result] = command(*words, "--steps", "3,1", "--json")["results"]
    assert [(line["step"], line["rows"]) for line in result["kv_drop"]] == [
        (step, 2) for step in (None, 1, 3)
    ]
    assert command(*words, "--steps", "1,3", "--json")["generated_calls"] == 0
    assert command(*words, "--steps", "1,300", "--json")["generated_calls"] == 0
    assert [line["step"] for line in read_csv(out / "analyses/kv_drop.csv")] == ["", "1", "300"]
    command("report", out)
    assert "Those that reach each step: 2, 0." in (out / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("steps", ["", "a", "-1", "1.5", ",".join(map(str, range(51)))])
def test_bad_steps_are_refused(command, data, out, steps):
    words = ("analyze", "kv-drop", "cot", "--data", data, "--out", out, "--steps", steps)
    assert "steps" in command(*words, code=2)
    assert not out.exists()
