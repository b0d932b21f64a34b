"""Sharing, memory, cancellation and failure."""

import asyncio
import gc
import random
import weakref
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
    settle,
    spy,
    stock_tokens,
    written,
)
from tts_graph.backends.base import BackendError, Message
from tts_graph.backends.local import kv_store, prefill, scheduler, vision
from tts_graph.backends.local.row import Row


def samples(request, count):
    return [replace(request, temperature=0.8, top_p=0.95, seed=seed) for seed in range(count)]


def test_an_image_is_encoded_once_and_a_prefix_is_read_once(load, monkeypatch):
    model = load()
    encodes = spy(monkeypatch, model.engine.checkpoint.model.base_model, "get_image_features")
    reads = spy(monkeypatch, model.engine.runner, "read")
    first = ask("What is it?", noise(1), min_tokens=12)
    rows = run_rows(model, [Row(request) for request in samples(first, 10)])
    prompt = rows[0].prompt_length
    assert [len(tokens) for tokens, *_ in reads] == [prompt - 1]
    assert model.engine.tree.size <= 1 + prompt + 10 * 12

    engine_tokens(model, [ask("What is it? Look again.", noise(1))])
    assert len(encodes) == 1
    assert len(reads[1][0]) < len(" Look again.") + 15


def test_a_cached_image_needs_no_features_and_an_uncached_one_gets_them_again(load, monkeypatch):
    monkeypatch.setattr(vision, "_KEPT_FEATURE_TOKENS", 1)
    model = load()
    encodes = spy(monkeypatch, model.engine.checkpoint.model.base_model, "get_image_features")
    engine_tokens(model, [ask("First?", noise(1)), ask("First?", noise(2))])
    engine_tokens(model, [ask("Second?", noise(1))])
    assert len(encodes) == 2
    elsewhere = [ask("Both?", noise(2), noise(1))]
    assert engine_tokens(model, elsewhere) == engine_tokens(load(), elsewhere)
    assert len(encodes) == 3


async def test_a_second_round_continues_the_first_rounds_cache(load, monkeypatch):
    model = load()
    chain = "A chain of thought that the model wrote."
    first = ask("What is it?", noise(1))
    await model.score(first, [chain])
    reads = spy(monkeypatch, model.engine.runner, "read")
    turns = (*first.messages, Message("assistant", chain), Message("user", "So?"))
    await model.generate(replace(first, messages=turns))
    assert sum(len(tokens) for tokens, *_ in reads) < len(chain)


def test_rows_share_steps_and_leave_when_they_finish(load, monkeypatch):
    model = load()
    monkeypatch.setattr(scheduler, "guess", lambda row, most: ())
    steps = spy(monkeypatch, model.engine.decoder, "logits")
    engine_tokens(model, [ask(f"Question {n}", min_tokens=n, max_tokens=n) for n in (2, 4, 5)])
    assert [len(batch.entries) for (batch,) in steps] == [3, 3, 2, 2, 1]
    assert model.engine.tree.held == 0


def test_guesses_save_steps_and_change_nothing(load, monkeypatch):
    request = ask("Go on.", min_tokens=200, max_tokens=200)
    model = load("gemma")
    steps = spy(monkeypatch, model.engine.decoder, "logits")
    guessed = engine_tokens(model, [request])
    monkeypatch.setattr(scheduler, "guess", lambda row, most: ())
    assert guessed == engine_tokens(load("gemma"), [request])
    assert len(steps) < 190


async def test_a_cancelled_call_frees_its_row(load):
    model = load()
    started = asyncio.Event()
    request = ask("Go on.", min_tokens=1900, max_tokens=1900)
    call = asyncio.create_task(model.generate(request, lambda text: started.set()))
    await started.wait()
    (row,) = model.engine.running
    call.cancel()
    await asyncio.gather(call, return_exceptions=True)
    await asyncio.sleep(0)
    settle(model)
    assert row.generated < 1900
    assert model.engine.tree.held == 0


