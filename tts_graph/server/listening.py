"""The server's socket, and its life from start to shutdown."""

import asyncio
import os
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import uvicorn
from fastapi import FastAPI

from tts_graph.errors import TtsGraphError
from tts_graph.server.access import KEY_VARIABLE, is_loopback

GRACE_SECONDS = 5.0
# They decode the images, so their number bounds the memory that this takes.
_THREADS = 4


def bind(host: str, port: int, *, has_key: bool) -> socket.socket:
    """Claim an address. It takes no connections until a `Server` runs on it."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM
        )[0]
    except (OSError, UnicodeError) as error:
        raise TtsGraphError(f"cannot listen on '{host}': {error}") from None
    if not (has_key or is_loopback(str(address[0]))):
        raise TtsGraphError(
            f"other machines could reach {host}, so the server needs an API key: set {KEY_VARIABLE}"
        )
    try:
        return _bound(socket.socket(family, kind, protocol), address)
    except OSError as error:
        raise TtsGraphError(f"cannot listen on {host}, port {port}: {error.strerror}") from None


def base_url(bound: socket.socket) -> str:
    host, port = bound.getsockname()[:2]
    return f"http://[{host}]:{port}/v1" if ":" in host else f"http://{host}:{port}/v1"


class Server(uvicorn.Server):
    """At shutdown, requests get some time to finish, and then an error that says why not."""

    def __init__(self, app: FastAPI, on_start: Callable[[], object]) -> None:
        super().__init__(uvicorn.Config(app, lifespan="off", log_config=None, access_log=False))
        self._closed: asyncio.Event = app.state.admission.closed
        self._on_start = on_start

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        threads = ThreadPoolExecutor(_THREADS, "tts-graph-server")
        asyncio.get_running_loop().set_default_executor(threads)
        try:
            await super().startup(sockets)
        except OSError as error:  # two servers can bind one port until either listens
            message = f"the port was taken while the model loaded: {error.strerror}"
            raise TtsGraphError(message) from None
        self._on_start()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.config.timeout_graceful_shutdown = int(GRACE_SECONDS) + 2
        asyncio.get_running_loop().call_later(GRACE_SECONDS, self._closed.set)
        await super().shutdown(sockets)
        self._closed.set()  # a second Ctrl-C cuts the wait short
        if self.server_state.tasks:
            await asyncio.wait(self.server_state.tasks, timeout=1)


def _bound(unbound: socket.socket, address: tuple[object, ...]) -> socket.socket:
    if os.name == "posix":  # Allows a restart at once. On Windows it would share the port.
        unbound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        unbound.bind(address)
    except OSError:
        unbound.close()
        raise
    return unbound
