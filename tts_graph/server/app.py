"""The server's routes."""

from collections.abc import Iterable
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from starlette.exceptions import HTTPException

from tts_graph.graph_runtime.graph import StrategyGraph
from tts_graph.server.access import check_access
from tts_graph.server.admission import Admission
from tts_graph.server.errors import ApiError, as_api_error
from tts_graph.server.exchange import Exchange
from tts_graph.server.limits import Capacity
from tts_graph.server.strategies import Strategies

_ROUTES = "POST /v1/chat/completions, GET /v1/models and GET /health"


def create_app(graphs: Iterable[StrategyGraph], capacity: Capacity, api_key: str | None) -> FastAPI:
    strategies, admission = Strategies(graphs), Admission(capacity)

    async def guard(request: Request) -> None:
        check_access(request, api_key)

    v1 = APIRouter(prefix="/v1", dependencies=[Depends(guard)])

    @v1.post("/chat/completions")
    async def complete() -> Response:
        return Exchange(strategies, admission)

    @v1.get("/models")
    async def list_models() -> dict[str, Any]:
        return {"object": "list", "data": strategies.cards()}

    @v1.get("/models/{name}")
    async def show_model(name: str) -> dict[str, Any]:
        return strategies.find(name).card()

    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.include_router(v1)
    app.add_exception_handler(ApiError, _refuse)
    app.add_exception_handler(HTTPException, _refuse)
    app.state.admission = admission

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ok", "requests": admission.in_progress}

    return app


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        message = f"{request.method} {request.scope['path']:.80} is not served; there are {_ROUTES}"
        error = ApiError(error.status_code, "unknown_route", message, headers=error.headers)
    return as_api_error(error).response()
