"""Writes a fitted gate as an ordinary strategy file."""

import json
import os
import re
import textwrap
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from tts_graph.dsl.catalog import SUFFIXES, find_bundled
from tts_graph.dsl.mistakes import printable
from tts_graph.evals.report.files import replacing
from tts_graph.evals.report.wording import count, listing, number, percent
from tts_graph.evals.tuning.contenders import Contender, TuningError
from tts_graph.evals.tuning.findings import Tuning, describe_target

_TEMPLATE_MARK = re.compile(r"\{[{%#]")


def write_gate(tuning: Tuning, path: Path, *, overwrite: bool = False) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise TuningError(f"{path}: a strategy file's name ends in .yaml")
    if path.stem in (tuning.direct.strategy.name, tuning.scaled.strategy.name):
        raise TuningError(f"{path}: the gate cannot have the name of a strategy that it runs")
    if os.path.lexists(path) and not overwrite:
        raise TuningError(f"{path} already exists; choose another --out, or pass --force")
    yaml = YAML()
    yaml.width = 1000
    with replacing(path) as file:
        file.write(_comment(tuning))
        yaml.dump(_document(tuning, path.parent), file)


def _comment(tuning: Tuning) -> str:
    variants, figures = tuning.direct.variants, tuning.cross_validated
    identity = ", ".join(f"{key} {value}" for key, value in variants[0].identity.items())
    text = (
        f"Fitted by `tts-graph tune` for {describe_target(tuning.target)}, on "
        f"{count(tuning.rows, 'row')} of {listing([one.dataset.name for one in variants])}. "
        f"Cross-validated: {percent(figures.accuracy.value)}% right for {number(figures.cost)} "
        f"tokens. {' '.join([*tuning.warnings, 'The threshold holds only for'])}: {identity}."
    )
    lines = textwrap.wrap(printable(text), 98, break_long_words=False, break_on_hyphens=False)
    return "".join(f"# {line}\n" for line in lines)


def _document(tuning: Tuning, folder: Path) -> dict[str, Any]:
    direct, scaled = tuning.direct, tuning.scaled
    sure = {"default": tuning.threshold, "min": 0, "help": "Escalate below this confidence"}
    return {
        "description": f"Answer with {direct.strategy.name}; if unsure, {scaled.strategy.name}.",
        "params": {"sure": sure},
        "nodes": {
            "glance": _node(direct, folder),
            "unsure": {"type": "value", "of": "{{ (glance.confidence if glance else 0) < sure }}"},
            "scaled": _node(scaled, folder) | {"when": "{{ unsure }}"},
        },
        "output": "{{ scaled if unsure else glance }}",
    }


def _node(contender: Contender, folder: Path) -> dict[str, Any]:
    """The strategy with the params, token budget and prefill that it had in the run."""
    strategy, variant = contender.strategy, contender.variants[0]
    is_bundled = find_bundled(strategy.name) == strategy.path
    file = Path(os.path.relpath(strategy.path.resolve(), folder.resolve())).as_posix()
    node: dict[str, Any] = {"type": strategy.name if is_bundled else file}
    for name, value in variant.params.items():
        param = strategy.params[name]
        if value is not None or param.default is not None:
            node[name] = value if param.type == "template" else _literal(value)
    settings = {"max_tokens": variant.max_tokens, "prefill": variant.settings.get("prefill")}
    return node | {
        name: _literal(value)
        for name, value in settings.items()
        if value and name not in strategy.params
    }


def _literal(value: Any) -> Any:
    """Text that looks like a template is quoted inside one, so that it stays text."""
    if isinstance(value, list):
        return [_literal(item) for item in value]
    if isinstance(value, dict):
        return {key: _literal(item) for key, item in value.items()}
    if isinstance(value, str) and _TEMPLATE_MARK.search(value):
        return "{{ " + json.dumps(value, ensure_ascii=False) + " }}"
    return value
