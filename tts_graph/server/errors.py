"""Errors, in the shape that OpenAI's clients read."""

from collections.abc import Mapping
from typing import Any

from fastapi.responses import JSONResponse

from tts_graph.backends.base import BackendError, ContextWindowError
from tts_graph.dsl.mistakes import StrategyError, printable
from tts_graph.errors import TtsGraphError
from tts_graph.graph_runtime.limits import LimitError

_MAX_MESSAGE_CHARACTERS = 1_000  # a message may quote the request
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
# The same request would fail the same way, after the same work.
_NO_RETRY = {"x-should-retry": "false"}


class ApiError(TtsGraphError):
    """What the client is told instead of a reply. `param` is the request's field at fault."""

    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        *,
        param: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(printable(message[:_MAX_MESSAGE_CHARACTERS]))
        self.status = status
        self.code = code
        self.param = param and printable(param[:_MAX_MESSAGE_CHARACTERS])
        self.headers = headers

    def body(self) -> dict[str, Any]:
        usual = "server_error" if self.status >= 500 else "invalid_request_error"
        kind = _TYPES.get(self.status, usual)
        error = {"message": str(self), "type": kind, "param": self.param, "code": self.code}
        return {"error": error}

    def response(self) -> JSONResponse:
        return JSONResponse(self.body(), self.status, self.headers)


def as_api_error(error: Exception) -> ApiError:
    match error:
        case ApiError():
            return error
        case LimitError():
            return ApiError(400, "limit_exceeded", str(error))
        case StrategyError():
            # Its files passed their checks at the start, and their paths are not for clients.
            message = "; ".join(mistake.message for mistake in error.mistakes)
            return ApiError(400, "invalid_value", message)
        case ContextWindowError():
            return ApiError(400, "context_length_exceeded", str(error), param="messages")
        case BackendError():
            return ApiError(500, "model_failed", str(error), headers=_NO_RETRY)
        case TtsGraphError():
            return ApiError(400, "invalid_value", str(error))
    message = "the server failed; its log has the details"
    return ApiError(500, "internal_error", message, headers=_NO_RETRY)
