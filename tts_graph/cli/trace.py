"""`run --trace`: keeps what a result leaves out, and writes the page."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tts_graph.backends.base import Backend, Completion, Request, Scores, TextListener
from tts_graph.backends.images import Image
from tts_graph.cli.terminal import note
from tts_graph.errors import TtsGraphError
from tts_graph.graph_runtime.reply import Reply
from tts_graph.graph_runtime.setup import Setup
from tts_graph.graph_runtime.state import Finished, Result, decode
from tts_graph.graph_runtime.task import Task


class Tracer:
    def __init__(self, path: Path) -> None:
        """Checks the path now, so that no run is wasted."""
        if path.suffix.lower() not in (".html", ".htm"):
            raise TtsGraphError(f"--trace takes a file that ends in .html, not '{path}'")
        if not os.path.isdir(path.parent):  # noqa: PTH112 (Path's raises on a long name)
            raise TtsGraphError(f"{path}: cannot be written: there is no folder '{path.parent}'")
        if os.path.isdir(path) or not os.access(path.parent, os.W_OK):  # noqa: PTH112
            raise TtsGraphError(f"{path}: cannot be written")
        self._path = path
        self._images: set[Image] = set()

    def watching(self, setup: Setup) -> Setup:
        roles = {role: _ImageKeeper(model, self._images) for role, model in setup.roles.items()}
        return replace(setup, model=_ImageKeeper(setup.model, self._images), roles=roles)

    def write(self, title: str, task: Task, result: Result, nodes: Mapping[str, Finished]) -> None:
        from tts_graph.evals.report.viewer import trace_page

        shown = result.copy()
        shown["votes"] = _votes(result, nodes)
        page = trace_page(title, task, shown, self._images - set(task.images))
        try:
            self._path.write_text(page, encoding="utf-8")
        except OSError as error:
            raise TtsGraphError(f"{self._path}: cannot be written: {error.strerror}") from None
        note(f"Wrote the trace to {self._path}")


def _votes(result: Result, nodes: Mapping[str, Finished]) -> dict[str, float]:
    """The output's votes, and then those of each other node, under its name."""
    votes = dict(result["votes"] or {})
    for name, node in nodes.items():
        value = decode(node["value"])
        own = value.figures.get("votes") if isinstance(value, Reply) else None
        if own and own != result["votes"]:
            votes |= {f"{name}: {answer}": count for answer, count in own.items()}
    return votes


class _ImageKeeper(Backend):
    """A result names images by their digests, which would leave a crop with no picture."""

    def __init__(self, model: Backend, images: set[Image]) -> None:
        self._model = model
        self._images = images

    @property
    def identity(self) -> Mapping[str, str]:
        return self._model.identity

    async def generate(self, request: Request, on_text: TextListener | None = None) -> Completion:
        self._images.update(request.images)
        return await self._model.generate(request, on_text)

    async def score(self, request: Request, options: Sequence[str]) -> Scores:
        self._images.update(request.images)
        return await self._model.score(request, options)
