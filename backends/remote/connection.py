"""HTTP to one server through the `openai` client, which does the retrying."""

import contextlib
import os
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

import openai

from tts_graph.backends.base import BackendError, ContextWindowError
from tts_graph.backends.remote.dialects import Json
from tts_graph.backends.remote.endpoint import Endpoint, redact

_CONNECT_SECONDS = 10.0
_BUSY = (408, 429, 500, 502, 503, 504)
_TOO_LONG = ("context length", "context window", "context size", "maximum model length")
# Fields that a reply does not depend on, by the word with which a server refuses them.
_DISPENSABLE = {
    "logprobs": ("logprobs", "top_logprobs"),
    "stream_options": ("stream_options",),
    "frequency_penalty": ("frequency_penalty",),
    "presence_penalty": ("presence_penalty",),
    "seed": ("seed",),
    "'stop'": ("stop",),  # The reply is then cut on our side.
    "max_completion_tokens": ("max_tokens",),  # Sent under the name that the server asks for.
}


class Connection:
    """Used from one event loop only."""

    def __init__(self, endpoint: Endpoint, subject: str, timeout: float, retries: int) -> None:
        self._endpoint = endpoint
        self._subject = subject
        self._timeout = timeout
        self._refused: set[str] = set()
        self._headers = _headers(endpoint)
        self._client = openai.AsyncOpenAI(
            base_url=endpoint.url,
            api_key="unused",  # Stops the client from reading OPENAI_API_KEY.
            timeout=openai.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            max_retries=retries,
        )

    async def close(self) -> None:
        await self._client.close()

    async def list_models(self) -> list[Json]:
        """The server's model cards; none if it does not list them."""
        with self._explained():
            try:
                listing = await self._get_models(retry=False)
            except (openai.APIConnectionError, openai.APIStatusError):
                listing = await self._get_models(retry=True)
        cards = listing.get("data") if isinstance(listing, dict) else None
        return [card for card in cards or () if isinstance(card, dict)]

    async def chat(self, body: Json, on_reply: Callable[[Json], None]) -> None:
        """Give `on_reply` the reply, or each of its chunks if the body asks for a stream."""
        with self._explained():
            reply = await self._post(body)
            if not body.get("stream"):
                if not isinstance(reply, dict) or not reply.get("choices"):
                    raise self._error(f"sent no chat completion: {reply}")
                on_reply(reply)
                return
            async with reply:
                async for chunk in self._chunks(reply):
                    on_reply(chunk)

    async def _get_models(self, *, retry: bool) -> object:
        options: openai.RequestOptions = {"headers": self._headers}
        if not retry:
            options["max_retries"] = 0
        try:
            return await self._client.get("/models", cast_to=object, options=options)
        except openai.APIStatusError as error:
            if error.status_code in (401, *_BUSY):
                raise
            return None

    async def _post(self, body: Json) -> Any:
        refused = set(self._refused)
        while True:
            sent = _without(refused, body)
            try:
                reply = await self._client.post(
                    "/chat/completions",
                    body=sent,
                    cast_to=object,
                    options={"headers": self._headers},
                    stream=bool(body.get("stream")),
                    stream_cls=openai.AsyncStream[object],
                )
            except openai.APIStatusError as error:
                if not (named := _refused_fields(error, sent)):
                    raise
                refused |= named
            else:
                # Only now: an error about something else may have quoted the whole request.
                self._refused |= refused
                return reply

    async def _chunks(self, stream: AsyncIterator[Json]) -> AsyncIterator[Json]:
        try:
            async for chunk in stream:
                yield chunk
        except openai.APIError:
            raise
        except Exception as error:  # The client passes on its HTTP library's errors here.
            raise self._error(f"broke off its reply: {error!r}") from None

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        """The client's errors hold the request and its key, so they are not chained."""
        try:
            yield
        except openai.APITimeoutError:
            raise self._error(f"timed out (timeout={self._timeout:g} seconds)") from None
        except openai.APIConnectionError as error:
            raise self._error(f"cannot be reached: {error.__cause__ or error}") from None
        except openai.APIStatusError as error:
            raise self._refusal(error) from None
        except openai.APIError as error:
            raise self._error(f"failed: {_reason(error)}") from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise self._error(f"did not answer as an OpenAI-style server: {error!r}") from None

    def _refusal(self, error: openai.APIStatusError) -> BackendError:
        status, reason = error.status_code, _reason(error)
        hints = {
            401: f" (the key is read from {self._endpoint.key_variable})",
            404: " (check the model's name and the base URL, which usually ends in /v1)",
        }
        refusal = self._error(f"answered {status}: {reason}", hints.get(status, ""))
        is_too_long = status == 400 and any(words in reason.lower() for words in _TOO_LONG)
        return ContextWindowError(*refusal.args) if is_too_long else refusal

    def _error(self, problem: str, hint: str = "") -> BackendError:
        return BackendError(f"{self._subject} {redact(problem, self._endpoint.secrets)}{hint}")


def _headers(endpoint: Endpoint) -> dict[str, str | openai.Omit]:
    """Our credentials, and for other servers none of what the client takes from OPENAI_*."""
    headers: dict[str, str | openai.Omit] = {}
    if not endpoint.uses_openai_settings:
        lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        custom = [line.partition(":")[0].strip() for line in lines]
        headers = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *custom], openai.Omit())
    return headers | {"Authorization": endpoint.authorization or openai.Omit()}


def _without(refused: set[str], body: Json) -> Json:
    kept = {name: value for name, value in body.items() if name not in refused}
    if "max_tokens" in refused:
        kept["max_completion_tokens"] = body["max_tokens"]
    return kept


def _refused_fields(error: openai.APIStatusError, sent: Json) -> set[str]:
    if error.status_code not in (400, 403, 422):
        return set()
    reason = _reason(error).lower()
    named = {name for word, names in _DISPENSABLE.items() if word in reason for name in names}
    return named & sent.keys()


def _reason(error: openai.APIError) -> str:
    body = error.body
    if isinstance(body, dict):
        body = body.get("message") or body.get("detail") or body
    return str(body or error.message)
