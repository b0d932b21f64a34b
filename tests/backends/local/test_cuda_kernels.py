"""The Triton kernels: on a GPU if there is one, and otherwise in Triton's interpreter."""

import importlib
from types import SimpleNamespace

import pytest
import torch

from tests.backends.local.driving import ask, engine_tokens, load_stock, noise, stock_tokens
from tests.backends.local.kernel_cases import assert_near, decode_case
from tts_graph.backends.local import runner
from tts_graph.backends.local.kernels import Kernels, _trial_step

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@pytest.fixture
def kernels():
    pytest.importorskip("triton")
    return importlib.import_module("tts_graph.backends.local.cuda.attention")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize(
    ("size", "window", "programs"), [(48, None, 1), (64, 20, 40), (128, None, 20)]
)
def test_decode_attention(kernels, monkeypatch, dtype, size, window, programs):
    monkeypatch.setattr(kernels, "_PROGRAMS", programs)
    plan, heads, exact, exact_cache = decode_case(dtype, size, window, DEVICE)
    assert_near(kernels.decode_attention(plan, heads), exact)
    assert torch.equal(heads.cache.float().cpu(), exact_cache)


def test_the_trial_step_runs(kernels):
    text = SimpleNamespace(head_dim=32)
    model = SimpleNamespace(
        device=DEVICE, dtype=torch.float32, config=SimpleNamespace(get_text_config=lambda: text)
    )
    assert kernels.decode_attention(*_trial_step(model)).shape == (1, 1, 1, 32)


def test_the_gpu_step_matches_stock(kernels, load, tiny, monkeypatch):
    if DEVICE == "cpu":
        monkeypatch.setattr(kernels, "_PROGRAMS", 1)
        chosen = Kernels(decode_attention=kernels.decode_attention)
        monkeypatch.setattr(runner, "prepare_kernels", lambda model: chosen)
    requests = [ask("What is it?", noise(n), max_tokens=6 - n) for n in range(3)]
    assert engine_tokens(load(), requests) == stock_tokens(load_stock(tiny("qwen3_vl")), requests)
