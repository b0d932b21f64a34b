import numpy as np
import PIL.Image
import pytest
import torch

from tests.backends.local.driving import ask, noise, run_rows
from tests.evals.analyses.helpers import long_chain, read_csv, summaries
from tts_graph import ScriptedModel, TtsGraphError, evaluate
from tts_graph.backends.images import load_image
from tts_graph.backends.local.probe import FIGURES, ProbedRow
from tts_graph.evals.analyses.attention.layout import heat_map
from tts_graph.evals.analyses.attention.measure import Attention


def test_a_step_is_the_mean_of_the_chains_that_reach_it(load, data, out, tmp_path):
    model, strategy = load(), tmp_path / "two.yaml"
    strategy.write_text(
        "nodes:\n"
        "  a: {type: sample, prompt: Long, min_tokens: 6, max_tokens: 6}\n"
        "  b: {type: sample, prompt: Short, min_tokens: 2, max_tokens: 2}\n"
        "  c: {type: sample, prompt: Blind, images: []}\n"
        'output: "{{ [a, b, c] }}"'
    )
    evaluate(strategy, data, out=out, model=model, max_tokens=8, analysis=Attention())

    image = load_image(tmp_path / "red.png")
    requests = [ask(p, image, min_tokens=n, max_tokens=n) for p, n in (("Long", 6), ("Short", 2))]
    long, short = (np.mean(r.steps, 1) for r in run_rows(model, [*map(ProbedRow, requests)]))
    lines = summaries(out, "attention")[0]["attention"]
    assert [line["chains"] for line in lines] == [8, 8, 4, 4, 4, 4]
    found = [[line[name] for name in FIGURES] for line in lines]
    np.testing.assert_allclose(found, [*(long[:2] + short) / 2, *long[2:]], atol=1e-5)


def test_the_command_resumes_exports_and_adds_to_the_report(command, tiny, data, out, tmp_path):
    words = (long_chain(tmp_path), "--data", data, "--out", out, "--model", tiny("smolvlm"))
    words += ("--max-tokens", 12, "--dtype", "float32")
    command("eval", *words, "--limit", 2)
    first = command("analyze", "attention", *words, "--heat-step", 3, "--json")
    again = command("analyze", "attention", *words, "--heat-step", 3, "--json")

    # Four chains are probed, but only the two new rows need their second rounds.
    assert (first["generated_calls"], again["generated_calls"]) == (6, 0)
    assert first["results"] == again["results"]
    assert len(read_csv(out / "analyses" / "attention_by_layer.csv")) == 12 * 3
    assert len(list(out.glob("analyses/heat_maps/*.jpg"))) == 4
    command("report", out)
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "4 chains from 4 of 4 rows" in page
    assert page.count("At step 3, the image has") == 3


def test_a_model_outside_the_engine_is_refused_before_any_call(data, out):
    model = ScriptedModel("A")
    with pytest.raises(TtsGraphError, match="attention works inside the local engine"):
        evaluate("cot", data, out=out, model=model, analysis=Attention())
    assert not model.requests


@pytest.mark.parametrize("family", ["idefics3", "internvl", "qwen2_5_vl", "qwen3_vl", "smolvlm"])
@pytest.mark.parametrize("size", [(224, 112), (112, 224), (112, 112)])
def test_a_heat_map_puts_each_token_over_its_part_of_the_image(load, family, size):
    """The token whose features a small mark changes most must lie over that mark."""
    engine = load(family).engine
    plain = noise(1, *size).to_pil()
    marked, (x, y) = plain.copy(), (int(size[0] * 0.92), int(size[1] * 0.36))
    marked.paste(PIL.Image.new("RGB", (8, 8), "white"), (x - 4, y - 4))
    images, vision = [load_image(plain), load_image(marked)], engine.prompter.vision
    features = []
    with torch.inference_mode():
        for image in images:
            picture = vision.picture([image])
            output = vision.features(picture, [image]).pooler_output
            features.append(torch.cat([part.flatten(0, -2) for part in output]))
    change = (features[0] - features[1]).norm(dim=1).numpy()

    cells = heat_map(change, engine.checkpoint, picture, images[1])
    rows, columns = cells.shape
    assert cells.sum() == pytest.approx(change.sum(), rel=1e-5)
    assert divmod(cells.argmax(), columns) == (y * rows // size[1], x * columns // size[0])


def test_a_family_of_unknown_layout_has_curves_and_no_heat_map(command, tiny, data, out):
    words = ("cot", "--data", data, "--out", out, "--model", tiny("molmo2"), "--max-tokens", 3)
    assert "image max" in command("analyze", "attention", *words, "--dtype", "float32")
    assert list(out.glob("analyses/attention_mass/*.svg"))
    assert not list(out.glob("analyses/heat_maps/*"))
