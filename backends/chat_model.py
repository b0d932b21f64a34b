"""Any LangChain chat model as a backend."""

import contextlib
import contextvars
import threading
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, cast

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from pydantic import SecretStr

from tts_graph.backends.base import Backend, BackendError, Completion, Request, Scores, TextListener
from tts_graph.backends.relay import relay
from tts_graph.backends.remote.dialects import SEED_RANGE, chat_message, refuse_unsupported
from tts_graph.backends.remote.endpoint import public_url, redact, url_secrets
from tts_graph.backends.remote.reply import ReplyReader
from tts_graph.backends.remote.sampling_watch import SamplingWatch
from tts_graph.backends.settings import require_positive, settings_digest

# Integrations name the same things differently.
_LENGTH_FIELDS = (
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "max_new_tokens",
    "num_predict",
)
_URL_FIELDS = ("base_url", "openai_api_base", "azure_endpoint", "anthropic_api_url", "api_base")
_FINISH_KEYS = ("finish_reason", "stop_reason", "done_reason", "stopReason")


class ChatModelBackend(Backend):
    """Calls `chat_model` with each request's sampling values in place of its own.

    Calls go through its blocking interface, in up to `max_concurrency` threads. A chat model's
    async client belongs to one event loop, which the application may be using it on.
    """

    def __init__(
        self, chat_model: BaseChatModel, *, image_size: int | None = None, max_concurrency: int = 16
    ) -> None:
        if not isinstance(chat_model, BaseChatModel):
            raise BackendError(
                f"expected a LangChain chat model, not {type(chat_model).__name__}; "
                "pass the model itself, without bind() or another wrapper"
            )
        require_positive(image_size=image_size, max_concurrency=max_concurrency)
        self._chat_model = chat_model
        self._fields = type(chat_model).model_fields.keys()
        self._image_size = image_size
        self._name = chat_model._get_ls_params().get("ls_model_name") or type(chat_model).__name__
        self._subject = f"the chat model {self._name}"
        self._threads = ThreadPoolExecutor(max_concurrency, "tts-graph-chat-model")
        self._watch = SamplingWatch(self._subject)

    @property
    def identity(self) -> Mapping[str, str]:
        replaced = self._settings(Request(()))
        own = self._chat_model._identifying_params
        identity = {
            "model": self._name,
            "chat_model": type(self._chat_model).__name__,
            "settings": settings_digest({name: own[name] for name in own if name not in replaced}),
        }
        if urls := self._urls():
            identity["base_url"] = public_url(urls[0])
        if self._image_size:
            identity["image_size"] = str(self._image_size)
        return identity

    async def generate(self, request: Request, on_text: TextListener | None = None) -> Completion:
        refuse_unsupported(self._subject, request, {"top_k": "top_k" in self._fields})
        caller_left = threading.Event()

        def start(send: TextListener | None) -> Future[Completion]:
            context = contextvars.copy_context()  # Carries LangChain's callbacks to the thread.
            return self._threads.submit(context.run, self._generate, request, send, caller_left)

        try:
            completion = await relay(start, on_text)
        finally:
            caller_left.set()
        self._watch.observe(request, completion)
        return completion

    async def score(self, request: Request, options: Sequence[str]) -> Scores:
        raise BackendError(
            f"{self._subject} cannot score options; use a RemoteModel or a local model"
        )

    def _generate(
        self, request: Request, on_text: TextListener | None, caller_left: threading.Event
    ) -> Completion:
        reader = ReplyReader(self._subject, request, on_text)
        try:
            # Always streamed, because a thread can be stopped only between two chunks.
            with contextlib.closing(self._stream(request)) as chunks:
                for chunk in chunks:
                    if caller_left.is_set():
                        break
                    _read(chunk, reader)
        except Exception as error:  # Each integration raises its own kinds.
            reason = redact(f"{type(error).__name__}: {error}", self._secrets())
            raise BackendError(f"{self._subject} failed: {reason}") from None
        return reader.finish()

    def _stream(self, request: Request) -> Generator[AIMessage, None, None]:
        settings = self._settings(request)
        # A field is the one way to set a value that every integration reads.
        fields = {name: value for name, value in settings.items() if name in self._fields}
        model = self._chat_model.model_copy(update=fields) if fields else self._chat_model
        keywords: dict[str, Any] = {}
        if "temperature" not in fields:
            keywords["temperature"] = request.temperature
        if "top_p" not in fields and request.temperature > 0 and request.top_p < 1:
            keywords["top_p"] = request.top_p
        if fields.keys().isdisjoint(_LENGTH_FIELDS):
            keywords["max_tokens"] = request.max_tokens
        chunks = model.stream(
            [chat_message(message, self._image_size) for message in request.messages],
            # Keeps a node's tokens out of the `messages` stream of the application's graph.
            {"tags": ["nostream"]},
            stop=list(request.stop) or None,
            **keywords,
        )
        return cast(Generator[AIMessage, None, None], chunks)

    def _settings(self, request: Request) -> dict[str, Any]:
        sampled = request.temperature > 0
        return {
            "temperature": request.temperature,
            # Greedy decoding needs neither, and some providers refuse them beside a temperature.
            "top_p": request.top_p if sampled else None,
            "top_k": request.top_k if sampled else None,
            "seed": request.seed % SEED_RANGE,
            "stream_usage": True,
            **dict.fromkeys(_LENGTH_FIELDS, request.max_tokens),
            **dict.fromkeys(("frequency_penalty", "presence_penalty")),
            **dict.fromkeys(("repeat_penalty", "repetition_penalty"), 1.0),
        }

    def _urls(self) -> list[str]:
        return [str(url) for name in _URL_FIELDS if (url := getattr(self._chat_model, name, None))]

    def _secrets(self) -> Iterator[str]:
        for name, value in self._chat_model:
            if isinstance(value, SecretStr):
                yield value.get_secret_value()
            elif isinstance(value, str) and name.endswith(("_key", "_token")):
                yield value
        for url in self._urls():
            yield from url_secrets(url)


def _read(chunk: AIMessage, reader: ReplyReader) -> None:
    reader.add_text(str(chunk.text))
    metadata = chunk.response_metadata
    if isinstance(logprobs := metadata.get("logprobs"), dict):
        reader.add_logprobs(logprobs)
    reasons = [metadata.get(key) for key in _FINISH_KEYS]
    reasons.append((metadata.get("incomplete_details") or {}).get("reason"))
    if reason := next(filter(None, reasons), None):
        reader.finish_reason = str(reason)
    if usage := chunk.usage_metadata:  # LangChain's chunks report increments.
        reader.prompt_tokens = (reader.prompt_tokens or 0) + usage["input_tokens"]
        reader.completion_tokens = (reader.completion_tokens or 0) + usage["output_tokens"]
