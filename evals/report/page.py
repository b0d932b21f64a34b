"""The report as one HTML file."""

from pathlib import Path

from tts_graph.evals.analyses.views import analysis_figures
from tts_graph.evals.report import tables, wording
from tts_graph.evals.report.browser import Selection, browser_data
from tts_graph.evals.report.figures import FIGURES
from tts_graph.evals.report.files import replacing
from tts_graph.evals.report.findings import Findings, ReportError, progress
from tts_graph.evals.report.markup import render

FULL_COLOUR_AT = 0.2


def write_page(findings: Findings, path: Path, title: str, selection: Selection) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise ReportError(f"{path}: the page's name must end in .html")
    with replacing(path) as file:
        file.write(_page(findings, title, selection))


def _page(findings: Findings, title: str, selection: Selection) -> str:
    return render(
        "report.html.jinja",
        ["base.css", "viewer.css", "report.css"],
        ["viewer.js", "browser.js"],
        title=title,
        findings=findings,
        browser=browser_data(findings, selection),
        figures=[*(make(findings) for make in FIGURES), *analysis_figures(findings)],
        evaluations=findings.store.evaluations(),
        tables=tables,
        say=wording,
        progress=progress,
        shade=_shade,
    )


def _shade(difference: float) -> str:
    """Green or red, and stronger for a larger difference."""
    strength = min(abs(difference) / FULL_COLOUR_AT, 1) ** 0.7 * 0.45
    return f"background: rgb({'34 160 90' if difference > 0 else '226 68 58'} / {strength:.2f})"
