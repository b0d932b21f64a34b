"""Greedy tokens equal stock `generate`'s in float32: alone and batched, cold and warm."""

import logging

import PIL.Image
import PIL.ImageDraw
import pytest

from tests.backends.local.driving import ask, engine_tokens, load_stock, noise, stock_tokens
from tests.backends.tiny_models import FAMILIES, VISION_FAMILIES
from tts_graph.backends.base import Message, Request
from tts_graph.backends.images import load_image
from tts_graph.backends.local import families, runner
from tts_graph.backends.local.generate_engine import GenerateEngine
from tts_graph.backends.local.kernels import Kernels
from tts_graph.backends.local.model import LocalModel
from tts_graph.backends.local.scheduler import Scheduler

EXACT = [*families.VISION_FAMILIES, *families.TEXT_FAMILIES]
THROUGH_GENERATE = sorted(set(FAMILIES) - set(EXACT))


def mixed_requests(family):
    a, b, wide = noise(1), noise(2), noise(3, 130, 60)
    first = (a,) if family in VISION_FAMILIES else ()
    turns = (
        Message("user", "What is it?", first),
        Message("assistant", "Hm."),
        Message("user", "So?"),
    )
    requests = [
        ask("A question with no image, long enough to pass a sliding window."),
        ask("Short?", *first, prefill="I think", max_tokens=20),
        Request(turns, max_tokens=9),
    ]
    if family in VISION_FAMILIES:
        later = (*turns[:2], Message("user", "And this?", (b,)))
        requests += [
            ask("What is it?", *images) for images in ([a], [b], [wide], [a, wide], [a, b])
        ]
        requests += [Request(later, max_tokens=5)]
    return requests


def check_parity(load, requests, expected):
    alone = load()
    for _cold_then_warm in range(2):
        assert [engine_tokens(alone, [request])[0] for request in requests] == expected
    batched = load()
    for _cold_then_warm in range(2):
        assert engine_tokens(batched, requests + requests[::-1]) == expected + expected[::-1]
    return batched


@pytest.mark.parametrize("family", EXACT)
def test_engine_matches_stock(tiny, family, caplog):
    requests = mixed_requests(family)
    expected = stock_tokens(load_stock(tiny(family)), requests)
    assert len(set(map(tuple, expected))) > len(expected) // 2
    model = check_parity(lambda: LocalModel(tiny(family), dtype="float32"), requests, expected)
    assert isinstance(model.engine, Scheduler)
    assert "unrecorded" not in caplog.text


@pytest.mark.parametrize("family", ["qwen3_vl", "mistral"])
def test_portable_kernels_match_stock(tiny, family, monkeypatch):
    monkeypatch.setattr(runner, "prepare_kernels", lambda model: Kernels())
    requests = mixed_requests(family)
    expected = stock_tokens(load_stock(tiny(family)), requests)
    check_parity(lambda: LocalModel(tiny(family), dtype="float32"), requests, expected)


@pytest.mark.parametrize("family", THROUGH_GENERATE)
def test_other_architectures_go_through_generate_and_say_so(tiny, family, caplog):
    requests = mixed_requests(family)
    expected = stock_tokens(load_stock(tiny(family)), requests)
    with caplog.at_level(logging.WARNING):
        model = LocalModel(tiny(family), dtype="float32")
    assert isinstance(model.engine, GenerateEngine)
    assert "plain batched generate" in caplog.text
    assert engine_tokens(model, requests) == expected


def test_weights_placed_by_a_device_map_match_stock(tiny):
    requests = mixed_requests("qwen3_vl")
    placement = {"model.visual": "cpu", "model.language_model": "cpu", "lm_head": "cpu"}
    model = LocalModel(tiny("qwen3_vl"), dtype="float32", device_map=placement)
    assert engine_tokens(model, requests) == stock_tokens(load_stock(tiny("qwen3_vl")), requests)


def shape(colour, draw):
    canvas = PIL.Image.new("RGB", (400, 300), "white")
    getattr(PIL.ImageDraw.Draw(canvas), draw)((100, 50, 300, 250), fill=colour)
    return load_image(canvas)


@pytest.mark.real_model
def test_real_smolvlm_matches_stock():
    name = "HuggingFaceTB/SmolVLM-256M-Instruct"
    circle, square = shape("red", "ellipse"), shape("blue", "rectangle")
    requests = [
        ask("Describe the image.", circle, max_tokens=16),
        ask("Describe the image.", square, max_tokens=16),
        ask("How do they differ?", circle, square, prefill="Let's think. First,"),
        ask("Name a fruit."),
    ]
    stock = load_stock(name)
    stock[1].image_processor.size.longest_edge = 512
    expected = stock_tokens(stock, requests)
    check_parity(lambda: LocalModel(name, dtype="float32", image_size=512), requests, expected)
