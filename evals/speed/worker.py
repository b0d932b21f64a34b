"""A contender in a process of its own, which answers one JSON line with another."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from tts_graph.errors import TtsGraphError

_MEMORY_SAMPLE_SECONDS = 0.25


class Reply(NamedTuple):
    data: Any
    seconds: float
    peak_bytes: int


class Worker:
    """It is paused between jobs, so that contenders take turns without disturbing each other."""

    def __init__(self, command: Sequence[str], folder: Path) -> None:
        self._log = Path(tempfile.mkdtemp(dir=folder)) / "log"
        with self._log.open("w") as log:
            self._process = psutil.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def ask(self, job: dict[str, Any]) -> Reply:
        self._for_each("resume")
        reply = self._measure(lambda: self._exchange(json.dumps(job)))
        self._for_each("suspend")
        return reply

    def finish(self, last_input: str = "") -> Reply:
        """Wait for the process to end."""
        return self._measure(lambda: self._process.communicate(last_input))

    def _measure(self, work: Callable[[], Any]) -> Reply:
        start, peak = time.perf_counter(), 0
        with ThreadPoolExecutor(1) as thread:
            result = thread.submit(work)
            while not wait([result], _MEMORY_SAMPLE_SECONDS).done:
                peak = max(peak, sum(memory.rss for memory in self._for_each("memory_info")))
        if self._process.returncode:
            raise TtsGraphError(f"a contender failed:\n{self._log.read_text()[-3000:]}")
        return Reply(result.result(), time.perf_counter() - start, peak)

    def close(self) -> None:
        self._for_each("kill")
        self._process.wait()

    def _exchange(self, job: str) -> Any:
        with suppress(BrokenPipeError):
            print(job, file=self._process.stdin, flush=True)
        # Libraries print too, so a reply starts with a mark.
        for line in self._process.stdout:
            if line.startswith("reply "):
                return json.loads(line.removeprefix("reply "))
        return self._process.communicate()

    def _for_each(self, method: str) -> list[Any]:
        """Call a psutil method on the process and its descendants, which may end at any time."""
        results = []
        with suppress(psutil.NoSuchProcess):
            for process in [self._process, *self._process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    results.append(getattr(process, method)())
        return results
