"""Each analysis's view, and its figures in a run's report. Nothing here needs a model."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from tts_graph.evals.analyses.attention import view as attention
from tts_graph.evals.analyses.kv_drop import view as kv_drop
from tts_graph.evals.analyses.rationales import view as rationales
from tts_graph.evals.analyses.subjects import Caption, Subject, View, find_subjects
from tts_graph.evals.report.figures import Figure, Panel
from tts_graph.evals.report.findings import Findings
from tts_graph.evals.store import Store, Variant

QUESTIONS_IN_REPORT = 3


class _Kind(NamedTuple):
    view: Callable[[Subject], View]
    captions: Mapping[str, Caption]


_KINDS = {
    "attention": _Kind(attention.AttentionView, attention.CAPTIONS),
    "kv-drop": _Kind(kv_drop.KvDropView, kv_drop.CAPTIONS),
    "rationales": _Kind(rationales.RationalesView, rationales.CAPTIONS),
}


def views(store: Store, analysis: str, variants: Iterable[Variant]) -> list[tuple[Subject, View]]:
    subjects = find_subjects(store, analysis, variants)
    return [(subject, _KINDS[analysis].view(subject)) for subject in subjects]


def analysis_figures(findings: Findings) -> Iterator[Figure]:
    variants = [entry.variant for entry in findings.entries]
    for analysis, kind in _KINDS.items():
        panels: dict[str, list[Panel]] = defaultdict(list)
        for _, view in views(findings.store, analysis, variants):
            for name, panel in view.panels(QUESTIONS_IN_REPORT):
                panels[name].append(panel)
        needs = f"Run tts-graph analyze {analysis} into this folder."
        for name, own in panels.items():
            yield Figure(kind.captions[name].title, kind.captions[name].text, own, needs)