@pytest.mark.parametrize("family", ["qwen3_vl", "molmo2", "idefics3"])
@pytest.mark.parametrize("seed", range(3))
def test_no_order_of_arrivals_cancellations_and_evictions_changes_a_reply(load, family, seed):
    draws = random.Random(seed)
    requests = [
        request
        for number in range(4)
        for request in samples(
            ask(
                f"Question {number}",
                *(noise(draws.randrange(3)) for _ in range(number % 3)),
                max_tokens=draws.randrange(5, 60),
                drop_images_after=draws.choice([None, 0, 7]),
            ),
            3,
        )
    ]
    roomy = run_rows(load(family), [Row(request) for request in requests])
    budget = max(len(row.tokens) for row in roomy) + 10
    model = load(family, cache_gb=cache_gb(budget))
    assert model.engine.tree.capacity == budget
    pairs = [(Row(row.request), row) for row in roomy * 2]
    draws.shuffle(pairs)
    for row, _ in pairs:
        model.engine.submit(row)
        for _ in range(draws.randrange(4)):
            model.engine.thread.submit(int).result()
        if draws.random() < 0.25:
            draws.choice(pairs)[0].future.cancel()
    settle(model)
    kept = [(row, expected) for row, expected in pairs if not row.future.cancelled()]
    assert [written(row) for row, _ in kept] == [written(expected) for _, expected in kept]
    assert model.engine.tree.held == 0
    assert model.engine.runner.kv_store.size <= budget + 1


def test_a_long_prompt_is_read_in_several_passes(load, tiny, monkeypatch):
    monkeypatch.setattr(prefill, "PASS_TOKENS", 8)
    requests = [ask("A question of some length. " * 3, noise(1), noise(2, 90, 40))]
    for family in ("qwen3_vl", "molmo2"):
        assert engine_tokens(load(family), requests) == stock_tokens(
            load_stock(tiny(family)), requests
        )


@pytest.mark.parametrize(
    ("bad", "options", "message"),
    [
        (ask("x" * 2100), {}, "context window"),
        (ask("x" * 10**7), {}, "context window"),
        (ask("x" * 300), {"cache_gb": cache_gb(100)}, "fit in the cache"),
        (ask("x", min_tokens=200, max_tokens=200), {"cache_gb": cache_gb(100)}, "fit in the cache"),
        (ask("x", noise(1, 900, 1)), {}, "cannot take this image"),
        (ask("x", temperature=-1), {}, "temperature"),
        (ask("x", temperature=1, top_k=-1), {}, "top_k"),
        (ask("x\ud800"), {}, "surrogate"),
    ],
)
def test_a_bad_request_fails_alone(load, bad, options, message):
    good = ask("What is it?", noise(1))
    rows = run_rows(load(**options), [Row(good), Row(bad), Row(good)])
    with pytest.raises(BackendError, match=message):
        rows[1].future.result()
    assert [written(rows[0]), written(rows[2])] == engine_tokens(load(), [good, good])


@pytest.mark.parametrize("family", ["llama", "gemma2"])
def test_a_request_that_breaks_the_model_fails_alone(load, family):
    model = load(family)
    poison = model.engine.checkpoint.tokenizer.convert_tokens_to_ids("~")

    def refuse(module, arguments):
        if arguments[0].shape[1] > 8 and (arguments[0] == poison).any():
            raise RuntimeError("poisoned")

    good = [ask(f"Question {number}", max_tokens=3) for number in range(5)]
    expected = engine_tokens(load(family), good)
    model.engine.checkpoint.model.get_input_embeddings().register_forward_pre_hook(refuse)
    rows = run_rows(model, [Row(request) for request in [*good[:2], ask("~" * 20), *good[2:]]])
    with pytest.raises(BackendError, match="poisoned"):
        rows.pop(2).future.result()
    assert [written(row) for row in rows] == expected


