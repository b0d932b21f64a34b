import asyncio
from dataclasses import replace

import pytest

from tests.backends.remote.mock_server import ask
from tests.backends.tiny_models import save_tiny_model
from tts_graph import LocalModel, ScriptedModel
from tts_graph.backends.base import BackendError, Completion
from tts_graph.evals.running.budgets import fit
from tts_graph.evals.running.shared_calls import SharedCalls
from tts_graph.evals.running.traffic import Traffic
from tts_graph.evals.store.database import scratch_database
from tts_graph.evals.store.replies import StoredReply
from tts_graph.evals.store.writer import Writer

WORDS = "one two three four five six"


@pytest.fixture
def share():
    with scratch_database() as database:
        replies = Writer(database).replies
        yield lambda model: SharedCalls(model, replies, Traffic())


class Held(ScriptedModel):
    def __init__(self):
        super().__init__(WORDS)
        self.entered, self.go, self.cancelled = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def generate(self, request, on_text=None):
        self.entered.set()
        try:
            await self.go.wait()
        except asyncio.CancelledError:
            self.cancelled.set()
            raise
        return await super().generate(request)


async def test_the_first_reply_is_final_and_comes_back_whole(share):
    model = ScriptedModel(["first reply", "second reply"])
    first = await share(model).generate(ask())
    assert await share(model).generate(ask()) == first
    assert first.logprobs and first.token_ends and len(model.requests) == 1


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"prefill": "So"},
        {"temperature": 1},
        {"top_k": 3},
        {"top_p": 0.5},
        {"stop": ("x",)},
        {"min_tokens": 2},
        {"drop_images_after": 0},
    ],
)
async def test_another_request_is_another_call(share, change):
    shared = share(ScriptedModel(["first", "second"]))
    await shared.generate(ask())
    assert (await shared.generate(ask(**change))).text == "second"


async def test_option_scores_are_kept(share):
    model = ScriptedModel("text", scores=lambda request, option: option == "a")
    shared = share(model)
    first = await shared.score(ask(), ["a", "b"])
    assert await shared.score(ask(), ["a", "b"]) == first
    assert (await shared.score(ask(), ["b", "a"])).logprobs == first.logprobs[::-1]
    assert (await shared.generate(ask())).text == "text"
    assert len(model.requests) == 3


async def test_cancelling_one_waiter_leaves_the_others(share):
    shared = share(model := Held())
    first, second = (asyncio.create_task(shared.generate(ask())) for _ in range(2))
    await model.entered.wait()
    first.cancel()
    await asyncio.wait([first])
    model.go.set()
    assert (await second).text == WORDS
    assert len(model.requests) == 1


async def test_cancelling_the_last_waiter_frees_the_model(share):
    shared = share(model := Held())
    only = asyncio.create_task(shared.generate(ask()))
    await model.entered.wait()
    only.cancel()
    await model.cancelled.wait()
    model.go.set()
    assert (await shared.generate(ask())).text == WORDS


async def test_a_failure_reaches_every_waiter_and_is_not_final(share):
    def script(request):
        if not model.requests:
            model.requests.append(request)
            raise ValueError("no memory")
        return "better"

    shared = share(model := ScriptedModel(script))
    endings = await asyncio.gather(*(shared.generate(ask()) for _ in "ab"), return_exceptions=True)
    assert [(type(e), str(e)) for e in endings] == [(BackendError, "ValueError: no memory")] * 2
    assert (await shared.generate(ask())).text == "better"


async def test_a_short_call_waits_for_the_long_one_in_flight(share):
    shared = share(model := ScriptedModel(WORDS))
    _, short = await asyncio.gather(*(shared.generate(ask(max_tokens=n)) for n in (5, 2)))
    assert (short.text, short.truncated, len(model.requests)) == ("one two ", True, 1)


async def test_a_short_reply_stays_when_a_longer_one_differs(share):
    shared = share(ScriptedModel([WORDS, WORDS.upper()]))
    texts = [(await shared.generate(ask(max_tokens=n))).text for n in (2, 3, 2, 1)]
    assert texts == ["one two ", "ONE TWO THREE ", "one two ", "one "]


def test_without_token_ends_only_a_reply_that_fits_is_reused():
    stored = StoredReply(9, 0, reply := Completion("a b c", False, 1, 3))
    assert [fit(stored, ask(max_tokens=n)) for n in (2, 3, 20)] == [None, reply, reply]


async def test_a_fitted_reply_is_what_the_engine_writes_for_that_budget(tmp_path):
    model = LocalModel(str(save_tiny_model("llama", tmp_path)), device="cpu", dtype="float32")
    draws = await asyncio.gather(
        *(model.generate(ask(max_tokens=8, temperature=1.0, seed=n)) for n in range(100))
    )
    seed, text = next(
        (n, d.text)
        for n, d in enumerate(draws)
        if d.truncated and d.text[2:5].isascii() and d.token_ends[4] == 5
    )
    fitted = refused = 0
    for stop, least in [((), 0), ((), 5), ((text[2:5],), 0), ((text[2:5],), 6)]:
        base = ask(temperature=1.0, seed=seed, stop=stop)
        requests = [replace(base, max_tokens=n, min_tokens=min(least, n)) for n in range(1, 9)]
        replies = await asyncio.gather(*map(model.generate, requests))
        for old, old_reply in zip(requests, replies, strict=True):
            for new, real in zip(requests, replies, strict=True):
                reply = fit(StoredReply(old.max_tokens, old.min_tokens, old_reply), new)
                refused += reply is None and old.max_tokens > new.max_tokens
                if reply is not None:
                    fitted += old.max_tokens > new.max_tokens
                    # A budget that ends inside a character leaves a mark, which a cut does not.
                    assert reply.text.rstrip("\ufffd") == real.text.rstrip("\ufffd")
                    assert reply.truncated == real.truncated
                    assert reply.logprobs == pytest.approx(real.logprobs, abs=1e-4)
    assert fitted > 70 and refused > 0
