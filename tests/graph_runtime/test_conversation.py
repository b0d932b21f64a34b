import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.sqlite import SqliteSaver

import tts_graph
from tests.graph_runtime.helpers import ANSWER, about, colours, image_block, picture, prompts
from tts_graph import ScriptedModel, TtsGraphError
from tts_graph.graph_runtime.chat_reply import StopCutter, TagRemover

URL = image_block()["image_url"]["url"]
BASE64 = URL.partition(",")[2]
THREAD = {"configurable": {"thread_id": "1"}}


def chat(messages, strategy="cot", reply=ANSWER, **task):
    model = ScriptedModel(reply)
    return tts_graph.load(strategy, model).invoke({"messages": messages, **task}), model


def turns(request):
    return [
        (turn.role, turn.text.split("\n")[0], colours(turn.images)) for turn in request.messages
    ]


def test_earlier_turns_reach_every_call_as_turns():
    messages = [("system", "S"), about("One?"), ("assistant", "1"), about("Two?", "blue")]
    result, model = chat(messages, "self_consistency")
    expected = [
        ("system", "S", []),
        ("user", "One?", ["red"]),
        ("assistant", "1", []),
        ("user", "Two?", ["blue"]),
    ]
    assert [turns(request) for request in model.requests] == [expected] * 10
    (reply,) = result["messages"]
    assert (reply.type, reply.text, result["answer"]) == ("ai", "Because. 7", "7")
    assert reply.usage_metadata["output_tokens"] == result["usage"]["completion_tokens"] == 20


def test_a_follow_up_is_about_the_latest_image_which_stays_in_its_turn(write):
    path = write("""
        nodes:
          a: {type: sample, prompt: plain, system: Mine}
          part: {type: crop, image: "{{ images[0] }}", box: [0, 0, 0.5, 0.5]}
          b: {type: sample, prompt: zoom, images: "{{ images + [part] }}"}
          c: {type: sample, prompt: blind, images: []}
        output: "{{ [a, b, c] }}"
    """)
    _, model = chat([("system", "S"), about("One?"), ("ai", "1"), ("user", "Why?")], path)
    requests = dict(zip(prompts(model), model.requests, strict=True))
    assert [colours(turn.images) for turn in requests["plain"].messages] == [[], ["red"], [], []]
    assert requests["plain"].messages[0].text == "S\n\nMine"
    assert colours(requests["zoom"].images) == ["red", "other"]
    assert requests["blind"].images == ()


def test_turns_alternate_and_tool_results_are_text():
    call = AIMessage("Let me see.", tool_calls=[{"name": "ocr", "args": {}, "id": "1"}])
    result = ToolMessage("STOP", tool_call_id="1", name="ocr")
    _, model = chat([("user", "A"), ("developer", "S"), ("user", "B"), call, result])
    system, user = model.requests[0].messages
    assert system.text == "S"
    assert user.text.startswith("A\n\nB\n\nResult of ocr: STOP\n")


@pytest.mark.parametrize(
    "block",
    [
        {"type": "image", "base64": BASE64, "mime_type": "image/png"},
        {"type": "image", "url": URL},
        {"type": "image", "source_type": "base64", "data": BASE64, "mime_type": "image/png"},
        {"type": "image", "source": {"type": "base64", "data": BASE64}},
        {"type": "image_url", "image_url": {"url": URL, "detail": "low"}},
        {"type": "image_url", "image_url": URL},
        {"type": "input_image", "image_url": URL},
    ],
)
def test_each_form_of_image_block(block):
    _, model = chat([HumanMessage([block])])
    assert turns(model.requests[0]) == [("user", "Describe what you see.", ["red"])]


def test_a_message_cannot_name_a_file(tmp_path):
    path = tmp_path / "secret.png"
    picture().save(path)
    for url in (str(path), path.as_uri()):
        with pytest.raises(TtsGraphError, match=r"messages\[0\].*cannot name a file"):
            chat([HumanMessage([{"type": "image", "url": url}])])
    assert chat([("user", str(path))])[1].requests[0].images == ()
    assert colours(chat("Q?", images=[path])[1].requests[0].images) == ["red"]


