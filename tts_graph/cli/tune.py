"""`tts-graph tune`: fit a gate to a run, and write it as a strategy file."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tts_graph.cli.terminal import note, plain, stdout
from tts_graph.errors import TtsGraphError

if TYPE_CHECKING:
    from tts_graph.evals.tuning.findings import Tuning
    from tts_graph.evals.tuning.gate import Target

GATE_NAME = "gate.yaml"


def tune(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of an eval.")],
    cost: Annotated[
        str | None,
        typer.Option(
            metavar="TOKENS",
            help="The most tokens a question, on average. 3x is three times the direct answer's.",
        ),
    ] = None,
    accuracy: Annotated[
        str | None, typer.Option(metavar="PERCENT", help="The least accuracy, such as 70.")
    ] = None,
    direct: Annotated[
        str | None,
        typer.Option(metavar="STRATEGY", help="What answers first. Default: the cheapest."),
    ] = None,
    scaled: Annotated[
        list[str] | None,
        typer.Option(metavar="STRATEGY", help="What it may escalate to. Default: any other."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model, if the run has several.")
    ] = None,
    data: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Fit to only this data set.")
    ] = None,
    max_tokens: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Which of the run's budgets. Default: the largest."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=f"Where the strategy goes. Default: DIR/{GATE_NAME}."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace that file.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Fit a gate that scales only when the direct answer is unsure, and write it as a strategy."""
    from tts_graph.evals.store import open_store
    from tts_graph.evals.tuning import findings
    from tts_graph.evals.tuning.contenders import Selection
    from tts_graph.evals.tuning.strategy_file import write_gate

    target, is_relative = _read_target(cost, accuracy)
    selection = Selection(direct, scaled or (), model, data or (), max_tokens)
    with open_store(folder) as store:
        tuning = findings.tune(store, selection, target, relative=is_relative)
    path = (out or folder / GATE_NAME).expanduser()
    write_gate(tuning, path, overwrite=force)
    if as_json:
        typer.echo(json.dumps(_as_json(tuning, path), indent=2))
    else:
        _print(tuning)
    note(f"Wrote {path}")


def _read_target(cost: str | None, accuracy: str | None) -> "tuple[Target, bool]":
    """The target, and whether it is a multiple of the direct answer's cost."""
    from tts_graph.evals.tuning.gate import Target

    if cost is not None and accuracy is None:
        if not 0 < (tokens := _number(cost.removesuffix("x"))) < math.inf:
            raise TtsGraphError(f"--cost takes tokens, as in 800, or a multiple, as in 3x: {cost}")
        return Target("cost", tokens), cost.endswith("x")
    if accuracy is not None and cost is None:
        # 0.7 is far more often meant as 70% than as itself.
        if not 1 < (percent := _number(accuracy.removesuffix("%"))) <= 100:
            raise TtsGraphError(f"--accuracy takes a percentage above 1, as in 70: {accuracy}")
        return Target("accuracy", percent / 100), False
    raise TtsGraphError("give one target, such as --cost 3x, --cost 800 or --accuracy 70")


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _as_json(tuning: "Tuning", path: Path) -> dict[str, Any]:
    return {
        "file": str(path),
        "direct": tuning.direct.label,
        "scaled": tuning.scaled.label,
        "threshold": tuning.threshold,
        "target": {tuning.target.kind: tuning.target.value},
        "rows": tuning.rows,
        "never": asdict(tuning.never),
        "always": {label: asdict(figures) for label, figures in tuning.always.items()},
        "cross_validated": asdict(tuning.cross_validated),
        "in_sample": asdict(tuning.in_sample),
        "gain": asdict(tuning.gain),
        "warnings": tuning.warnings,
    }


def _print(tuning: "Tuning") -> None:
    from rich import box
    from rich.table import Table

    from tts_graph.evals.report.wording import count, interval, number, percent, share
    from tts_graph.evals.tuning.findings import describe_gain, describe_target

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("Scale", overflow="fold")
    for header in ("Right %", "95% interval", "Tokens", "Escalated"):
        table.add_column(header, justify="right", no_wrap=True)
    lines = {
        f"never: {tuning.direct.label}": tuning.never,
        **{f"always: {label}": figures for label, figures in tuning.always.items()},
        "gate, cross-validated": tuning.cross_validated,
        "gate, in-sample": tuning.in_sample,
    }
    for name, figures in lines.items():
        # An interval around a figure that was fitted would claim more than is known.
        doubt = "" if figures is tuning.in_sample else interval(figures.accuracy)
        cells = (percent(figures.accuracy.value), doubt, number(figures.cost))
        table.add_row(plain(name), *cells, share(figures.escalated))
    model, rows = tuning.direct.variants[0].model, count(tuning.rows, "row")
    stdout.print(plain(f"{model} on {rows}, for {describe_target(tuning.target)}", "bold"), table)
    if tuning.threshold:
        rule = (
            f"The gate runs {tuning.scaled.label} when the confidence of {tuning.direct.label} is "
            f"below {tuning.threshold}. Its gain over never: {describe_gain(tuning.gain)}."
        )
        stdout.print(plain(rule))
    for warning in tuning.warnings:
        stdout.print(plain(warning, "yellow"))
