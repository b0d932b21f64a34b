"""A model on an OpenAI-style server."""

import asyncio
import dataclasses
import importlib.util
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from tts_graph.backends.base import (
    CONFIDENCE_TOP_TOKENS,
    Backend,
    BackendError,
    Completion,
    Message,
    Request,
    Scores,
    TextListener,
)
from tts_graph.backends.relay import BackgroundLoop, relay
from tts_graph.backends.remote import dialects, scoring
from tts_graph.backends.remote.dialects import DIALECTS, Dialect, Json
from tts_graph.backends.remote.endpoint import OPENAI_URL, find_endpoint
from tts_graph.backends.remote.once import Once
from tts_graph.backends.remote.reply import ReplyReader
from tts_graph.backends.remote.sampling_watch import SamplingWatch
from tts_graph.backends.settings import require_positive, settings_digest

T = TypeVar("T")

_PREFILL_TEST = Request((Message("user", "Say hello."),), prefill="Well", max_tokens=1)

DEFAULT_REQUESTS = 32

# One loop owns every connection, since connections cannot change loops.
_LOOP = BackgroundLoop("tts-graph-remote")


class RemoteModel(Backend):
    """The model `name` on the server at `base_url`. Nothing is sent before the first call.

    `server` is one of vllm, sglang, llama.cpp, ollama, openai, transformers and generic; by default
    it is told from the server's list of models. `api_key_env` names the variable that holds the
    key. `timeout` is the longest silence, in seconds, of one attempt. `extra_body` adds fields to
    every request, and replaces none.
    """

    def __init__(
        self,
        name: str,
        base_url: str | None = None,
        *,
        image_size: int | None = None,
        server: str | None = None,
        api_key_env: str | None = None,
        max_concurrency: int = DEFAULT_REQUESTS,
        timeout: float = 600.0,
        max_retries: int = 4,
        logprobs: bool = True,
        extra_body: Mapping[str, Any] | None = None,
    ) -> None:
        if importlib.util.find_spec("openai") is None:
            raise BackendError("a remote model needs an extra: pip install 'tts-graph[remote]'")
        from tts_graph.backends.remote.connection import Connection

        require_positive(image_size=image_size, max_concurrency=max_concurrency, timeout=timeout)
        if max_retries < 0:
            raise BackendError(f"max_retries must be 0 or more, not {max_retries}")
        if server is not None and server not in DIALECTS:
            raise BackendError(f"server must be one of {', '.join(DIALECTS)}, not {server!r}")
        endpoint = find_endpoint(base_url, api_key_env)
        self._name = name
        self._url = endpoint.url
        self._subject = f"{name} at {endpoint.url}"
        self._image_size = image_size
        self._server = server or ("openai" if endpoint.url == OPENAI_URL else None)
        self._logprobs = logprobs
        self._extra_body = dict(extra_body or {})
        self._connection = Connection(endpoint, self._subject, timeout, max_retries)
        self._slots = asyncio.Semaphore(max_concurrency)
        self._dialect: Once[Dialect] = Once()
        self._prefill_test: Once[tuple[bool, bool]] = Once()
        self._watch = SamplingWatch(self._subject)

    def __repr__(self) -> str:
        return f"RemoteModel({self._name!r}, base_url={self._url!r})"

    @property
    def identity(self) -> Mapping[str, str]:
        identity = {"model": self._name, "base_url": self._url}
        if self._image_size:
            identity["image_size"] = str(self._image_size)
        if self._extra_body:
            identity["extra_body"] = settings_digest(self._extra_body)
        if not self._logprobs:
            identity["logprobs"] = "off"
        return identity

    async def generate(self, request: Request, on_text: TextListener | None = None) -> Completion:
        completion = await relay(lambda send: _LOOP.submit(self._generate(request, send)), on_text)
        self._watch.observe(request, completion)
        return completion

    async def score(self, request: Request, options: Sequence[str]) -> Scores:
        # Only the prompt counts. At temperature 1, every server reports unscaled probabilities.
        prompt = Request(
            request.messages,
            request.prefill,
            temperature=1.0,
            max_tokens=1,
            drop_images_after=request.drop_images_after,
        )
        return await asyncio.wrap_future(_LOOP.submit(self._score(prompt, options)))

    def close(self) -> None:
        """Close the connections that are kept open between calls. The model is unusable after."""
        _LOOP.submit(self._connection.close()).result()

    async def _generate(self, request: Request, on_text: TextListener | None) -> Completion:
        dialect, echo = await self._check(request)
        fields = dialects.logprob_fields(request, dialect) if self._logprobs else {}
        if on_text:
            fields |= {"stream": True, "stream_options": {"include_usage": True}}
        reader = ReplyReader(self._subject, request, on_text, echo=echo)
        await self._send(request, fields, reader.add_chunk)
        if on_text and reader.finish_reason is None:
            raise BackendError(f"{self._subject} ended its stream before the reply was finished")
        return reader.finish()

    async def _score(self, prompt: Request, options: Sequence[str]) -> Scores:
        dialect, _ = await self._check(prompt)
        if dialect.prompt_logprobs:
            return await self._score_as_prompts(prompt, options)
        first_tokens, prompt_tokens = await self._ask(
            prompt,
            dialects.logprob_fields(prompt, dialect),
            lambda reply: (scoring.read_first_tokens(reply), _prompt_tokens(reply)),
        )
        if not first_tokens:
            raise BackendError(
                f"{self._subject} gives no log-probabilities, so it cannot score options; "
                "use vLLM or a local model"
            )
        found = scoring.first_token_logprobs(first_tokens, options, opens_turn=not prompt.prefill)
        if found is None:
            raise BackendError(
                f"{self._subject} cannot score the options {list(options)}: each must be one of "
                f"its {CONFIDENCE_TOP_TOKENS} likeliest next tokens; use vLLM or a local model"
            )
        return Scores(found, prompt_tokens, 1)

    async def _score_as_prompts(self, prompt: Request, options: Sequence[str]) -> Scores:
        calls = [
            asyncio.create_task(
                self._ask(
                    dataclasses.replace(prompt, prefill=prompt.prefill + option),
                    {"prompt_logprobs": 0},
                    scoring.read_prompt_tokens,
                )
            )
            for option in ("", *options)
        ]
        try:
            bare, *continued = await asyncio.gather(*calls)
        finally:
            for call in calls:
                call.cancel()
        prompt_tokens = sum(len(tokens) + 1 for tokens in (bare, *continued))
        return Scores(scoring.continuation_logprobs(bare, continued), prompt_tokens, len(calls))

    async def _check(self, request: Request) -> tuple[Dialect, bool]:
        """Refuse what the server cannot do. Also say whether its reply will repeat the prefill."""
        dialect = await self._dialect.get(self._find_dialect)
        continues, echo = dialect.prefill == "yes", False
        if request.prefill and dialect.prefill == "test":
            continues, echo = await self._prefill_test.get(self._test_prefill)
        supported = {
            "prefill": continues,
            "top_k": dialect.top_k,
            "min_tokens": dialect.min_tokens,
            "stop together with min_tokens": dialect.max_stops is None,
        }
        dialects.refuse_unsupported(
            f"{self._subject} (server={dialect.name!r})", request, supported
        )
        return dialect, echo

    async def _find_dialect(self) -> Dialect:
        if self._server:
            return DIALECTS[self._server]
        return dialects.recognise(await self._connection.list_models(), self._name)

    async def _test_prefill(self) -> tuple[bool, bool]:
        """One word adds a token or two to a turn left open, and more if a new turn follows it."""
        bare = await self._ask(dataclasses.replace(_PREFILL_TEST, prefill=""), {}, _prompt_tokens)
        reader = ReplyReader(self._subject, _PREFILL_TEST, None)
        try:
            await self._send(_PREFILL_TEST, {}, reader.add_chunk)
        except BackendError as error:
            raise BackendError(f"prefill was not accepted: {error}") from None
        reply = reader.finish()
        return reply.prompt_tokens - bare in (1, 2), reply.text.startswith(_PREFILL_TEST.prefill)

    async def _ask(self, request: Request, fields: Json, read: Callable[[Json], T]) -> T:
        results: list[T] = []
        await self._send(request, fields, lambda reply: results.append(read(reply)))
        return results[0]

    async def _send(self, request: Request, fields: Json, on_reply: Callable[[Json], None]) -> None:
        dialect = await self._dialect.get(self._find_dialect)
        # Images are encoded inside the slot, so that waiting calls hold no copies.
        async with self._slots:
            body = await asyncio.to_thread(
                dialects.request_body, request, dialect, self._image_size
            )
            body = {**self._extra_body, "model": self._name, **body, **fields}
            await self._connection.chat(body, on_reply)


def _prompt_tokens(reply: Json) -> int:
    return int((reply.get("usage") or {}).get("prompt_tokens") or 0)
