"""`tts-graph check`: report every mistake in strategy files, without loading a model."""

from typing import Annotated

import typer

from tts_graph.dsl.loader import load_strategy
from tts_graph.dsl.mistakes import Mistake, StrategyError, printable


def check(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Strategy files, or bundled names.")
    ],
) -> None:
    """Report every mistake in strategy files, without loading a model."""
    mistakes: dict[Mistake, None] = {}  # once each, though several files may include one
    for file in files:
        try:
            load_strategy(file)
        except StrategyError as error:
            mistakes |= dict.fromkeys(error.mistakes)
        else:
            typer.echo(printable(f"{file}: ok"))
    for mistake in mistakes:
        typer.echo(str(mistake), err=True)
    if mistakes:
        raise typer.Exit(2)
