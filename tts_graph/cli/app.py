"""The `tts-graph` command."""

from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from tts_graph.cli.check import check
from tts_graph.cli.param_flags import StrategyCommand
from tts_graph.cli.run import run
from tts_graph.cli.score import score
from tts_graph.cli.terminal import plain, show_log_lines, stderr
from tts_graph.errors import TtsGraphError


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except TtsGraphError as error:
            stderr.print(plain(error, "red"), soft_wrap=True)
            raise typer.Exit(2) from None


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(version("tts-graph"))
        raise typer.Exit


app = typer.Typer(
    name="tts-graph",
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command(cls=StrategyCommand)(run)
app.command()(check)
app.command()(score)


@app.callback()
def _before_any_command(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Test-time scaling for vision-language models."""
    show_log_lines()


def main() -> None:
    app(prog_name="tts-graph")
