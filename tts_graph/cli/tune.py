"""`tts-graph tune`: fit a gate to a run, and write it as a strategy file."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tts_graph.cli.terminal import note, stdout
from tts_graph.errors import TtsGraphError

if TYPE_CHECKING:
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
    from tts_graph.evals.tuning.terminal import print_tuning

    target, is_relative = _read_target(cost, accuracy)
    selection = Selection(direct, scaled or (), model, data or (), max_tokens)
    with open_store(folder) as store:
        tuning = findings.tune(store, selection, target, relative=is_relative)
    path = (out or folder / GATE_NAME).expanduser()
    write_gate(tuning, path, overwrite=force)
    if as_json:
        typer.echo(json.dumps({"file": str(path), **findings.as_json(tuning)}, indent=2))
    else:
        print_tuning(tuning, stdout)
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