@pytest.mark.parametrize(
    ("messages", "error"),
    [
        ([], "must end with a message from the user"),
        ([("user", "Q?"), ("assistant", "A")], "must end with a message from the user"),
        ([("user", " ")], "is empty"),
        ([5], "list of chat messages"),
        ([{"content": "Q?"}], "list of chat messages"),
        ([{"role": "king", "content": "Q?"}], "list of chat messages"),
        ([HumanMessage([{"type": "audio", "base64": "AA=="}])], "type 'audio'"),
        ([HumanMessage([{"type": "image", "file_id": "f"}])], "base64 or a data URL"),
        ([HumanMessage([{"type": "image", "url": "https://a.invalid/b"}])], "or a web address"),
        ([HumanMessage([{"type": "image", "base64": "AAAA"}])], "is not an image"),
        ([AIMessage([image_block()]), ("user", "Q?")], "only a message from the user"),
    ],
)
def test_what_cannot_be_read_is_refused(messages, error):
    with pytest.raises(TtsGraphError, match=error):
        chat(messages)


def test_a_question_and_messages_together_are_refused():
    with pytest.raises(TtsGraphError, match="not both"):
        chat("Q?", question="Q?")


@pytest.mark.parametrize("strategy", ["baseline", "cot", "self_refine", "self_consistency"])
def test_a_description_is_not_squeezed(strategy):
    description = "A red field fills the frame.\n\nNothing else is there."
    result, model = chat([about("Describe this.")], strategy, description)
    assert result["messages"][0].text == description
    assert not any("single word" in prompt for prompt in prompts(model))


def test_a_second_round_is_made_only_where_its_answer_is_used():
    assert chat("Q?", reply="Well.")[0]["usage"]["calls"] == 1
    result, model = chat("Q?", reply=["Let me think.", "B"], choices=["x", "y"])
    assert result["messages"][0].text == "Let me think.\n\nB"
    assert "option's letter" in prompts(model)[0]


def test_a_conversation_resumes_and_leaves_nothing_for_the_next_question(tmp_path):
    model = ScriptedModel(ANSWER)
    with SqliteSaver.from_conn_string(str(tmp_path / "saved.db")) as saver:
        graph = tts_graph.load("self_refine", model, k=1, checkpointer=saver)
        messages = [about("One?"), ("ai", "1"), ("user", "Why?")]
        graph.invoke({"messages": messages}, THREAD, interrupt_before=["revised"])
        assert [m.text for m in graph.invoke(None, THREAD)["messages"]] == ["Because. 7"]
        assert [turns(request)[0] for request in model.requests] == [("user", "One?", ["red"])] * 2
        assert "messages" not in graph.invoke({"question": "Q?"}, THREAD)
    assert (len(model.requests[-1].messages), model.requests[-1].images) == (1, ())


def through(stage, pieces):
    return "".join(map(stage.add, pieces)) + stage.finish()


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\n<answer> B </answer>\n", "B"),
        ("So.<ANSWER>B</Answer>", "So. B"),
        ("It is **<answer>B</answer>**.", "It is **B**."),
        ("1 < 2 and <b>3</b> <", "1 < 2 and <b>3</b> <"),
        ("So <answer>B</ans", "So B"),
        ("It`s a dog.\n\n<answer>B</answer>", "It`s a dog.\n\nB"),
        ("```\n<answer>\n```\n<answer>B</answer>", "```\n<answer>\n```\nB"),
    ],
)
def test_tags_are_removed(text, shown):
    assert through(TagRemover(), [text]) == shown


@given(st.lists(st.sampled_from(["<answer>", "</answer>", "<ans", "wer>", *"<>/ \n`ab.İ"])))
def test_how_a_text_is_cut_into_pieces_changes_nothing(pieces):
    text = "".join(pieces)
    for stage in (TagRemover, lambda: StopCutter(["aab", "a.b.", ".b", "\n\n"])):
        assert through(stage(), pieces) == through(stage(), text) == through(stage(), [text])
