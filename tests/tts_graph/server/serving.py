"""A real server on a thread, and what its clients send."""

import base64
import io
import json
import socket
import threading
import time

import httpx
import openai
import PIL.Image

from tts_graph.server.app import create_app
from tts_graph.server.listening import Server, base_url, bind


class Running:
    def __init__(self, graphs, capacity, api_key):
        bound = bind("127.0.0.1", 0, has_key=False)
        self.url, self.address = base_url(bound), bound.getsockname()
        app, started = create_app(graphs, capacity, api_key), threading.Event()
        self.admission = app.state.admission
        self.server = Server(app, on_start=started.set)
        self._thread = threading.Thread(target=self.server.run, args=([bound],), daemon=True)
        self._thread.start()
        assert started.wait(30)
        self.http = httpx.Client(base_url=self.url, trust_env=False, verify=False, timeout=30)

    def client(self, api_key="unused"):
        direct = openai.DefaultHttpxClient(trust_env=False, verify=False)
        return openai.OpenAI(base_url=self.url, api_key=api_key, max_retries=0, http_client=direct)

    def post(self, **fields):
        return self.http.post("chat/completions", json=body(**fields))

    def begin(self, *, sent=None, **fields):
        """Send a request, or its first `sent` bytes, on a socket that the test can close."""
        data = json.dumps(body(**fields)).encode()
        head = (
            f"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(data)}"
        )
        connection = socket.create_connection(self.address, timeout=30)
        connection.sendall(f"{head}\r\n\r\n".encode() + data[:sent])
        return connection

    def stop(self):
        self.server.should_exit = True
        self._thread.join(30)
        assert not self._thread.is_alive()


def body(**fields):
    return {"model": "cot", "messages": asking("How many?"), **fields}


def asking(question, *urls):
    images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return [{"role": "user", "content": [*images, {"type": "text", "text": question}]}]


def picture(colour="red", size=(32, 32), mode="RGB"):
    buffer = io.BytesIO()
    PIL.Image.new(mode, size, colour).save(buffer, "PNG")
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def refusal(response):
    error = response.json()["error"]
    assert set(error) == {"message", "type", "param", "code"}
    return response.status_code, error["code"], error["param"]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
