"""Times the contenders in turn on each repeat, so that they meet the same machine."""

import copy
import json
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from tts_graph.evals.speed.worker import Reply, Worker
from tts_graph.evals.speed.workloads import CHOICES, QUESTION, Workload

OURS = "tts-graph"
PEERS = ("vllm", "batched", "loop")

_PEERS_FILE = str(Path(__file__).with_name("peers.py"))

Script = dict[str, Any]


@dataclass(slots=True)
class Timing:
    seconds: list[float] = field(default_factory=list)  # one for each repeat
    peak_bytes: int = 0

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


@dataclass
class Bench:
    settings: dict[str, str]  # model, device and dtype
    peers: Sequence[str]
    repeats: int
    vllm_python: Sequence[str]  # the command that starts a Python which has vLLM
    images: Iterator[str]
    folder: Path
    announce: Callable[[str], None]

    def run(self, workloads: Sequence[Workload]) -> dict[tuple[str, str], Timing]:
        """The timing of each workload and contender."""
        self._timings: dict[tuple[str, str], Timing] = defaultdict(Timing)
        self._vllm: Worker | None = None
        with ExitStack() as self._workers:
            for workload in workloads:
                with closing(self._start_ours(workload)) as ours:
                    self._run_workload(workload, ours)
        return self._timings

    def _run_workload(self, workload: Workload, ours: Worker) -> None:
        # A whole study is too long to warm up on, so it gets one question.
        images = list(
            islice(self.images, 1 if workload.interface == "eval" else workload.questions)
        )
        if workload.interface != "run":
            ours.ask({"images": images})
        warm_up = ours.ask({"images": images, "write_scripts": True}).data[0]
        for repeat in range(self.repeats):
            images = list(islice(self.images, workload.questions))
            self._note(workload.name, OURS, self._answer(workload, ours, images))
            script, *variants = ours.ask({"images": images, "write_scripts": True}).data
            if workload.interface == "run":
                self._time_plain_script(script)
                continue
            if "vllm" in self.peers:
                for calls in (script, *map(self._with_new_images, variants)):
                    self._time_vllm(calls, warm_up)
            # `generate` takes minutes, so it makes only the first repeat, and sits out `eval`.
            if repeat == 0 and workload.interface != "eval":
                for peer in (name for name in self.peers if name != "vllm"):
                    with closing(self._start_peer(peer, [sys.executable])) as worker:
                        worker.ask(_first_tokens(warm_up))
                        self._note_peer(peer, script, worker.ask(script))

    def _answer(self, workload: Workload, ours: Worker, images: list[str]) -> Reply:
        if workload.interface != "run":
            return ours.ask({"images": images})
        flags = {"question": QUESTION, "image": images[0], "image-size": workload.image_size}
        options = (self.settings | flags | workload.params).items()
        words = [f"--{name}={value}" for name, value in options if value is not None]
        words += [f"--choice={choice}" for choice in CHOICES]
        command = [sys.executable, "-m", "tts_graph", "run", *workload.sources, *words]
        with closing(Worker(command, self.folder)) as once:
            return once.finish()

    def _start_ours(self, workload: Workload) -> Worker:
        command = [sys.executable, "-m", "tts_graph.evals.speed.ours"]
        settings = self.settings | {"workload": workload.model_dump()}
        return Worker([*command, json.dumps(settings)], self.folder)

    def _time_vllm(self, script: Script, warm_up: Script) -> None:
        if self._vllm is None:
            self._vllm = self._start_peer("vllm", self.vllm_python)
            self._workers.callback(self._vllm.close)
        if (warm_up["label"], "vllm") not in self._timings:
            self._vllm.ask(warm_up)
        self._note_peer("vllm", script, self._vllm.ask(script))

    def _time_plain_script(self, script: Script) -> None:
        """A one-off is timed from the start of its process to the end."""
        with closing(self._start_peer("loop", [sys.executable])) as worker:
            self._note(script["label"], "loop", worker.finish(json.dumps(script)))

    def _start_peer(self, peer: str, python: Sequence[str]) -> Worker:
        # -P: the file's neighbours must not shadow the peer's own imports.
        return Worker([*python, "-P", _PEERS_FILE, peer, json.dumps(self.settings)], self.folder)

    def _with_new_images(self, script: Script) -> Script:
        """The same calls on images that the peer's caches have not seen."""
        others: dict[str, str] = defaultdict(lambda: next(self.images))
        moved = copy.deepcopy(script)
        for call in _calls(moved):
            call["images"] = [others[path] for path in call["images"]]
        return moved

    def _note_peer(self, peer: str, script: Script, reply: Reply) -> None:
        self._note(script["label"], peer, reply)
        for count in ("prompt_tokens", "tokens"):
            ours = sum(call[count] for call in _calls(script))
            if reply.data[count] != ours:
                self.announce(f"  unequal work: {reply.data[count]} {count} to our {ours}")

    def _note(self, label: str, contender: str, reply: Reply) -> None:
        timing = self._timings[label, contender]
        timing.seconds.append(reply.seconds)
        timing.peak_bytes = max(timing.peak_bytes, reply.peak_bytes)
        self.announce(f"{label}: {contender} {reply.seconds:.2f} s")


def _calls(script: Script) -> list[dict[str, Any]]:
    return [call for lane in script["lanes"] for wave in lane for call in wave]


def _first_tokens(script: Script) -> Script:
    """Warm-up enough for `generate`, which compiles and records nothing."""
    return script | {"lanes": [[[_calls(script)[0] | {"tokens": 8}]]]}
