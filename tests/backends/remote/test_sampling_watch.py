import pytest

from tests.backends.remote.mock_server import Reply, ask, token
from tts_graph.backends.remote import SamplingWarning

CHAIN = ["word "] * 20
SEEDS = range(10)


async def test_copies_of_one_chain_are_reported_once(server, connect):
    server.respond = lambda body: Reply(CHAIN)
    model = connect()
    with pytest.warns(SamplingWarning, match="seems to ignore temperature") as said:
        for seed in SEEDS:
            await model.generate(ask(temperature=0.8, seed=seed))
    assert len([one for one in said if one.category is SamplingWarning]) == 1


@pytest.mark.filterwarnings("error::tts_graph.backends.remote.SamplingWarning")
@pytest.mark.parametrize(
    ("respond", "settings", "seeds"),
    [
        (lambda body: Reply(["Answer", ":", " B"]), {}, range(40)),
        (lambda body: Reply(["B"], completion_tokens=300), {}, SEEDS),
        (lambda body: Reply(CHAIN, tokens=[token("word ", -0.01)] * 20), {}, SEEDS),
        (lambda body: Reply([*CHAIN, "!" * (body["seed"] == 1)]), {}, SEEDS),
        (lambda body: Reply(CHAIN), {"temperature": 0.1}, SEEDS),
        (lambda body: Reply(CHAIN), {"top_k": 1}, SEEDS),
        (lambda body: Reply(CHAIN), {}, [3] * 10),
    ],
    ids=["short", "hidden reasoning", "confident", "varied", "cold", "top_k 1", "one seed"],
)
async def test_no_false_alarm(server, connect, respond, settings, seeds):
    server.respond = respond
    model = connect("vllm")
    for seed in seeds:
        await model.generate(ask(**{"temperature": 0.8, **settings}, seed=seed))
    assert len(server.bodies) == len(seeds)
