"""Messages to tokens, through the model's chat template."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Any

import jinja2

from tts_graph.backends.base import BackendError, ContextWindowError, Message, Request
from tts_graph.backends.local.checkpoint import Checkpoint

# No tokenizer's tokens average more, so a longer text is refused without being tokenised.
_MOST_CHARACTERS_A_TOKEN = 64

_SURROGATE = re.compile("[\ud800-\udfff]")

_Turn = tuple[str, str, int]  # role, text, number of images


class Chat:
    """Only the template yields special tokens. An image is one placeholder token at this stage."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self.window = checkpoint.context_window
        self.template = getattr(checkpoint.processor, "chat_template", None)
        self._tokens_of = lru_cache(maxsize=128)(self._tokenize)
        self._lead = self._lead_added_by_processor()

    def tokens(self, messages: Sequence[Message], prefill: str) -> tuple[int, ...]:
        if self._checkpoint.processor is None and any(message.images for message in messages):
            raise BackendError(f"{self._checkpoint.name} is a text-only model: it takes no images")
        characters = len(prefill) + sum(len(message.text) for message in messages)
        self.check_length(characters // _MOST_CHARACTERS_A_TOKEN)
        turns = tuple((message.role, message.text, len(message.images)) for message in messages)
        return self._lead + self._tokens_of(turns, prefill)

    def check_length(self, tokens: int) -> None:
        if tokens >= self.window:
            raise ContextWindowError(
                f"the prompt has at least {tokens:,} tokens, but the context window of "
                f"{self._checkpoint.name} is {self.window:,}; use less text or a smaller image size"
            )

    def split_options(
        self, request: Request, options: Sequence[str]
    ) -> tuple[int, list[tuple[int, ...]]]:
        """How many tokens to cut from the prompt's end, and the tokens that then spell each option.

        An option's first token may swallow the end of the prefill, such as a space.
        """
        if not options or not all(options):
            raise BackendError("scoring needs at least one option, and none may be empty")
        prompt = self.tokens(request.messages, request.prefill)
        wholes = [self.tokens(request.messages, request.prefill + option) for option in options]
        columns = zip(prompt, *(whole[:-1] for whole in wholes), strict=False)
        shared = len(list(takewhile(lambda column: len(set(column)) == 1, columns)))
        return len(prompt) - shared, [whole[shared:] for whole in wholes]

    def conversation(self, turns: Sequence[tuple[str, str, Sequence[Any]]]) -> list[dict[str, Any]]:
        """Turns of (role, text, pixels), in the layout that this model's template reads."""
        if self._checkpoint.processor is None:
            return [{"role": role, "content": text} for role, text, _ in turns]
        return [
            {
                "role": role,
                "content": [
                    *({"type": "image", "image": image} for image in images),
                    {"type": "text", "text": text},
                ],
            }
            for role, text, images in turns
        ]

    def _tokenize(self, turns: tuple[_Turn, ...], prefill: str) -> tuple[int, ...]:
        if prefill:
            turns = (*turns, ("assistant", prefill, 0))
        if any(_SURROGATE.search(text) for _, text, _ in turns):
            raise BackendError("the text holds half of a character (a lone UTF-16 surrogate)")
        try:
            tokens = self._checkpoint.tokenizer.apply_chat_template(
                self.conversation([(role, text, [None] * images) for role, text, images in turns]),
                chat_template=self.template,
                return_dict=False,
                tokenizer_kwargs={"verbose": False},  # its own warning about the length
                **template_options(prefill),
            )
        except (jinja2.TemplateError, ValueError, TypeError) as error:
            raise BackendError(
                f"the chat template of {self._checkpoint.name} refuses these messages: {error}"
            ) from None
        return tuple(tokens)

    def _lead_added_by_processor(self) -> tuple[int, ...]:
        """Some processors put a start token before the template's text."""
        if self._checkpoint.processor is None:
            return ()
        stock = self._checkpoint.processor.apply_chat_template(
            self.conversation([("user", "?", [])]), add_generation_prompt=True, tokenize=True
        )[0]
        own = self._tokenize((("user", "?", 0),), "")
        return tuple(int(token) for token in stock[: len(stock) - len(own)])


def template_options(prefill: str) -> dict[str, bool]:
    return {
        "tokenize": True,
        "sanitize_control_tokens": True,
        "add_generation_prompt": not prefill,
        "continue_final_message": bool(prefill),
    }
