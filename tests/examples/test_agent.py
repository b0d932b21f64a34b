import runpy
from pathlib import Path

import pytest

from tests.graph_runtime.helpers import picture, prompt_of
from tts_graph import ScriptedModel
from tts_graph.models import ModelLoader

AGENT = Path(__file__).parents[2] / "examples" / "agent.py"


@pytest.mark.parametrize(
    ("arguments", "strategy", "images"),
    [
        (["How many bars?", "--image", "chart.png"], "self_consistency", [0, 1, 1, 1, 1, 1]),
        (["What colour is it?", "--image", "chart.png"], "baseline", [0, 1]),
        (["How many days has May?"], "baseline", [0]),
    ],
)
def test_only_hard_visual_questions_go_to_the_vote(
    arguments, strategy, images, tmp_path, monkeypatch, capsys
):
    def scores(request, option):
        return 0.9 if ("How many" in prompt_of(request)) == (option == "Yes") else 0.1

    model = ScriptedModel("I see <answer>3</answer>.", scores=scores)
    monkeypatch.setattr(ModelLoader, "_load", lambda self, name: model)
    monkeypatch.setattr("sys.argv", ["agent.py", *arguments])
    monkeypatch.chdir(tmp_path)
    picture().save("chart.png")
    runpy.run_path(str(AGENT), run_name="__main__")
    assert capsys.readouterr().out == f"[{strategy}] I see 3.\n"
    assert [len(request.images) for request in model.requests] == images
