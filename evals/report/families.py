"""Which of a run's models are sizes of one family."""

import re
from collections import defaultdict
from dataclasses import dataclass

from tts_graph.evals.report.findings import Findings

_SIZE = re.compile(r"(?<![a-z0-9.])([0-9]+(?:\.[0-9]+)?)([bm])(?![a-z0-9])", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    family: str
    billions: float | None


def describe_model(name: str, parameters: int | None) -> Model:
    """The size in a name comes first, as the one that people know the model by."""
    stem = name.rstrip("/").rpartition("/")[2]
    if not (size := _SIZE.search(stem)):
        return Model(name, stem, parameters / 1e9 if parameters else None)
    billions = float(size[1]) / (1 if size[2] in "bB" else 1000)
    return Model(name, stem[: size.start()].rstrip("-_:") or stem, billions)


def families(findings: Findings) -> dict[str, list[Model]]:
    """Each from small to large. Models that have no sibling make one family, "Models"."""
    parameters = {entry.variant.model: entry.variant.parameters for entry in findings.entries}
    models = [describe_model(name, count) for name, count in parameters.items()]
    found = defaultdict(list)
    for model in sorted(models, key=lambda model: model.billions or 0):
        has_sibling = sum(other.family == model.family for other in models) > 1
        found[model.family if has_sibling else "Models"].append(model)
    return dict(found)
