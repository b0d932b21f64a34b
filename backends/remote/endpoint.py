"""Where a server is and which credentials it gets, kept apart so that only the first is shown."""

import base64
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

from tts_graph.backends.base import BackendError

OPENAI_URL = "https://api.openai.com/v1"
KEY_VARIABLE = "TTS_GRAPH_REMOTE_API_KEY"
_LONGEST_MESSAGE = 500


@dataclass(frozen=True, slots=True)
class Endpoint:
    url: str
    # Whether the user's OPENAI_* variables were meant for this server.
    uses_openai_settings: bool
    key_variable: str
    authorization: str | None = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)


def find_endpoint(base_url: str | None, api_key_env: str | None) -> Endpoint:
    configured = os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
    given = configured if base_url is None else base_url
    parts = _split(given)
    url = public_url(given) + ("" if parts.path.strip("/") else "/v1")
    uses_openai_settings = url == OPENAI_URL or given.rstrip("/") == configured.rstrip("/")
    variable = api_key_env or ("OPENAI_API_KEY" if uses_openai_settings else KEY_VARIABLE)
    if parts.username or parts.password:
        if api_key_env:
            raise BackendError("give credentials in the base URL or in api_key_env, not in both")
        login = unquote(f"{parts.username or ''}:{parts.password or ''}")
        token = base64.b64encode(login.encode()).decode()
        secrets = (token, *url_secrets(given))
        return Endpoint(url, uses_openai_settings, variable, f"Basic {token}", secrets)
    key = _read_key(variable)
    if api_key_env and not key:
        # Not quoted: the usual mistake is to pass the key itself.
        raise BackendError("api_key_env must be the name of an environment variable that is set")
    return Endpoint(url, uses_openai_settings, variable, f"Bearer {key}" if key else None, (key,))


def public_url(url: str) -> str:
    parts = urlsplit(url.strip())
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def url_secrets(url: str) -> tuple[str, ...]:
    parts = urlsplit(url.strip())
    secret = parts.password or parts.username or ""
    return secret, unquote(secret), parts.query


def redact(message: str, secrets: Iterable[str]) -> str:
    """Another program's message as one short line. Servers do quote the key that they refuse."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        # A short placeholder key such as "x" must not eat into ordinary words.
        pattern = re.escape(secret) if len(secret) > 5 else rf"(?<!\w){re.escape(secret)}(?!\w)"
        message = re.sub(pattern, "***", message)
    line = "".join(char if char.isprintable() else " " for char in message[:_LONGEST_MESSAGE])
    return " ".join(line.split())


def _split(url: str) -> SplitResult:
    """No error here quotes the URL: in a malformed one, a password could be anywhere."""
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or "@" in parts.path or not url.strip().isprintable():
        raise BackendError("the base URL must look like http://127.0.0.1:8000/v1")
    if parts.query or parts.fragment:
        raise BackendError(
            f"the base URL cannot have a ? or # part, which would reach logs; "
            f"put a key in {KEY_VARIABLE}"
        )
    return parts


def _read_key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise BackendError(f"{variable} has a line break or a character that no API key has")
    return key
