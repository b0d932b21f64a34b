"""The keys that nodes take. The same models check literals at load and rendered values at run."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
)

from tts_graph.dsl.data import ReplyLike, as_text, describe, is_image
from tts_graph.dsl.limits import MAX_FAN_OUT


def _to_text(value: object) -> object:
    is_printable = isinstance(value, ReplyLike | int | float) and not isinstance(value, bool)
    return as_text(value) if is_printable else value


def _to_list(value: object) -> object:
    return value if isinstance(value, list) or value is None else [value]


def _require_image(value: object) -> object:
    if not is_image(value):
        raise ValueError("should be an image of the task or of a `crop` node, never a file")
    return value


def _require_reply(value: object) -> object:
    if value is not None and not isinstance(value, ReplyLike):
        raise ValueError("should be a reply")
    return value


def _require_area(box: list[float]) -> list[float]:
    if box[0] >= box[2] or box[1] >= box[3]:
        raise ValueError("should have left < right and top < bottom")
    return box


def _to_condition(value: object) -> bool:
    if isinstance(value, str):
        raise ValueError("should be true or false, as in exactly one \"{{ a.answer == 'B' }}\"")
    return bool(value)


Text = Annotated[str, BeforeValidator(_to_text, json_schema_input_type=str | float)]
_NO_LITERAL = WithJsonSchema({"not": {}})  # only a template can give one
Image = Annotated[Any, AfterValidator(_require_image), _NO_LITERAL]
Images = Annotated[list[Image], BeforeValidator(_to_list)]
Replies = list[Annotated[Any, AfterValidator(_require_reply), WithJsonSchema({"type": "null"})]]
Condition = Annotated[bool, BeforeValidator(_to_condition)]
Role = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_-]*$")]
Stops = Annotated[
    list[Annotated[Text, Field(min_length=1)]],
    BeforeValidator(_to_list, json_schema_input_type=list[str | float] | str | float),
]
Box = Annotated[
    list[Annotated[float, Field(ge=0, le=1)]],
    Field(min_length=4, max_length=4),
    AfterValidator(_require_area),
]

_IMAGES = "The images to show; the task's by default."
_PREFILL = "The start of the model's turn."
_MODEL = "A role, such as judge, that the caller binds to a model."


class Keys(BaseModel):
    """The base of every set of keys. `model_fields_set` names those that the file gave."""

    model_config = ConfigDict(
        strict=True, extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True
    )


class Controls(Keys):
    """The keys of any node."""

    when: Condition = Field(True, description="If false, the node is skipped and is none.")
    for_each: list[Any] = Field([], max_length=MAX_FAN_OUT, description="Run once per `item`.")
    repeat: int = Field(1, ge=0, le=MAX_FAN_OUT, description="Run up to this many rounds.")
    start: Any = Field(None, description="The first round's `previous`.")
    until: Condition = Field(False, description="Stop after a round for which this is true.")
    keep: Literal["last", "all"] = Field("last", description="With all, the value is `history`.")


class TaskOverrides(Keys):
    """What a node may change in the task that a nested strategy sees."""

    question: Text = Field("", description="Another question.")
    choices: list[Text] | None = Field(None, description="Other options, or none.")
    kind: Literal["choice", "multi_choice", "yes_no", "open"] | None = Field(
        None, description="Another kind of answer."
    )
    images: Images | None = Field(None, description=_IMAGES)


class SampleDefaults(Keys):
    """The keys of `sample` that a node may set for all samples of a nested strategy."""

    system: Text | None = Field(None, description="The system turn.")
    prefill: Text | None = Field(None, description=_PREFILL)
    temperature: float = Field(0.0, ge=0, description="0 is greedy.")
    top_p: float = Field(1.0, gt=0, le=1, description="Sample from this share of probability.")
    top_k: int | None = Field(None, ge=1, description="Sample from this many tokens.")
    max_tokens: int = Field(1024, ge=1, description="The most tokens to write.")
    model: Role | None = Field(None, description=_MODEL)


class SampleKeys(SampleDefaults):
    """Ask the model. The value is a reply, or a list of them when `n` is given."""

    prompt: Text = Field(description="The user's turn, which follows the images.")
    images: Images | None = Field(None, description=_IMAGES)
    n: int | None = Field(None, ge=0, le=MAX_FAN_OUT, description="How many replies to draw.")
    min_tokens: int = Field(0, ge=0, description="The fewest tokens to write.")
    stop: Stops = Field([], description="Strings that end the reply.")
    expect: Literal["tags", "direct", "text"] = Field(
        "tags", description="An answer in <answer> tags, a short answer, or no answer."
    )
    drop_images_after: int | None = Field(
        None, ge=0, description="Hide the images from the model after this many tokens."
    )


class ChooseKeys(Keys):
    """Score fixed options. The value is a reply whose answer is the likeliest."""

    prompt: Text = Field(description="The user's turn, which follows the images.")
    options: list[Annotated[Text, Field(min_length=1)]] = Field(
        min_length=1, max_length=MAX_FAN_OUT, description="The strings to score."
    )
    images: Images | None = Field(None, description=_IMAGES)
    prefill: Text | None = Field(None, description=_PREFILL)
    model: Role | None = Field(None, description=_MODEL)


class VoteKeys(Keys):
    """Count answers. The value is the first reply of the winning answer, or none."""

    of: Replies = Field(description="The replies. One that is none, or has no answer, abstains.")
    weights: list[Annotated[float, Field(ge=0)]] | None = Field(
        None, description="One weight for each reply."
    )


class CropKeys(Keys):
    """Cut out part of an image."""

    image: Image = Field(description="The image to cut.")
    box: Box = Field(description="Left, top, right and bottom, as fractions of the full size.")


class ValueKeys(Keys):
    """Name an expression."""

    of: Any = Field(description="The node's value.")


PRIMITIVES: dict[str, type[Keys]] = {
    "sample": SampleKeys,
    "choose": ChooseKeys,
    "vote": VoteKeys,
    "crop": CropKeys,
    "value": ValueKeys,
}


def check_key(model: type[Keys], key: str, value: object) -> Any:
    """The checked value of one key. Raises ValueError, in words for a file's author."""
    try:
        return _adapter(model, key).validate_python(value)
    except ValidationError as error:
        raise ValueError(explain(key, error.errors()[0])) from None


def explain(key: object, problem: Mapping[str, Any]) -> str:
    """One of pydantic's errors, in words for a file's author."""
    wanted = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "string_pattern_mismatch" and key == "model":
        wanted = "should be a role, such as judge, for the caller to bind to a model"
    if problem["input"] == "" and problem["type"].endswith("too_short"):
        wanted = "should not be empty"
    wanted = wanted[max(wanted.find("should"), 0) :].replace("a valid integer", "a whole number")
    wanted = wanted.replace("a valid string", "text").replace("a valid ", "a ")
    is_item = any(isinstance(step, int) for step in problem["loc"])
    subject = f"each item of '{key}'" if is_item else f"'{key}'"
    return f"{subject} {wanted.replace(' after validation', '')}; got {describe(problem['input'])}"


@cache
def _adapter(model: type[Keys], key: str) -> TypeAdapter[Any]:
    field = model.model_fields[key]
    config = ConfigDict(strict=True, allow_inf_nan=False, arbitrary_types_allowed=True)
    return TypeAdapter(field.rebuild_annotation(), config=config)
