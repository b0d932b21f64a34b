"""One question's calls, as assets/viewer.js draws them in the report and in a page of its own."""

import io
from collections.abc import Iterable, Mapping, Sequence
from typing import TypedDict

from tts_graph.backends.images import Image
from tts_graph.evals.report.markup import data_url, render
from tts_graph.graph_runtime.state import Result
from tts_graph.graph_runtime.task import Task

PICTURE_EDGE = 640


class Trace(TypedDict):
    answer: str | None
    confidence: float | None
    votes: Sequence[tuple[str, float]]  # pairs, as JavaScript reorders keys that are numbers
    calls: Sequence[Mapping[str, object]]  # with the keys of graph_runtime.calls.Call
    seconds: float | None
    error: str | None


def trace_page(title: str, task: Task, result: Result, crops: Iterable[Image] = ()) -> str:
    """A self-contained page. `crops` are the images that calls saw besides the task's own."""
    question = {
        "text": task.stem,
        "choices": task.choices,
        "images": [image.digest for image in task.images],
        "pictures": {image.digest: _picture(image) for image in (*task.images, *crops)},
    }
    trace = Trace(
        answer=result["answer"],
        confidence=result["confidence"],
        votes=list((result["votes"] or {}).items()),
        calls=result["calls"],
        seconds=result["usage"]["seconds"],
        error=None,
    )
    data = {"question": question, "trace": trace}
    styles, scripts = ["base.css", "viewer.css"], ["viewer.js", "trace.js"]
    return render("trace.html.jinja", styles, scripts, title=title, data=data)


def _picture(image: Image) -> str:
    buffer = io.BytesIO()
    image.to_pil(PICTURE_EDGE).save(buffer, "WEBP", quality=70, method=2)
    return data_url("image/webp", buffer.getvalue())
