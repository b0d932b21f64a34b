"""A task: a question with its images, and the post-prompts that ask for its answer."""

import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

from tts_graph.backends.base import Message
from tts_graph.backends.images import Image, load_image
from tts_graph.errors import TtsGraphError
from tts_graph.graph_runtime.answers import Kind, without_labels

LETTERS = string.ascii_uppercase


class TaskError(TtsGraphError):
    """The question, images, choices or kind given to a strategy cannot be used."""


class PostPrompts(NamedTuple):
    answer_format: str
    answer_directly: str


# Both "open" prompts and the second "choice" prompt are those of Sammani, Chamiti and Deligiannis
# (arXiv:2606.28864). The rest are ours, in the same style.
POST_PROMPTS = {
    "choice": PostPrompts(
        "Answer with the option's letter from the given choices inside <answer>...</answer> tags.",
        "Answer only with the option's letter from the given choices directly.",
    ),
    "multi_choice": PostPrompts(
        "Answer with the letters of all correct options, separated by commas, "
        "inside <answer>...</answer> tags.",
        "Answer only with the letters of all correct options, separated by commas.",
    ),
    "yes_no": PostPrompts(
        "Answer the question with yes or no inside <answer>...</answer> tags.",
        "Answer the question only with yes or no.",
    ),
    "open": PostPrompts(
        "Answer the question using a single word, number or short phrase "
        "inside <answer>...</answer> tags",
        "Answer the question using a single word, number or short phrase.",
    ),
}
# A chat message may ask for a description or a poem, which the prompts above would cut to a word.
FREE_POST_PROMPTS = PostPrompts(
    "Reply in full. If the question has a short final answer, "
    "end with it inside <answer>...</answer> tags.",
    "Answer directly, without reasoning aloud.",
)
FREE_SECOND_ROUND = "State only your final answer, as briefly as you can."
_LETTERED_KINDS = ("choice", "multi_choice")


@dataclass(frozen=True, slots=True)
class Conversation:
    """The turns before a question."""

    turns: tuple[Message, ...] = ()
    carried: tuple[Image, ...] = ()  # the task's images, when they are those of an earlier turn


@dataclass(frozen=True, slots=True)
class Task:
    stem: str
    images: tuple[Image, ...]
    choices: tuple[str, ...]
    kind: Kind
    conversation: Conversation | None = None
    is_free: bool = False  # a chat message, whose caller did not say what kind of answer it has

    @property
    def question(self) -> str:
        """The stem and its lettered options, unless it holds them. An empty one is a gap."""
        lettered = zip(LETTERS, self.choices, strict=False)
        options = "\n".join(f"{letter}. {choice}" for letter, choice in lettered if choice)
        return self.stem if options in self.stem else f"{self.stem}\n{options}"

    @property
    def post_prompts(self) -> PostPrompts:
        return FREE_POST_PROMPTS if self.is_free else POST_PROMPTS[self.kind]

    @property
    def second_round_prompt(self) -> str:
        if self.is_free:
            return FREE_SECOND_ROUND
        if self.kind in _LETTERED_KINDS:
            return self.post_prompts.answer_directly
        # Told only to "answer the question", a small model makes up another one to answer.
        return f"{self.question}\n{self.post_prompts.answer_directly}"

    def turns(
        self, prompt: str, images: Sequence[Image] | None = None, system: str | None = None
    ) -> tuple[Message, ...]:
        """A node's prompt, after the conversation so far. `images` are the task's by default."""
        shown = self.images if images is None else tuple(images)
        earlier: tuple[Message, ...] = ()
        if conversation := self.conversation:
            earlier = conversation.turns
            if not shown:  # a node that is meant to see no image sees none
                earlier = tuple(replace(turn, images=()) for turn in earlier)
            shown = tuple(image for image in shown if image not in conversation.carried)
        if system:
            if earlier and earlier[0].role == "system":
                system, earlier = f"{earlier[0].text}\n\n{system}", earlier[1:]
            earlier = (Message("system", system), *earlier)
        return (*earlier, Message("user", prompt, shown))

    def names(self) -> dict[str, Any]:
        """What templates see of the task."""
        return {
            "question": self.question,
            "stem": self.stem,
            "choices": list(self.choices),
            "images": list(self.images),
            "kind": self.kind,
            **self.post_prompts._asdict(),
        }

    def overridden(self, parts: Mapping[str, Any]) -> "Task":
        """This task with some of its question, choices, kind and (loaded) images replaced."""
        task = self
        if "question" in parts:
            task = replace(task, stem=_read_question(parts["question"]))
        if parts.get("images") is not None:
            task = replace(task, images=tuple(parts["images"]))
        if "question" in parts and parts.get("kind") not in (None, *_LETTERED_KINDS):
            task = replace(task, choices=())  # they were the options of the other question
        if "choices" in parts:
            task = replace(task, choices=_read_choices(parts["choices"]))
            if bool(task.choices) != (task.kind in _LETTERED_KINDS):
                task = replace(task, kind=_read_kind(None, task.choices))
        if "kind" in parts:
            task = replace(task, kind=_read_kind(parts["kind"], task.choices))
        if task.is_free and (task.choices or parts.get("kind")):
            task = replace(task, is_free=False)
        return task


def read_task(
    question: object, images: object = None, choices: object = None, kind: object = None
) -> Task:
    """Check a caller's input and load its images."""
    options = _read_choices(choices)
    return Task(_read_question(question), read_images(images), options, _read_kind(kind, options))


def _read_question(question: object) -> str:
    if not isinstance(question, str) or not question.strip():
        raise TaskError(f"'question' must be text that is not empty, not {question!r:.60}")
    return question


def read_images(images: Any) -> tuple[Image, ...]:
    if images is None:
        return ()
    return tuple(map(load_image, images if isinstance(images, list | tuple) else [images]))


def _read_choices(choices: object) -> tuple[str, ...]:
    if choices is None:
        return ()
    if isinstance(choices, str | bytes) or not isinstance(choices, Sequence):
        raise TaskError(f"'choices' must be a list of texts, not {type(choices).__name__}")
    if len(choices) > len(LETTERS):
        raise TaskError(f"a question may have at most {len(LETTERS)} choices, not {len(choices)}")
    for letter, choice in zip(LETTERS, choices, strict=False):
        if not isinstance(choice, str | int | float):
            raise TaskError(f"choice {letter} must be text, not {choice!r:.60}")
    return tuple(without_labels([text if text.strip() else "" for text in map(str, choices)]))


def _read_kind(kind: object, choices: Sequence[str]) -> Kind:
    if kind is None:
        return "choice" if choices else "open"
    if not isinstance(kind, str) or kind not in POST_PROMPTS:
        raise TaskError(f"'kind' must be one of {', '.join(POST_PROMPTS)}, not {kind!r:.60}")
    return cast(Kind, kind)
