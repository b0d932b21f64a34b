import pytest

from tests.graph_runtime.helpers import picture
from tts_graph import ScriptedModel
from tts_graph.dsl.loader import load_strategy
from tts_graph.graph_runtime.graph import compile_strategy
from tts_graph.graph_runtime.setup import Setup

TASK = {"question": "Which?", "images": [picture()]}


@pytest.mark.parametrize(("step", "images"), [(0, 0), (3, 0), (4, 1), (300, 1)])
def test_a_second_round_has_the_images_only_if_its_chain_kept_them(tmp_path, step, images):
    node = f"{{type: sample, prompt: P, drop_images_after: {step}}}"
    (tmp_path / "blind.yaml").write_text(f'nodes: {{a: {node}}}\noutput: "{{{{ a }}}}"')
    model = ScriptedModel(["A chain of four.", "7"])
    compile_strategy(load_strategy(tmp_path / "blind.yaml"), Setup(model)).invoke(TASK)
    assert [len(request.images) for request in model.requests] == [1, images]


def test_the_callers_step_reaches_every_sample_and_leaves_its_seed():
    seeds = {}
    for step in (None, 5):
        model = ScriptedModel("<answer>7</answer>")
        setup = Setup(model, drop_images_after=step)
        compile_strategy(load_strategy("self_aggregate"), setup).invoke(TASK)
        assert {request.drop_images_after for request in model.requests} == {step}
        seeds[step] = [request.seed for request in model.requests]
    assert seeds[None] == seeds[5]
