"""An analysis's numbers and plots as files."""

import base64
import mimetypes
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from tts_graph.evals.analyses.base import AnalysisError
from tts_graph.evals.analyses.subjects import Line, Subject, View
from tts_graph.evals.report.export import write_csv
from tts_graph.evals.report.figures import Panel
from tts_graph.evals.report.files import replacing


def export_analysis(shown: Sequence[tuple[Subject, View]], folder: Path) -> None:
    """A table has the lines of all variants, and a plot has a folder with a file for each."""
    tables: dict[str, list[Iterable[Line]]] = defaultdict(list)
    for subject, view in shown:
        for name, lines in {**view.summaries(), **view.details()}.items():
            tables[name].append(_labelled(subject, lines))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, parts in tables.items():
            with replacing(folder / f"{name}.csv", "utf-8-sig") as file:
                write_csv(file, chain(*parts))
        for subject, view in shown:
            for name, panel in view.panels(None):
                _write_panel(folder / name, subject, panel)
    except OSError as error:
        raise AnalysisError(f"{error.filename}: cannot be written: {error.strerror}") from None


def _labelled(subject: Subject, lines: Iterable[Line]) -> Iterator[Line]:
    return (subject.columns | line for line in lines)


def _write_panel(folder: Path, subject: Subject, panel: Panel) -> None:
    media_type, _, data = panel.image.removeprefix("data:").partition(";base64,")
    # The variant's number keeps apart what the names alone might not.
    words = re.sub(r"\W+", "-", panel.title).strip("-").encode()[-200:].decode(errors="ignore")
    folder.mkdir(exist_ok=True)
    name = f"{subject.variant.id}-{words}{mimetypes.guess_extension(media_type)}"
    (folder / name).write_bytes(base64.b64decode(data))
