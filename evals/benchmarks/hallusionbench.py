"""HallusionBench: yes/no questions, scored by row, by figure and by question."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from tts_graph.evals.benchmarks.base import (
    COLUMNS,
    Benchmark,
    Outcome,
    Question,
    Tally,
    question_text,
)
from tts_graph.evals.benchmarks.custom import yes_or_no
from tts_graph.evals.data.hub import HubSource
from tts_graph.evals.data.records import Columns, Fields, RowError, without_point
from tts_graph.evals.data.row import Metadata

# Numbers are unique only within a subcategory, and "ocr" is one of both categories.
_SET = ("category", "subcategory", "set_id")
_NUMBERS = ("set_id", "figure_id", "question_id")
_NO_IMAGE, _EDITED_IMAGE = "0", "2"


class HallusionBench(Benchmark):
    name = "hallusionbench"
    title = "HallusionBench"
    hub = HubSource("lmms-lab/HallusionBench", ("image", "non_image"))
    size = 1129
    headline = "mean"
    category_fields = ("category", "subcategory")
    columns: ClassVar[Columns] = {
        **COLUMNS,
        "id": ("index",),
        "image": (*COLUMNS["image"], "filename"),
        "answer": ("gold", "gt_answer", "answer"),
        **{name: (name,) for name in ("subcategory", "visual_input", *_NUMBERS)},
    }

    def question(self, fields: Fields) -> Question:
        return Question(question_text(fields), None, "yes_no", yes_or_no(fields.text("answer")))

    def row_id(self, fields: Fields) -> str:
        metadata = self.metadata(fields)
        parts = (metadata.get(name) for name in ("subcategory", "visual_input", *_NUMBERS))
        return fields.text("id") or "_".join(filter(None, parts))

    def metadata(self, fields: Fields) -> Metadata:
        if not fields.has("set_id") and fields.has("l2_category"):
            return _vlmevalkit_metadata(fields)
        category = fields.required("category")
        metadata = {
            "category": category,
            "subcategory": f"{category}_{fields.required('subcategory')}",
            **{name: without_point(fields.required(name)) for name in _NUMBERS},
        }
        if visual_input := fields.text("visual_input"):
            metadata["visual_input"] = without_point(visual_input)
        return metadata

    def is_text_only(self, metadata: Metadata) -> bool:
        return metadata.get("visual_input") == _NO_IMAGE

    def group(self, metadata: Metadata) -> str | None:
        """A set is a grid of figures by questions, so only a whole set keeps both whole."""
        return " ".join(metadata[name] for name in _SET) if "set_id" in metadata else None

    def _metrics(self, outcomes: Sequence[Outcome]) -> dict[str, float | None]:
        # Figure 0 is the original image in VD, but stands for no image in VS.
        figures = [
            o for o in outcomes if (o[0].get("category"), o[0].get("figure_id")) != ("VS", "0")
        ]
        with_image = [o for o in outcomes if not self.is_text_only(o[0])]
        graded = [o for o in outcomes if "visual_input" in o[0]]
        main = {
            "aAcc": Tally.of(correct for _, correct in outcomes).accuracy,
            "fAcc": _all_correct(figures, "figure_id"),
            "qAcc": _all_correct(outcomes, "question_id"),
        }
        known = [value for value in main.values() if value is not None]
        return {
            **main,
            "mean": sum(known) / len(main) if len(known) == len(main) else None,
            "easy": _all_correct(o for o in graded if o[0]["visual_input"] != _EDITED_IMAGE),
            "hard": _all_correct(o for o in graded if o[0]["visual_input"] == _EDITED_IMAGE),
            "aAcc_image": Tally.of(correct for _, correct in with_image).accuracy,
            "qAcc_image": _all_correct(with_image),
        }


def _vlmevalkit_metadata(fields: Fields) -> Metadata:
    numbers = fields.required("id").split("_")[3:6]
    if len(numbers) < len(_NUMBERS):
        raise RowError("'index' should have the set, figure and question as its parts 4 to 6")
    subcategory = fields.required("l2_category")
    return {
        "category": subcategory.partition("_")[0],
        "subcategory": subcategory,
        **dict(zip(_NUMBERS, numbers, strict=True)),
    }


def _all_correct(outcomes: Iterable[Outcome], within_set: str = "question_id") -> float | None:
    """The share of groups with no wrong row."""
    groups: dict[tuple[str | None, ...], bool] = {}
    for metadata, correct in outcomes:
        key = tuple(metadata.get(name) for name in (*_SET, within_set))
        groups[key] = groups.get(key, True) and correct
    return Tally.of(groups.values()).accuracy
