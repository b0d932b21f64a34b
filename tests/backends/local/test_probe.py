"""The probe's figures equal those of stock eager attention."""

import numpy as np
import pytest
import torch

from tests.backends.local.driving import (
    ask,
    engine_tokens,
    load_stock,
    noise,
    run_rows,
    spy,
    written,
)
from tests.backends.tiny_models import stock_inputs
from tts_graph.backends.local import families, probe
from tts_graph.backends.local.probe import ProbedRow
from tts_graph.backends.local.row import Row

HEAT_STEP = 1


def stock_attention(stock, request):
    """The tokens, each step's weights as (layers, heads, context), and the prompt's image mask."""
    model, processor = stock
    inputs = stock_inputs(processor, request.messages, request.prefill)
    output = model.generate(
        **inputs,
        max_new_tokens=request.max_tokens,
        do_sample=False,
        repetition_penalty=1.0,
        output_attentions=True,
        return_dict_in_generate=True,
    )
    prompt = inputs["input_ids"][0]
    steps = []
    for step, layers in enumerate(output.attentions):
        # A sliding layer's cache holds only the last tokens.
        last = [layer[0, :, -1] for layer in layers]
        whole = [torch.nn.functional.pad(x, (len(prompt) + step - x.shape[1], 0)) for x in last]
        steps.append(torch.stack(whole).numpy())
    is_image = prompt.numpy() == getattr(model.config, "image_token_id", -1)
    return output.sequences[0, len(prompt) :].tolist(), steps, is_image


def figures(weights, is_image):
    prompt, generated = weights[..., : len(is_image)], weights[..., len(is_image) :]
    image = prompt[..., is_image] if is_image.any() else np.zeros_like(prompt)
    per_head = [image.sum(2), prompt[..., ~is_image].sum(2), generated.sum(2)]
    return np.stack([*per_head, image.mean(2), image.max(2)], axis=2).mean(1)


@pytest.mark.parametrize("family", [*families.VISION_FAMILIES, *families.TEXT_FAMILIES])
def test_the_figures_are_those_of_eager_attention(family, tiny, load, monkeypatch):
    monkeypatch.setattr(probe, "_ROWS_AT_ONCE", 2)
    images = (noise(1), noise(3, 130, 60)) if family in families.VISION_FAMILIES else ()
    requests = [
        ask("What is this?", *images[:1], max_tokens=8),
        ask("And what are these two, side by side?", *images, prefill="I see", max_tokens=6),
        ask("No image, and long enough to pass a sliding window.", max_tokens=5),
    ]
    rows = [ProbedRow(request, HEAT_STEP) for request in requests]
    run_rows(load(family), [Row(ask("Not probed. " * 3)), *rows])

    stock = load_stock(tiny(family), attn_implementation="eager")
    for row in rows:
        tokens, steps, is_image = stock_attention(stock, row.request)
        assert written(row) == tokens
        expected = [figures(weights, is_image) for weights in steps]
        np.testing.assert_allclose(row.steps, expected, atol=1e-5, rtol=0)
        heat = steps[HEAT_STEP].mean((0, 1))[: len(is_image)][is_image]
        np.testing.assert_allclose(row.heat, heat, atol=1e-5, rtol=0)


def test_nothing_is_measured_without_a_probed_row(load, monkeypatch):
    model, request = load(), ask("What is it?", noise(1), max_tokens=20, min_tokens=20)
    plans = spy(monkeypatch, probe.ProbedPlan, "hand_over")
    before = engine_tokens(model, [request])
    assert not plans
    [row] = run_rows(model, [ProbedRow(request)])
    assert len(plans) == len(row.steps) == 20
    assert [written(row)] == before == engine_tokens(model, [request])
    assert len(plans) == 20


def test_dropped_images_get_no_attention(load):
    [row] = run_rows(load(), [ProbedRow(ask("What?", noise(1), min_tokens=9, drop_images_after=4))])
    steps = np.array(row.steps)
    assert steps[:4, :, 0].all()
    assert not steps[4:, :, 0].any()
    np.testing.assert_allclose(steps[..., :3].sum(2), 1, atol=1e-5)
