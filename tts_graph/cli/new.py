"""`tts-graph new` and `tts-graph schema`: a strategy file to edit, and help for the editor."""

import contextlib
import json
import shlex
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from tts_graph.dsl.mistakes import printable, suggest
from tts_graph.errors import TtsGraphError

SCHEMA_FILE = "tts-graph.schema.json"
_SCHEMA_LINE = f"# yaml-language-server: $schema=./{SCHEMA_FILE}\n"


def new(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="The file to write; .yaml is added if missing.")
    ],
    source: Annotated[
        str | None,
        typer.Option("--from", metavar="STRATEGY", help="Copy this bundled strategy instead."),
    ] = None,
) -> None:
    """Write a commented strategy file to start from.

    The schema for editors goes beside it. No file is ever overwritten.
    """
    path = _path_for(name)
    text = _SCHEMA_LINE + _starting_text(source)
    try:
        _create(path, text)
    except FileExistsError:
        raise TtsGraphError(f"{path} already exists; choose another name") from None
    with contextlib.suppress(FileExistsError):
        _create(path.with_name(SCHEMA_FILE), _schema_text())
    argument = shlex.quote(f"./{path}" if str(path).startswith("-") else str(path))
    typer.echo(printable(f"Wrote {path}. Edit it, and then:"))
    for command in ("check {}", "run {} --dry-run", "run {}"):
        typer.echo(printable(f"  tts-graph {command.format(argument)}"))


def schema() -> None:
    """Print the JSON Schema of strategy files, for completion and help in editors."""
    typer.echo(_schema_text(), nl=False)


def _path_for(name: str) -> Path:
    from tts_graph.dsl.catalog import SUFFIXES

    if name.endswith(("/", "\\")) or not Path(name).name.strip(". "):
        raise TtsGraphError(f"{name!r} does not name a file; try 'tts-graph new my_strategy'")
    return Path(name if name.lower().endswith(SUFFIXES) else f"{name}.yaml")


def _starting_text(source: str | None) -> str:
    from tts_graph.dsl.catalog import bundled_strategies, find_bundled, read_text

    if source is None:
        return files("tts_graph.cli").joinpath("starter.yaml").read_text(encoding="utf-8")
    if bundled := find_bundled(source):
        return read_text(bundled)
    hint = suggest(source, bundled_strategies()) or "; 'tts-graph list' shows them"
    raise TtsGraphError(f"there is no bundled strategy called '{source}'{hint}")


def _schema_text() -> str:
    from tts_graph.dsl.schema import strategy_schema

    return json.dumps(strategy_schema(), indent=2) + "\n"


def _create(path: Path, text: str) -> None:
    """Raises FileExistsError for whatever is at the path, a broken link included."""
    try:
        if not path.parent.exists():
            path.parent.mkdir(parents=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise
    except OSError as error:
        raise TtsGraphError(f"{path} cannot be written: {error.strerror}") from None
