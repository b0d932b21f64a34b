"""What templates work on: plain data, replies, and images, which they can only pass along."""

from collections import Counter
from collections.abc import Sequence

from tts_graph.dsl.limits import spend, spend_on


class ReplyLike:
    """The base of the runtime's reply class.

    Templates print one with `str`, and read the attributes in `names.REPLY_FIELDS` and no others.
    A field that a reply cannot give raises TtsGraphError, which is reported at the template.
    """

    __slots__ = ()

    @staticmethod
    def count_answers(replies: Sequence["ReplyLike"]) -> list[int]:
        """The size of each group of equal answers, for `lead` and `lead_probability`.

        The runtime overrides this, so that these filters count exactly as `vote` does.
        """
        answers = (getattr(reply, "answer", None) for reply in replies)
        return list(Counter(answer for answer in answers if answer is not None).values())


def is_image(value: object) -> bool:
    plain = (str, bytes, int, float, list, tuple, dict, ReplyLike)
    return value is not None and not isinstance(value, plain)


def describe(value: object) -> str:
    """A short phrase for a value, for use in a message."""
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return f"the text {value[:40]!r}"
    if isinstance(value, int | float):
        return f"{value!r:.40}"
    if isinstance(value, ReplyLike):
        return "a reply"
    if isinstance(value, list | tuple):
        return "a list"
    if isinstance(value, dict):
        return "a mapping"
    name = type(value).__name__
    return "an image" if "Image" in name else f"a value of type {name}"


def as_text(value: object) -> str:
    """A value as a template prints it."""
    if isinstance(value, str):
        return value
    if value is None:
        raise ValueError("cannot print none; test for it first, or write (x or '')")
    if is_image(value):
        raise ValueError("cannot print an image; give it to a node's `images`")
    if isinstance(value, list | tuple | dict):
        spend_on(value)
        return str(as_plain(value))
    text = str(value)
    spend(len(text))
    return text


def as_plain(value: object) -> object:
    """The value with each reply in it replaced by its text."""
    if isinstance(value, list | tuple):
        return [as_plain(item) for item in value]
    if isinstance(value, dict):
        return {as_plain(key): as_plain(item) for key, item in value.items()}
    return value if isinstance(value, int | float) else as_text(value)
