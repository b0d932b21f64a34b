"""Each CPU kernel against torch, on sizes that do not fill its tiles."""

import pytest
import torch
from torch.nn import functional

from tests.backends.local.driving import ask, load_stock, noise, run_rows, stock_logprobs, written
from tests.backends.local.kernel_cases import assert_near, decode_case
from tts_graph.backends.local import attention
from tts_graph.backends.local.cpu import decode, elementwise, jit, matmul, prefill, tape
from tts_graph.backends.local.model import LocalModel
from tts_graph.backends.local.row import Row

pytestmark = pytest.mark.skipif(not jit.is_available(), reason="torch has no GNU OpenMP here")
needs_bf16 = pytest.mark.skipif(not matmul.is_native(torch.bfloat16), reason="no AVX-512 BF16")
both_dtypes = pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])


@pytest.fixture(autouse=True)
def three_threads():
    """An odd number, so that shares of work are uneven."""
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(before)


@needs_bf16
@pytest.mark.parametrize("rows", [1, 7, 13, 129, 1001])
@pytest.mark.parametrize(("outputs", "inputs", "biased"), [(96, 50, False), (128, 2048, True)])
def test_matmul(rows, outputs, inputs, biased):
    x, weight = torch.randn(1, rows, inputs).bfloat16(), torch.randn(outputs, inputs).bfloat16()
    bias = torch.randn(outputs).bfloat16() if biased else None
    packed = matmul.pack(weight, torch.empty(weight.numel(), dtype=torch.bfloat16))
    exact = functional.linear(x.float(), weight.float(), bias.float() if biased else None)
    assert_near(matmul.matmul(x, packed, bias), exact)


@both_dtypes
@pytest.mark.parametrize(("size", "window"), [(48, None), (64, 20), (128, None)])
def test_decode_attention(dtype, size, window):
    plan, heads, exact, exact_cache = decode_case(dtype, size, window)
    assert_near(decode.decode_attention(plan, heads), exact)
    assert torch.equal(heads.cache.float(), exact_cache)


@needs_bf16
@pytest.mark.parametrize(("queries", "keys", "size"), [(1, 1, 64), (5, 70, 64), (131, 131, 128)])
def test_prefill_and_vision_attention(queries, keys, size):
    query = torch.randn(2, queries, 4, size).bfloat16().transpose(1, 2)
    key, value = torch.randn(2, 2, 2, keys, size).bfloat16()
    exact = attention.causal_attention(query.float(), key.float(), value.float(), 0.2)
    assert_near(prefill.causal_attention(query, key, value, 0.2), exact)
    exact = functional.scaled_dot_product_attention(
        query.float(), key.float(), value.float(), enable_gqa=True
    )
    actual, _ = prefill._vision_attention(None, query, key, value, None, is_causal=False)
    assert_near(actual, exact.transpose(1, 2))


@both_dtypes
def test_activations_and_norm(dtype):
    x = torch.cat([torch.randn(5, 48) * 3, torch.tensor([[-1e4, 1e4, 0] * 16])]).to(dtype)
    out, weight = torch.empty_like(x), torch.randn(48).to(dtype)
    elementwise.apply("silu", out, x)
    assert_near(out, functional.silu(x.float()))
    elementwise.apply("gelu_tanh", out, x)
    assert_near(out, functional.gelu(x.float(), approximate="tanh"))
    assert_near(
        elementwise.rms_norm(x, weight, 1e-5),
        functional.rms_norm(x.float(), (48,), weight.float(), 1e-5),
    )


@both_dtypes
def test_a_replayed_step_gives_the_bits_of_a_plain_one(dtype):
    x, angle = torch.randn(1, 5, 96).to(dtype), torch.randn(1, 1, 5, 32).to(dtype)

    def step():
        heads = x.view(1, 5, 3, 32).transpose(1, 2)
        turned = heads * angle + torch.cat([-heads[..., 16:], heads[..., :16]], -1) * angle.sin()
        turned[..., 0] = 2
        return turned.transpose(1, 2).reshape(5, 96) + x[0]

    replay = tape.record(step)
    for _ in range(2):
        x.normal_()
        assert torch.equal(replay(), step())


def test_a_step_that_reads_a_value_is_not_recorded():
    x = torch.ones(16)
    with pytest.raises(RuntimeError, match="cannot be recorded"):
        tape.record(lambda: x * x.sum().item())


@pytest.mark.real_model
@needs_bf16
def test_bfloat16_is_as_near_to_float32_as_stock_bfloat16_is():
    name = "HuggingFaceTB/SmolVLM-256M-Instruct"
    request = ask(
        "Describe the image.", noise(1, 300, 200), temperature=0.8, min_tokens=24, max_tokens=24
    )
    (row,) = run_rows(LocalModel(name, dtype="bfloat16", image_size=512), [Row(request)])
    stock_figures = []
    for dtype in ("float32", "bfloat16"):
        stock = load_stock(name, dtype=dtype)
        stock[1].image_processor.size.longest_edge = 512
        stock_figures.append(stock_logprobs(stock, request, written(row))[range(24), written(row)])
    exact, stock_bf16 = stock_figures
    ours, theirs = ((x - exact).abs().mean() for x in (torch.tensor(row.logprobs), stock_bf16))
    assert ours < 1.5 * theirs
