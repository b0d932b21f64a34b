"""`drop_images_after` equals deleting the image's entries from a stock cache."""

from dataclasses import replace

import pytest
import torch

from tests.backends.local.driving import (
    ask,
    cache_gb,
    engine_tokens,
    load_stock,
    noise,
    run_rows,
    spy,
    stock_tokens,
    written,
)
from tests.backends.tiny_models import stock_inputs
from tts_graph.backends.local import families
from tts_graph.backends.local.branch import BranchRow
from tts_graph.backends.local.row import Row

REQUEST = ask("What is it?", noise(1), max_tokens=16, min_tokens=16)


def dropping(step, request=REQUEST):
    return replace(request, drop_images_after=step)


def stock_with_deletion(stock, request):
    """Greedy tokens and their log-probabilities. Positions go on as if nothing were gone."""
    model, processor = stock
    inputs = stock_inputs(processor, request.messages, request.prefill)
    is_image = inputs["input_ids"][0] == model.config.image_token_id
    steps = []

    def delete(module, arguments, options):
        if len(steps) == request.drop_images_after:
            for layer in options["cache"].layers:
                kept = torch.ones(layer.keys.shape[2], dtype=torch.bool)
                kept[: len(is_image)] = ~is_image
                layer.keys, layer.values = layer.keys[:, :, kept], layer.values[:, :, kept]
        if len(steps) >= request.drop_images_after:
            options["attention_mask"] = None
        steps.append(None)
        return arguments, options

    with model.get_decoder().register_forward_pre_hook(delete, with_kwargs=True):
        output = model.generate(
            **inputs,
            max_new_tokens=request.max_tokens,
            do_sample=False,
            repetition_penalty=1.0,
            output_logits=True,
            return_dict_in_generate=True,
        )
    logprobs = torch.cat(output.logits).log_softmax(1).amax(1)
    return output.sequences[0, len(is_image) :].tolist(), logprobs.tolist()


@pytest.mark.parametrize("family", families.VISION_FAMILIES)
def test_dropping_is_deleting_from_a_stock_cache_and_disturbs_no_other_row(family, tiny, load):
    whole = ask("What are these?", noise(1), noise(3, 130, 60))
    model, stock = load(family), load_stock(tiny(family))
    early, late, beside = run_rows(
        model, [Row(dropping(1, whole)), Row(dropping(5, whole)), Row(whole)]
    )
    [afterwards] = run_rows(model, [Row(whole)])
    [branch] = run_rows(model, [BranchRow(dropping(3, whole), beside, 3)])

    assert [written(beside), written(afterwards)] == stock_tokens(stock, [whole]) * 2
    for row in (early, late, branch):
        tokens, logprobs = stock_with_deletion(stock, row.request)
        assert written(row) == tokens
        assert row.logprobs == pytest.approx(logprobs, abs=1e-4)
        assert row.logprobs != pytest.approx(beside.logprobs, abs=1e-3)


@pytest.mark.parametrize("temperature", [0.0, 1.0])
def test_dropping_past_the_end_changes_nothing(load, temperature):
    request = replace(REQUEST, temperature=temperature, seed=4)
    rows = [Row(request), Row(dropping(16, request)), Row(dropping(300, request))]
    whole, *dropped = (run_rows(load(), [row])[0] for row in rows)
    for row in dropped:
        assert written(row) == written(whole)
        assert row.logprobs == pytest.approx(whole.logprobs, abs=1e-5)


def test_a_dropped_image_is_not_read(load, monkeypatch):
    model = load()
    steps = spy(monkeypatch, model.engine.decoder, "logits")
    [row] = run_rows(model, [Row(dropping(4))])
    images = row.prompt.is_image.sum()
    lengths = [row.prompt_length + step - images * (step >= 4) for step in range(16)]
    assert [batch.entries[0].length for (batch,) in steps] == lengths


def test_variants_submitted_together_share_their_steps_until_they_part(load, monkeypatch):
    model = load()
    steps = spy(monkeypatch, model.engine.decoder, "logits")
    engine_tokens(model, [dropping(4), dropping(10), dropping(300)])
    assert [len(batch.entries) for (batch,) in steps] == [1] * 4 + [2] * 6 + [3] * 6


@pytest.mark.parametrize("evicted", [False, True])
def test_a_branch_decodes_only_its_own_tokens(load, monkeypatch, evicted):
    request = replace(REQUEST, temperature=1.0, seed=4)
    [expected] = run_rows(load(), [Row(dropping(10, request))])
    model = load(cache_gb=cache_gb(len(expected.tokens) + 10))
    [trunk] = run_rows(model, [Row(request)])
    if evicted:
        engine_tokens(model, [ask("Another one", noise(2), max_tokens=20, min_tokens=20)])
    steps = spy(monkeypatch, model.engine.decoder, "logits")
    reads = spy(monkeypatch, model.engine.runner, "read")
    [branch] = run_rows(model, [BranchRow(dropping(10, request), trunk, 10)])
    assert (len(steps), bool(reads)) == (6, evicted)
    assert branch.future.result().text == expected.future.result().text
    assert branch.logprobs == pytest.approx(expected.logprobs, abs=1e-4)
