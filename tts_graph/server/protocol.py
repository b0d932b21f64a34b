"""The body of a chat completion request. What cannot be honoured is refused, never dropped."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, NoReturn

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from tts_graph.server import limits
from tts_graph.server.errors import ApiError

_IdleValues = Mapping[str, tuple[object, ...]]


class _Object(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

    # Fields of features that we lack, with the values that ask for nothing.
    idle_values: ClassVar[_IdleValues] = {}
    # Fields that only label a request, or tune what is absent.
    without_effect: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _keep_own_fields(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        own = {}
        for name, value in given.items():
            if value is None or name in cls.without_effect:
                continue
            if name in cls.model_fields:
                own[name] = value
            elif value not in cls.idle_values.get(name, ()):
                cls._refuse(name)
        return own

    @classmethod
    def _refuse(cls, name: str) -> NoReturn:
        idle = " or ".join(map(json.dumps, cls.idle_values.get(name, ())))
        remedy = f"leave it out, or send {idle}" if idle else "leave it out"
        message = "this server does not support it; {remedy}"
        raise PydanticCustomError("unsupported", message, {"field": name, "remedy": remedy})


class ImageUrl(_Object):
    without_effect = ("detail",)  # a hint; the server's --image-size decides

    url: str


class Part(_Object):
    type: Literal["text", "image_url"]
    text: str = ""
    image_url: ImageUrl | None = None

    @model_validator(mode="after")
    def _has_its_content(self) -> "Part":
        if self.model_fields_set != {"type", self.type}:
            message = "a part of type '{type}' holds '{type}' and nothing else"
            raise PydanticCustomError("part", message, {"type": self.type})
        return self


class Message(_Object):
    idle_values: ClassVar[_IdleValues] = {"tool_calls": ([],), "annotations": ([],)}
    without_effect = ("name",)

    role: Literal["system", "developer", "user", "assistant"]
    content: Annotated[list[Part], Field(max_length=limits.MAX_PARTS, fail_fast=True)]

    @field_validator("content", mode="before")
    @classmethod
    def _as_parts(cls, content: Any) -> Any:
        return [{"type": "text", "text": content}] if isinstance(content, str) else content


class StreamOptions(_Object):
    idle_values: ClassVar[_IdleValues] = {"include_obfuscation": (False,)}

    include_usage: bool = False


class ChatRequest(_Object):
    idle_values: ClassVar[_IdleValues] = {
        "n": (1,),
        "logprobs": (False,),
        "top_logprobs": (0,),
        "tools": ([],),
        "tool_choice": ("none", "auto"),
        "functions": ([],),
        "function_call": ("none", "auto"),
        "response_format": ({"type": "text"},),
        "modalities": (["text"],),
        "frequency_penalty": (0,),
        "presence_penalty": (0,),
        "logit_bias": ({},),
        "store": (False,),
        "service_tier": ("auto", "default"),
    }
    without_effect = (
        "user",
        "metadata",
        "safety_identifier",
        "prompt_cache_key",
        "parallel_tool_calls",
    )

    model: str
    messages: Annotated[
        list[Message], Field(min_length=1, max_length=limits.MAX_MESSAGES, fail_fast=True)
    ]
    params: dict[str, Any] = {}
    choices: Annotated[list[str], Field(fail_fast=True)] | None = None
    kind: str | None = None
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    max_completion_tokens: Annotated[int, Field(ge=1)] | None = None
    seed: Annotated[int, Field(ge=-(2**63), lt=2**64)] | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    stop: Annotated[
        list[Annotated[str, Field(min_length=1, max_length=limits.MAX_STOP_CHARACTERS)]],
        Field(max_length=limits.MAX_STOPS, fail_fast=True),
    ] = []

    @field_validator("stop", mode="before")
    @classmethod
    def _as_list(cls, stop: Any) -> Any:
        return [stop] if isinstance(stop, str) else stop


def read_request(body: bytearray) -> ChatRequest:
    # Parsed, a body of tiny values takes some hundred times its size.
    if sum(map(body.count, (b",", b"[", b"{"))) > limits.MAX_JSON_VALUES:
        message = f"the body has more than {limits.MAX_JSON_VALUES:,} commas and brackets"
        raise ApiError(413, "body_too_large", message)
    try:
        return ChatRequest.model_validate_json(body)
    except ValidationError as error:
        raise _explained(error.errors(include_input=False)[0]) from None


def _explained(problem: ErrorDetails) -> ApiError:
    place, message, code = problem["loc"], problem["msg"], "invalid_value"
    if problem["type"] == "unsupported":
        field, code = problem["ctx"]["field"], "unsupported_parameter"
        if not place and field not in ChatRequest.idle_values:
            message += ". A strategy's own params go inside 'params'"
        place = (*place, field)
    param = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in place)[1:]
    return ApiError(400, code, f"{param or 'the body'}: {message}", param=param or None)
