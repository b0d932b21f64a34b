"""An experiment: what to evaluate. It comes from flags, from Python or from a small YAML file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from tts_graph.dsl.catalog import is_path, read_text
from tts_graph.dsl.document import DocumentReader, Entry
from tts_graph.dsl.keys import explain
from tts_graph.dsl.limits import Allowance
from tts_graph.dsl.mistakes import Location, Mistake, StrategyError, suggest
from tts_graph.errors import TtsGraphError
from tts_graph.evals.dataset import ImagePolicy

BUNDLED = Path(__file__).parent / "experiments"


class ExperimentError(TtsGraphError):
    """An experiment cannot be run as it is written."""


def _as_values(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _path_as_text(value: object) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


_OneOrMore = BeforeValidator(_as_values)
_Name = Annotated[str, BeforeValidator(_path_as_text), Field(min_length=1)]


class Data(BaseModel):
    """A benchmark's name, a hub id, a folder or a file, and how to read it."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    source: _Name
    benchmark: str | None = None
    split: str | None = None
    config: str | None = None
    columns: dict[str, str] = {}
    images: ImagePolicy = "required"

    @model_validator(mode="before")
    @classmethod
    def _from_source(cls, value: object) -> object:
        return {"source": value} if isinstance(value, str | os.PathLike) else value


class Experiment(BaseModel):
    """Every combination of its strategies, params, token budgets, data sets and models."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    description: str = ""
    strategies: Annotated[list[_Name], _OneOrMore, Field(min_length=1)]
    data: Annotated[list[Data], _OneOrMore, Field(min_length=1)]
    models: Annotated[list[Any], _OneOrMore, Field(min_length=1)] = [None]
    """Names, or from Python anything that `tts_graph.load` takes. None is the default model."""
    params: dict[str, Any] = {}
    """A list is swept. Each param goes to the strategies that declare it."""
    max_tokens: Annotated[list[PositiveInt | None], _OneOrMore, Field(min_length=1)] = [None]
    roles: dict[str, Any] = {}
    limit: PositiveInt | None = None
    seed: int = 0
    prefill: str | None = None
    dtype: str | None = None
    image_size: PositiveInt | None = None
    keep_bad_rows: bool = False
    time_alone: bool = False

    @field_validator("models")
    @classmethod
    def _distinct(cls, models: list[Any]) -> list[Any]:
        names = [_path_as_text(model) for model in models]
        for name in names:
            if isinstance(name, str) and names.count(name) > 1:
                raise ExperimentError(f"the model {name} is named twice")
        return names


def make_experiment(
    given: Mapping[str, Any], file: str | os.PathLike[str] | None = None
) -> Experiment:
    """The experiment in `file`, a path or a bundled name, with `given` keys in place of its own."""
    written: dict[str, Any] = {}
    document = None
    if file is not None:
        path = _find(os.fspath(file))
        document = _read(path)
        written = document.plain
        for key in written.keys() & {"strategies", "data", "models", "roles"}:
            written[key] = _beside(path.parent, written[key])
    keys = {**written, **given}
    for key in ("params", "roles"):
        if isinstance(written.get(key), dict) and isinstance(given.get(key), dict):
            keys[key] = written[key] | given[key]
    try:
        return Experiment.model_validate(keys)
    except ValidationError as error:
        mistakes = (_mistake(problem, document, given) for problem in error.errors())
        raise ExperimentError(str(StrategyError(*mistakes))) from None


def _find(name: str) -> Path:
    if is_path(name):
        return Path(name).expanduser()
    bundled = {path.stem: path for path in BUNDLED.glob("*.yaml")}
    if name not in bundled:
        raise ExperimentError(f"{name}: not a .yaml file or an experiment{suggest(name, bundled)}")
    return bundled[name]


def _read(path: Path) -> Entry:
    try:
        text = read_text(path)
    except ValueError as error:
        raise ExperimentError(f"{path}: this {error}") from None
    mistakes: list[Mistake] = []
    document = DocumentReader(text, str(path), Allowance(), mistakes).read()
    if not isinstance(document.data, dict):
        mistakes.append(Mistake(document.location, "an experiment needs 'strategies' and 'data'"))
    if mistakes:
        raise StrategyError(*mistakes)
    return document


def _beside(folder: Path, names: Any) -> Any:
    """Paths in a file are relative to it. Other names are of the hub, a server or our own."""
    if isinstance(names, list):
        return [_beside(folder, name) for name in names]
    if isinstance(names, dict):
        keys = ["source"] if "source" in names else list(names)
        return names | {key: _beside(folder, names[key]) for key in keys}
    if not isinstance(names, str):
        return names
    looks_like_path = is_path(names) or "." in names
    exists = os.path.exists(folder / names)  # noqa: PTH110 (Path's raises on a long name)
    return str((folder / names).absolute()) if looks_like_path and exists else names


def _mistake(problem: Any, document: Entry | None, given: Mapping[str, Any]) -> Mistake:
    steps = problem["loc"]
    key = next((step for step in reversed(steps) if isinstance(step, str)), steps[0])
    location = Location("the experiment")
    if document is not None and steps[0] not in given:
        location = _locate(document, steps)
    if problem["type"] == "missing":
        return Mistake(location, f"'{key}' is missing")
    if problem["type"] in ("extra_forbidden", "invalid_key"):
        known = (Experiment if len(steps) == 1 else Data).model_fields
        return Mistake(location, f"unknown key '{key}'{suggest(key, known)}")
    # Without the steps above the key, or a key of an item of `data` would read as a list.
    return Mistake(location, explain(key, {**problem, "loc": steps[steps.index(key) :]}))


def _locate(entry: Entry, steps: tuple[Any, ...]) -> Location:
    location = entry.location
    for step in steps:
        if isinstance(entry.data, dict) and step in entry.data:
            location, entry = entry.keys[step], entry.data[step]
        elif isinstance(entry.data, list) and isinstance(step, int):
            entry = entry.data[step]
            location = entry.location
    return location
