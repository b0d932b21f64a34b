import pytest

from tests.graph_runtime.helpers import ANSWER, echo, picture
from tts_graph import ScriptedModel, TtsGraphError


def ballot(answers, weights=None):
    return f"""
    nodes:
      replies: {{type: sample, for_each: {answers}, expect: direct, prompt: "{{{{ item }}}}"}}
      winner: {{type: vote, of: "{{{{ replies }}}}", weights: {weights or "null"}}}
    output: "{{{{ winner }}}}"
    """


def test_vote_counts_equal_answers_together_and_gives_the_first_reply(ask):
    result = ask(ballot(["3", "two", "", "2.0", "2"]), echo())
    assert result["text"] == "<answer>two</answer>"
    assert list(result["votes"].values()) == [3, 1]
    assert result["agreement"] == 0.75


def test_the_earliest_answer_wins_a_tie(ask):
    assert ask(ballot(["5", "4", "4", "5"]), echo())["answer"] == "5"


def test_weights(ask):
    result = ask(ballot(["5", "5", "4"], [1, 1, 6]), echo())
    assert (result["answer"], result["agreement"]) == ("4", 0.75)
    with pytest.raises(TtsGraphError, match=r"yaml:4:.*1 weights for 2 replies"):
        ask(ballot(["5", "4"], [1]), echo())


def test_a_vote_without_answers_is_none(ask):
    result = ask(ballot(["", ""]), echo())
    assert (result["answer"], result["text"], result["votes"]) == (None, "", None)


def test_lead_counts_as_vote_does(ask):
    text = ballot(["2", "two", "2.0", "3"]).replace("{{ winner }}", "{{ replies | lead }}")
    assert ask(text, echo())["answer"] == "2"


def test_choose_normalises_over_the_options(ask):
    model = ScriptedModel("", scores=lambda request, option: {"Yes": 0.1, "No": 0.3}[option])
    text = """
    nodes:
      pick: {type: choose, prompt: P, options: [Yes, No], prefill: "It is: "}
    output: "{{ pick.answer }} {{ pick.probabilities.No | round(3) }} {{ pick }}"
    """
    result = ask(text, model, {"images": [picture()]})
    assert result["text"] == "No 0.75 It is: No"
    assert len(model.requests[0].images) == result["usage"]["calls"] == 1


@pytest.mark.parametrize(
    ("box", "size", "colour"),
    [([0.5, 0, 1, 0.5], (20, 10), (0, 0, 255)), ([0.999, 0.999, 1, 1], (1, 1), (255, 0, 0))],
)
def test_crop_takes_fractions_of_the_full_image(ask, box, size, colour):
    image, model = picture(), ScriptedModel(ANSWER)
    image.paste("blue", (20, 0, 40, 10))
    text = f"""
    nodes:
      part: {{type: crop, image: "{{{{ images[0] }}}}", box: {box}}}
      look: {{type: sample, prompt: P, images: "{{{{ images + [part] }}}}"}}
    output: "{{{{ look }}}}"
    """
    ask(text, model, {"images": [image]})
    whole, part = (image.to_pil() for image in model.requests[0].images)
    assert whole.size == (40, 20)
    assert (part.size, part.getcolors()) == (size, [(size[0] * size[1], colour)])


def test_a_value_keeps_its_type_from_node_to_node(ask):
    text = """
    nodes:
      a: {type: value, of: {type: Reply, numbers: [1, 2.5], text: "1,000"}}
    output: "{{ a.type }} {{ a.numbers | sum }} {{ a.text }}"
    """
    assert ask(text, echo())["text"] == "Reply 3.5 1,000"
