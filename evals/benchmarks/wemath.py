"""WeMath: composite problems, judged together with their two or three steps."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar

from tts_graph.evals.benchmarks.base import (
    COLUMNS,
    Benchmark,
    Outcome,
    Question,
    accuracy_by,
    question_text,
)
from tts_graph.evals.data.hub import HubSource
from tts_graph.evals.data.options import gold_letters, read_choices
from tts_graph.evals.data.records import Columns, Fields, RowError
from tts_graph.evals.data.row import Metadata

_KEY = re.compile(r"2steps_(?:[12]|multi)|3steps_(?:[123]|multi)")

Group = tuple[bool, list[bool]]
"""Whether the composite problem was solved, and each of its steps."""


class WeMath(Benchmark):
    name = "wemath"
    title = "WeMath"
    hub = HubSource("We-Math/We-Math", ("testmini",))
    size = 1740
    headline = "strict"
    category_fields = ("level", "concept")
    columns: ClassVar[Columns] = {
        **COLUMNS,
        "id": ("question_number", "index"),
        "group": ("id",),
        "key": ("key",),
        "concept": ("knowledge_concept",),
    }

    def question(self, fields: Fields) -> Question:
        choices, gold = read_choices(fields), fields.text("answer")
        letter = gold_letters(gold, choices) if gold else None
        return Question(question_text(fields), choices, "choice", letter)

    def row_id(self, fields: Fields) -> str:
        return fields.text("id") or f"{fields.required('group')}/{fields.required('key')}"

    def metadata(self, fields: Fields) -> Metadata:
        # Steps are counted from `key`: some copies misspell the `ID`, which is only a name.
        key = fields.required("key")
        if not _KEY.fullmatch(key):
            raise RowError(f"the key {key[:80]!r} is not like 2steps_1 or 3steps_multi")
        metadata = {"group": fields.required("group"), "key": key}
        if key.endswith("multi"):
            return {**metadata, "level": f"S{key[0]}"}
        concept = fields.text("concept")
        return {**metadata, "level": "S1", **({"concept": concept} if concept else {})}

    def group(self, metadata: Metadata) -> str | None:
        return metadata.get("group")

    def _metrics(self, outcomes: Sequence[Outcome]) -> dict[str, float | None]:
        groups = _groups(outcomes)
        if not groups:
            return {}
        # The official script divides by 525, which would count absent groups as mastered.
        strict, loose, n = _classify(groups, all), _classify(groups, any), len(groups)
        metrics: dict[str, float | None] = {
            "strict": (strict["CM"] + strict["IG"] / 2) / n,
            "loose": (loose["CM"] + loose["IG"] / 2) / n,
            "IK": strict["IK"] / n,
            "IG": strict["IG"] / n,
        }
        for name, classes in (("strict", strict), ("loose", loose)):
            solved = classes["CM"] + classes["RM"]
            metrics[f"CM_{name}"] = classes["CM"] / n
            metrics[f"RM_{name}"] = classes["RM"] / solved if solved else None
        return metrics | accuracy_by("level", outcomes)


def _groups(outcomes: Iterable[Outcome]) -> list[Group]:
    """A part that is absent from its group counts as wrong."""
    parts: dict[tuple[str, int], dict[str, bool]] = defaultdict(dict)
    for metadata, correct in outcomes:
        if key := metadata.get("key"):
            parts[metadata["group"], int(key[0])][key.partition("_")[2]] = correct
    return [
        (solved.get("multi", False), [solved.get(str(n), False) for n in range(1, steps + 1)])
        for (_, steps), solved in parts.items()
    ]


def _classify(groups: list[Group], mastered: Callable[[list[bool]], bool]) -> Counter[str]:
    """Complete mastery, rote memorisation, inadequate generalisation, insufficient knowledge."""
    return Counter(
        ("CM" if mastered(steps) else "RM") if composite else ("IG" if all(steps) else "IK")
        for composite, steps in groups
    )
