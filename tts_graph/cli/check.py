"""`tts-graph check`: report every mistake in strategy files, without loading a model."""

from typing import Annotated

import typer

from tts_graph.dsl.mistakes import Mistake, StrategyError, printable


def check(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Strategy files, or bundled names.")
    ],
    strict: Annotated[bool, typer.Option("--strict", help="Exit 2 for a warning too.")] = False,
) -> None:
    """Report every mistake in strategy files, and warn of likely ones, without a model."""
    from tts_graph.dsl.lint import find_warnings
    from tts_graph.dsl.loader import load_strategy

    reported: set[Mistake] = set()  # once each, though several files may include one
    has_failed = False
    for file in files:
        try:
            warnings = find_warnings(load_strategy(file))
        except StrategyError as error:
            _report(error.mistakes, "", reported)
            has_failed = True
        else:
            _report(tuple(warnings), "warning: ", reported)
            verdict = f"{len(warnings)} warning{'s' * (len(warnings) > 1)}" if warnings else "ok"
            typer.echo(printable(f"{file}: {verdict}"))
            has_failed |= strict and bool(warnings)
    if has_failed:
        raise typer.Exit(2)


def _report(mistakes: tuple[Mistake, ...], label: str, reported: set[Mistake]) -> None:
    for mistake in mistakes:
        if mistake not in reported:
            typer.echo(str(Mistake(mistake.location, label + mistake.message)), err=True)
    reported.update(mistakes)