def test_the_error_of_a_failed_step_holds_none_of_its_tensors(load, monkeypatch):
    model, held = load(), []

    def too_large(batch):
        activations = torch.zeros(1)
        held.append(weakref.ref(activations))
        raise torch.OutOfMemoryError

    monkeypatch.setattr(model.engine.decoder, "logits", too_large)
    (row,) = run_rows(model, [Row(ask("What is it?"))])
    assert "OutOfMemoryError" in str(row.future.exception())
    assert [tensor() for tensor in held] == [None]


def test_a_batch_that_runs_out_of_memory_is_halved(load, monkeypatch):
    requests = [ask(f"Question {number}") for number in range(8)]
    model = load()
    logits = model.engine.decoder.logits

    def small_device(batch):
        if len(model.engine.running) > 2:
            raise torch.OutOfMemoryError
        return logits(batch)

    monkeypatch.setattr(model.engine.decoder, "logits", small_device)
    assert engine_tokens(model, requests) == engine_tokens(load(), requests)


def test_the_batch_grows_back_after_one_failure(load, monkeypatch):
    model = load()
    logits, sizes = model.engine.decoder.logits, []

    def failing_once(batch):
        sizes.append(len(model.engine.running))
        if len(sizes) == 1:
            raise torch.OutOfMemoryError
        return logits(batch)

    monkeypatch.setattr(model.engine.decoder, "logits", failing_once)
    engine_tokens(model, [ask(f"Question {n}", min_tokens=60, max_tokens=60) for n in range(4)])
    assert (sizes[0], sizes[1], max(sizes[2:])) == (4, 2, 4)


def test_a_cache_that_grows_under_recorded_steps_changes_nothing(load, monkeypatch):
    requests = samples(ask("What is it?", noise(1), min_tokens=60, max_tokens=60), 4)
    expected = engine_tokens(load(), requests)
    monkeypatch.setattr(kv_store, "_FIRST_BYTES", 1)
    model = load()
    growths = spy(monkeypatch, model.engine.runner.kv_store, "grow")
    assert engine_tokens(model, requests) == expected
    assert len(growths) > 2


@pytest.mark.parametrize(
    ("first_slots", "capacities"), [(4096, [4095]), (4096 * 8, range(2049, 4096))]
)
def test_a_cache_that_cannot_grow_makes_do(load, monkeypatch, first_slots, capacities):
    requests = [ask(f"{number} " * 200, max_tokens=3) for number in range(15)]
    expected = engine_tokens(load(), requests)
    zeros = kv_store._zeros

    def small_device(like, shape):
        if shape[2] > 4096:
            raise torch.OutOfMemoryError
        return zeros(like, shape)

    monkeypatch.setattr(kv_store, "_zeros", small_device)
    monkeypatch.setattr(kv_store, "_FIRST_BYTES", int(cache_gb(first_slots) * 2**30))
    model = load()
    assert engine_tokens(model, requests) == expected
    assert model.engine.tree.capacity in capacities


def test_calls_fail_instead_of_hanging_when_the_program_exits(load):
    model = load()
    reply = model.engine.submit(Row(ask("Go on.", min_tokens=1900, max_tokens=1900)))
    model.engine.thread.shutdown()
    with pytest.raises(BackendError, match="exiting"):
        reply.result(timeout=60)


async def test_a_reply_ends_at_the_context_window(load):
    reply = await load("llama").generate(ask("x" * 1950, min_tokens=500, max_tokens=500))
    assert reply.truncated
    assert reply.prompt_tokens + reply.completion_tokens == 2048


def test_a_dropped_model_frees_its_weights(load):
    model = load()
    engine_tokens(model, [ask("What is it?", noise(1))])
    weights = weakref.ref(model.engine.checkpoint.model)
    model.engine.thread.shutdown()
    del model
    gc.collect()
    assert weights() is None
