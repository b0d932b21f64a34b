"""A sheet on which people do the judge's task, and their agreement with it."""

import json
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tts_graph.evals.analyses.base import AnalysisError
from tts_graph.evals.analyses.rationales.measure import Rationales
from tts_graph.evals.analyses.subjects import Line, find_subjects
from tts_graph.evals.data.files import open_file
from tts_graph.evals.data.records import Fields, RowError
from tts_graph.evals.data.row import Row
from tts_graph.evals.data.sampling import sample_groups
from tts_graph.evals.report.entries import as_row
from tts_graph.evals.report.export import write_csv
from tts_graph.evals.report.files import replacing
from tts_graph.evals.store import Store
from tts_graph.evals.store.database import digest_of
from tts_graph.graph_runtime.answers import same_answer
from tts_graph.graph_runtime.task import read_task

UNSURE = "unsure"
_COLUMNS = ("item", "question", "rationale", "label")


@dataclass(frozen=True, slots=True)
class Item:
    row: Row
    rationale: str
    judge_answer: str | None


def write_sheet(store: Store, path: Path, limit: int, seed: int) -> int:
    """A sample in shuffled order. It shows no answer, model or strategy, to keep people blind."""
    if path.suffix.lower() != ".csv":
        raise AnalysisError(f"{path}: a sheet's name must end in .csv")
    if path.exists():
        raise AnalysisError(f"{path} exists and may hold labels; name a new file")
    items = _items(store)
    names = sorted(sample_groups(items.keys(), limit, seed))
    with replacing(path, "utf-8-sig") as file:
        write_csv(file, (_line(name, items[name]) for name in names))
    return len(names)


def agreement(store: Store, path: Path) -> dict[str, Line]:
    """`answer` compares what was answered, and `sufficient` only whether that was right."""
    items = _items(store)
    labels = _read_labels(path, items)
    answers, sufficient = [], []
    for name, label in labels.items():
        row, judged = items[name].row, items[name].judge_answer
        is_same = label is not None and judged is not None and same_answer(label, judged)
        answers.append((judged if is_same else label, judged))
        if row.gold is not None:
            sufficient.append((row.judge(label), row.judge(judged)))
    return {"answer": compare(answers), "sufficient": compare(sufficient)}


def compare(pairs: Sequence[tuple[Hashable, Hashable]]) -> Line:
    """Cohen's kappa is None where chance alone would give full agreement."""
    if not pairs:
        return {"items": 0, "agreement": None, "kappa": None}
    seen = sum(first == second for first, second in pairs) / len(pairs)
    firsts, seconds = (Counter(side) for side in zip(*pairs, strict=True))
    chance = sum(firsts[label] * seconds[label] for label in firsts) / len(pairs) ** 2
    kappa = (seen - chance) / (1 - chance) if chance < 1 else None
    return {"items": len(pairs), "agreement": seen, "kappa": kappa}


def _items(store: Store) -> dict[str, Item]:
    items = {}
    for subject in find_subjects(store, Rationales.name, store.variants()):
        for row, data in subject.measurements():
            found = json.loads(data)
            # It starts with a letter, so that no spreadsheet takes it for a number.
            name = "r" + digest_of(row.name, row.question, row.choices, found["rationale"])[:12]
            if found["rationale"]:
                items[name] = Item(as_row(row), found["rationale"], found["judge_answer"])
    if not items:
        raise AnalysisError("the run has no judged rationales; run 'tts-graph analyze rationales'")
    return items


def _line(name: str, item: Item) -> Line:
    question = read_task(item.row.question, choices=item.row.choices).question
    return dict(zip(_COLUMNS, (name, question.strip(), item.rationale, ""), strict=True))


def _read_labels(path: Path, items: Mapping[str, Item]) -> dict[str, str | None]:
    """Each labelled item's answer, or None for "unsure"."""
    labels: dict[str, str | None] = {}
    for fields in _lines(path):
        try:
            if text := fields.text("label"):
                name = fields.required("item").lower()
                label = _answer(text, name, items)
                if labels.setdefault(name, label) != label:
                    raise RowError(f"{name} has another label above; use one sheet a person")
        except RowError as error:
            raise AnalysisError(f"{fields.record.place}: {error}") from None
    if not labels:
        raise AnalysisError(f"{path}: the column 'label' has not been filled in")
    return labels


def _lines(path: Path) -> Iterator[Fields]:
    for record in open_file(path, _COLUMNS).read():
        fields = Fields(record, {})
        if record.damage:
            raise AnalysisError(f"{record.place}: {record.damage}")
        if not (fields.has("item") and fields.has("label")):
            raise AnalysisError(f"{record.place}: a sheet needs the columns 'item' and 'label'")
        yield fields


def _answer(text: str, name: str, items: Mapping[str, Item]) -> str | None:
    if name not in items:
        raise RowError(f"this run has no item {name[:40]!r}; is the sheet from another run?")
    if text.casefold().rstrip(".") == UNSURE:
        return None
    row = items[name].row
    if (answer := row.read_answer(f"<answer>{text}</answer>")) is None:
        raise RowError(
            f"the label {text[:40]!r} is neither an answer to its question nor {UNSURE!r}"
        )
    return answer
