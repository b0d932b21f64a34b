"""What a call to a LocalModel gives, in the engine and through plain `generate` alike."""

import asyncio
import math
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from tests.backends.local.driving import (
    ask,
    engine_tokens,
    load_stock,
    noise,
    run_rows,
    stock_logprobs,
    written,
)
from tts_graph.backends.base import BackendError, Message, Request
from tts_graph.backends.local.model import LocalModel
from tts_graph.backends.local.row import Row

both_engines = pytest.mark.parametrize("family", ["qwen2_5_vl", "gemma3"])


@both_engines
def test_logprobs_are_the_models_own_before_temperature(load, tiny, family):
    request = ask("What is it?", noise(1), temperature=0.7, top_p=0.9, top_k=40, min_tokens=12)
    (row,) = run_rows(load(family), [Row(request)])
    expected = stock_logprobs(load_stock(tiny(family)), request, written(row))
    reply = row.future.result()
    assert reply.logprobs == pytest.approx(expected[range(12), written(row)].tolist(), abs=1e-4)
    top = -expected.topk(20).values.mean(1)
    assert reply.token_confidences == pytest.approx(top.tolist(), abs=1e-4)


@both_engines
def test_seeds_fix_samples_whatever_the_batch_and_the_models_config(load, family):
    requests = [ask("What is it?", noise(1), temperature=1.0, seed=seed) for seed in range(5)]
    together = engine_tokens(load(family), [ask("Another.", noise(2)), *requests])[1:]
    model = load(family)
    assert together == [engine_tokens(model, [request])[0] for request in requests]
    assert len(set(map(tuple, together))) == 5


@both_engines
async def test_options_are_scored_as_written(load, tiny, family):
    model, stock = load(family), load_stock(tiny(family))
    request = ask("Which?", noise(1), prefill="It is:")
    options = ["red", "a long option", "1", "10"]
    expected = []
    for option in options:
        tokens = stock[1].tokenizer.encode(option, add_special_tokens=False)
        expected.append(
            stock_logprobs(stock, request, tokens)[range(len(tokens)), tokens].sum().item()
        )
    expected[2] = math.log(math.exp(expected[2]) - math.exp(expected[3]))
    assert (await model.score(request, options)).logprobs == pytest.approx(expected, abs=1e-3)


@both_engines
async def test_text_streams_and_ends_before_a_stop_string(load, family):
    model = load(family)
    request = ask("Go on.", temperature=1.0, min_tokens=80, max_tokens=80)
    pieces = []
    whole = await model.generate(request, pieces.append)
    assert "".join(pieces) == whole.text
    assert len(pieces) > 10
    assert whole.truncated
    assert list(whole.token_ends) == sorted(whole.token_ends)
    assert (len(whole.token_ends), whole.token_ends[-1]) == (80, len(whole.text))

    pieces.clear()
    stop = whole.text[20:23]
    cut = await model.generate(replace(request, min_tokens=5, stop=("never", stop)), pieces.append)
    assert "".join(pieces) == cut.text == whole.text.partition(stop)[0]
    assert not cut.truncated
    assert cut.completion_tokens < 80


@pytest.mark.parametrize(
    "family", ["qwen3_vl", "idefics3", "molmo2", "internvl", "llava_onevision", "qwen3_5"]
)
def test_special_tokens_in_text_stay_text(load, family):
    model = load(family)
    tokenizer = model.engine.checkpoint.tokenizer
    special = tokenizer.added_tokens_decoder
    text = " ".join(token.content for token in special.values())

    def special_tokens_in_prompt(text):
        turns = (
            Message("user", text, (noise(1),)),
            Message("assistant", text),
            Message("user", "?"),
        )
        (row,) = run_rows(model, [Row(Request(turns, prefill=text, max_tokens=1))])
        row.future.result()
        prompt = row.tokens[: row.prompt_length]
        assert tokenizer.decode(prompt, skip_special_tokens=True).count(text) == 3
        return [token for token in prompt if token in special]

    assert special_tokens_in_prompt(text) == special_tokens_in_prompt("plain")


async def test_a_prefill_that_ends_in_half_a_character_is_not_repeated(load):
    reply = await load().generate(ask("Go on.", prefill="hello wor\ufffd", min_tokens=12))
    assert "wor" not in reply.text


async def test_a_text_only_model_refuses_an_image(load):
    with pytest.raises(BackendError, match="text-only"):
        await load("llama").generate(ask("What is it?", noise(1)))


@pytest.mark.parametrize("family", ["qwen3_vl", "idefics3", "internvl"])
async def test_image_size_shrinks_the_prompt(load, family):
    request = ask("What is it?", noise(1, 300, 200), max_tokens=1)
    small, usual = [await load(family, image_size=size).generate(request) for size in (28, None)]
    assert small.prompt_tokens < usual.prompt_tokens


def test_many_threads_and_loops_share_one_model(load):
    model = load()
    requests = [ask("What is it?", noise(number)) for number in range(8)]
    with ThreadPoolExecutor(8) as threads:
        texts = list(threads.map(lambda r: asyncio.run(model.generate(r)).text, requests))
    assert texts == [row.future.result().text for row in run_rows(load(), list(map(Row, requests)))]


def test_the_identity_changes_with_the_weights(tiny, tmp_path):
    folder = shutil.copytree(tiny("llama"), tmp_path / "model")
    before = LocalModel(str(folder)).identity
    assert LocalModel(str(folder)).identity == before
    shutil.copy(f"{tiny('granite')}/model.safetensors", folder)
    assert LocalModel(str(folder)).identity["revision"] != before["revision"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"dtype": "int4"}, "bfloat16"), ({"device": "gpu"}, "'gpu'"), ({"image_size": 0}, "above 0")],
)
def test_wrong_options_are_named(tiny, options, message):
    with pytest.raises(BackendError, match=message):
        LocalModel(tiny("llama"), **options)


def test_a_folder_that_is_no_model_is_named(tmp_path):
    with pytest.raises(BackendError, match="cannot load the model"):
        LocalModel(str(tmp_path))


def test_a_folder_may_start_at_home(tiny, monkeypatch):
    folder = Path(tiny("llama"))
    monkeypatch.setenv("HOME", str(folder.parent))
    assert LocalModel(f"~/{folder.name}").identity == LocalModel(str(folder)).identity


def test_a_missing_folder_is_not_taken_for_a_hub_id():
    with pytest.raises(BackendError, match="no such folder"):
        LocalModel("./no-such-model")
