"""`tts-graph score`: the official metrics of a predictions file."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tts_graph.cli.model_options import read_pairs
from tts_graph.cli.terminal import plain, warn

if TYPE_CHECKING:
    from tts_graph.evals.benchmarks import Tally
    from tts_graph.evals.scoring import ScoredFile


def score(
    file: Annotated[Path, typer.Argument(help="CSV, TSV, JSONL, JSON, Parquet or XLSX.")],
    benchmark: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use this benchmark's columns and metrics.")
    ] = None,
    response_column: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="The column of replies. Default: response, prediction or the like.",
        ),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=COLUMN", help="Read a field from this column."),
    ] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Score only these rows.")
    ] = None,
    split: Annotated[str | None, typer.Option(metavar="SHEET", help="A workbook's sheet.")] = None,
    keep_bad_rows: Annotated[
        bool, typer.Option("--keep-bad-rows", help="Count bad rows as wrong instead of stopping.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
) -> None:
    """Score a predictions file, ours or another tool's, with no model."""
    from tts_graph.evals.scoring import score_file

    columns = read_pairs(column, "--column", "FIELD=COLUMN")
    if response_column is not None:
        columns["response"] = response_column
    scored = score_file(
        file,
        benchmark,
        columns=columns,
        where=read_pairs(where, "--where", "COLUMN=VALUE"),
        sheet=split,
        keep_bad_rows=keep_bad_rows,
    )
    for warning in _warnings(scored):
        warn(warning)
    typer.echo(json.dumps(_as_json(scored), indent=2) if as_json else plain(_as_text(scored)).plain)


def _warnings(scored: "ScoredFile") -> Iterator[str]:
    from tts_graph.evals.rows import describe_problems

    benchmark, rows = scored.benchmark, scored.scores.total.rows
    if scored.problems:
        yield describe_problems(scored.problems, rows + scored.without_gold)
    if scored.without_gold:
        yield f"Rows without a gold answer, which are not scored: {scored.without_gold}."
    if benchmark.size not in (None, rows):
        yield f"The scores cover {rows} rows; all of {benchmark.title} has {benchmark.size}."


def _as_json(scored: "ScoredFile") -> dict[str, object]:
    return {
        "benchmark": scored.benchmark.name,
        **_tally_as_json(scored.scores.total),
        "unanswered": scored.unanswered,
        "without_gold": scored.without_gold,
        "bad_rows": scored.problems,
        "metrics": scored.scores.metrics,
        "categories": {
            field: {name: _tally_as_json(tally) for name, tally in tallies.items()}
            for field, tallies in scored.scores.categories.items()
        },
    }


def _tally_as_json(tally: "Tally") -> dict[str, object]:
    return {"rows": tally.rows, "correct": tally.correct, "accuracy": tally.accuracy}


def _as_text(scored: "ScoredFile") -> str:
    scores, total = scored.scores, scored.scores.total
    categories = {name for tallies in scores.categories.values() for name in tallies}
    lines = [
        f"{scored.benchmark.title}: {total.correct} of {total.rows} correct, "
        f"{scored.unanswered} unanswered",
        *(_line(name, value) for name, value in scores.metrics.items() if name not in categories),
    ]
    for field, tallies in scores.categories.items():
        lines += ["", f"By {field}"]
        lines += [
            f"{_line(name, tally.correct / tally.rows)} ({tally.correct}/{tally.rows})"
            for name, tally in tallies.items()
        ]
    return "\n".join(lines)


def _line(name: str, fraction: float) -> str:
    return f"{fraction:9.2%}  {name}"
