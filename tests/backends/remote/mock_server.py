"""A small OpenAI-style server on loopback, whose behaviour each test sets."""

import asyncio
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tts_graph.backends.base import Message, Request

PATIENCE = 10


def ask(text="Why?", images=(), **settings):
    return Request((Message("user", text, images),), **settings)


def token(text, logprob=-0.5, rivals=20, data=None):
    top = [{"token": f"t{rank}", "logprob": -1.0 - rank} for rank in range(rivals)]
    return {"token": text, "logprob": logprob, "bytes": data, "top_logprobs": top}


@dataclass
class Reply:
    pieces: list[str]
    finish_reason: str | None = "stop"
    tokens: list[dict] | None = None
    prompt_tokens: int = 7
    completion_tokens: int | None = None
    extra: dict = field(default_factory=dict)
    endless: bool = False  # Repeats its pieces until the client leaves.

    def usage(self):
        count = self.completion_tokens or len(self.tokens or self.pieces)
        return {"prompt_tokens": self.prompt_tokens, "completion_tokens": count}

    def whole(self):
        choice = {
            "message": {"role": "assistant", "content": "".join(self.pieces)},
            "finish_reason": self.finish_reason,
            "logprobs": self.tokens and {"content": self.tokens},
        }
        return {"choices": [choice], "usage": self.usage(), **self.extra}

    def chunks(self):
        while True:
            for piece in self.pieces:
                yield {"choices": [{"delta": {"role": "assistant", "content": piece}}]}
            if not self.endless:
                break
        logprobs = self.tokens and {"content": self.tokens}
        last = {"delta": {}, "finish_reason": self.finish_reason, "logprobs": logprobs}
        yield {"choices": [last]}
        yield {"choices": [], "usage": self.usage()}


@dataclass
class Refusal:
    status: int
    message: str
    headers: dict = field(default_factory=dict)


class MockServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.card = None
        self.respond = lambda body: Reply(["Hello", " there"])
        self.bodies = []
        self.headers = []
        self.client_left = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def play(self, *responses):
        queue = iter(responses)
        self.respond = lambda body: next(queue)

    async def sees_the_client_leave(self):
        return await asyncio.to_thread(self.client_left.wait, PATIENCE)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.headers.append(self.headers)
        card = self.server.card
        self._send(200 if card else 404, {"data": [card]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        self.server.headers.append(self.headers)
        try:
            match self.server.respond(body):
                case Refusal(status, message, headers):
                    self._send(status, {"error": {"message": message}}, headers)
                case Reply() as reply if body.get("stream"):
                    self._stream(reply)
                case Reply() as reply:
                    self._send(200, reply.whole())
                case other:
                    self._send(200, other)
        except ConnectionError:
            self.server.client_left.set()

    def _send(self, status, content, headers=None):
        self._begin(status, {"Content-Type": "application/json", **(headers or {})})
        self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

    def _stream(self, reply):
        self._begin(200, {"Content-Type": "text/event-stream"})
        for chunk in reply.chunks():
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
            if reply.endless:
                self.server.client_left.wait(0.005)
        self.wfile.write(b"data: [DONE]\n\n")

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *args):
        pass


class Crowd:
    """A `respond` that lets calls through only in groups of `size`, and notes the most at once."""

    def __init__(self, size):
        self._barrier = threading.Barrier(size, timeout=PATIENCE)
        self._inside = set()
        self.most = 0

    def __call__(self, body):
        question = body["messages"][0]["content"]
        self._inside.add(question)
        self.most = max(self.most, len(self._inside))
        self._barrier.wait()
        threading.Event().wait(0.02)  # Room for a call over the bound to arrive.
        self._inside.remove(question)
        return Reply([question])
