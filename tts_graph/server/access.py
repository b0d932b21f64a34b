"""Who may use the server: whoever has its key or, if it has none, programs on this machine."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from fastapi import Request

from tts_graph.server.errors import ApiError

KEY_VARIABLE = "TTS_GRAPH_SERVER_API_KEY"


def check_access(request: Request, api_key: str | None) -> None:
    if api_key:
        _check_key(request, api_key)
    else:
        _check_not_from_a_page(request)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _check_key(request: Request, api_key: str) -> None:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    matches = hmac.compare_digest(given.strip().encode("latin-1"), api_key.encode())
    if not (matches and scheme.lower() == "bearer"):
        message = "the API key is missing or wrong; send 'Authorization: Bearer KEY'"
        raise ApiError(401, "invalid_api_key", message, headers={"WWW-Authenticate": "Bearer"})


def _check_not_from_a_page(request: Request) -> None:
    """Any page in the user's browser can reach loopback, but it cannot choose these headers.

    A page that points its own domain at 127.0.0.1 (DNS rebinding) still sends that domain as Host.
    """
    remedy = f"to allow others, start the server with {KEY_VARIABLE} set"
    if not is_loopback(_host_name(request.headers.get("host", ""))):
        message = f"without an API key, the host must be localhost or a loopback address; {remedy}"
        raise ApiError(403, "host_not_allowed", message)
    if "origin" in request.headers:
        message = f"without an API key, only requests with no Origin header are served; {remedy}"
        raise ApiError(403, "origin_not_allowed", message)


def _host_name(header: str) -> str:
    try:
        return urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""
