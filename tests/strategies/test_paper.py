"""The ten strategies of Sammani, Chamiti and Deligiannis (arXiv:2606.28864), call by call."""

import dataclasses

import pytest

import tts_graph
from tests.graph_runtime.helpers import picture, prompts
from tts_graph import ScriptedModel
from tts_graph.backends.base import Message, Request
from tts_graph.backends.images import load_image

IMAGE = load_image(picture())
QUESTION = "How many?\nA. six\nB. eight"
TAGS = "Answer with the option's letter from the given choices inside <answer>...</answer> tags."
DIRECT = "Answer only with the option's letter from the given choices directly."
AT_THE_END = "At the end, provide your final answer inside <answer>...</answer> tags."
COT = f"{QUESTION}\nThink step by step.\n{TAGS}"


def reply(number):
    return f"Reply {number}. <answer>B</answer>"


def greedy(*lines):
    return Request((Message("user", "\n".join(lines), (IMAGE,)),), max_tokens=1024)


def refinement(number):
    return greedy(
        f"Question: {QUESTION}",
        "You previously wrote this solution to answer the question "
        f"(which may contain mistakes):{reply(number)}",
        "Using the image and the provided solution, "
        "your task is to improve the solution you wrote.",
        "Identify errors, reuse any correct information, "
        "and write a better solution to the question.",
        AT_THE_END,
        "Refined Solution:",
    )


SAMPLED = dataclasses.replace(greedy(COT), temperature=0.8, top_p=0.95)
CALLS = {
    "baseline": [greedy(QUESTION, DIRECT)],
    "cot": [greedy(COT)],
    "structured_cot": [
        greedy(
            QUESTION,
            "1. Understand the question and break it down "
            "into independent concepts and components.",
            "2. Then outline relevant information for each.",
            "3. Apply logical reasoning to derive conclusions from the information "
            "and provide a step-by-step articulation of your reasoning process.",
            "4. Summarize the main points that are relevant to answering the question.",
            TAGS,
        )
    ],
    "plan_and_solve": [
        greedy(
            QUESTION,
            "First understand the question and devise a plan to solve the question.",
            "Then, carry out the plan and solve the question step by step.",
            TAGS,
        )
    ],
    "self_consistency": [SAMPLED] * 10,
    "self_aggregate": [
        *[SAMPLED] * 4,
        greedy(
            f"Question: {QUESTION}",
            "You will read multiple solutions (may be redundant or wrong):",
            *(f"Solution {number}:\n{reply(number)}\n" for number in (1, 2, 3, 4)),
            "Using the image, review the solutions and analyze their consistency and correctness. "
            "Then combine the useful and correct ideas, think and reason about them, and produce "
            "a final correct solution to the question with step-by-step reasoning.",
            AT_THE_END,
        ),
    ],
    "self_refine": [greedy(COT), refinement(1), refinement(2), refinement(3)],
    "describe_answer": [
        greedy(
            "Describe the image in full detail, "
            "including the objects present and how they interact."
        ),
        greedy(f"Image description: {reply(1)}", QUESTION, DIRECT),
    ],
    "ccot": [
        greedy(
            QUESTION,
            "Do not answer yet. Write a scene graph of the image in JSON, with the objects that "
            "bear on this question, their attributes, and the relations between them.",
        ),
        greedy(f"Scene graph: {reply(1)}", QUESTION, DIRECT),
    ],
    "prompt_repetition": [greedy(QUESTION, QUESTION, DIRECT)],
}


def run(strategy, model, **params):
    task = {"question": "How many?", "choices": ["six", "eight"], "images": [IMAGE]}
    return tts_graph.load(strategy, model, **params).invoke(task)


@pytest.mark.parametrize("strategy", CALLS)
def test_prompts_settings_and_number_of_calls(strategy):
    model = ScriptedModel(map(reply, range(1, 99)))
    result = run(strategy, model)
    assert [dataclasses.replace(request, seed=0) for request in model.requests] == CALLS[strategy]
    last = 1 if strategy == "self_consistency" else len(CALLS[strategy])
    assert (result["answer"], result["text"]) == ("B", reply(last))


@pytest.mark.parametrize("strategy", CALLS)
def test_each_chain_without_tags_gets_a_second_round(strategy):
    direct = strategy in ("baseline", "describe_answer", "ccot", "prompt_repetition")
    model = ScriptedModel("B")
    assert run(strategy, model)["answer"] == "B"
    assert prompts(model).count(DIRECT) == (0 if direct else len(CALLS[strategy]))


def test_self_consistency_takes_the_majority():
    model = ScriptedModel(f"<answer>{letter}</answer>" for letter in "ABBAB")
    result = run("self_consistency", model, n=5)
    assert (result["answer"], result["votes"], result["agreement"]) == ("B", {"B": 3, "A": 2}, 0.6)


def test_self_refine_with_no_rounds_is_cot():
    model = ScriptedModel(reply(1))
    assert run("self_refine", model, k=0)["text"] == reply(1)
    assert model.requests == CALLS["cot"]


def test_open_questions_use_the_papers_post_prompts():
    model = ScriptedModel("4")
    tts_graph.load("cot", model).invoke({"question": "How many?"})
    short = "Answer the question using a single word, number or short phrase"
    assert prompts(model) == [
        f"How many?\nThink step by step.\n{short} inside <answer>...</answer> tags",
        f"How many?\n{short}.",
    ]
