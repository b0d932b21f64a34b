"""The `tts-graph` command."""

import io
import sys
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from tts_graph.cli.analyze import analyze
from tts_graph.cli.bench import bench
from tts_graph.cli.check import check
from tts_graph.cli.evaluate import evaluate
from tts_graph.cli.help_page import Command, Group
from tts_graph.cli.new import new, schema
from tts_graph.cli.param_flags import StrategyCommand
from tts_graph.cli.report import report
from tts_graph.cli.run import run
from tts_graph.cli.score import score
from tts_graph.cli.serve import serve
from tts_graph.cli.show import list_strategies, show
from tts_graph.cli.terminal import plain, showing_remarks, stderr
from tts_graph.cli.tune import tune
from tts_graph.errors import TtsGraphError

_EXTRAS = {
    **dict.fromkeys(("datasets", "matplotlib", "openpyxl", "pandas", "pyarrow", "scipy"), "eval"),
    **dict.fromkeys(("fastapi", "uvicorn"), "serve"),
}


class _Commands(Group):
    """Turns a user's mistake, in any command, into a message and exit status 2."""

    def invoke(self, ctx: Any) -> Any:
        try:
            with showing_remarks():
                return super().invoke(ctx)
        except TtsGraphError as error:
            message = str(error)
        except ModuleNotFoundError as error:
            library = (error.name or "").partition(".")[0]
            if (extra := _EXTRAS.get(library)) is None:
                raise
            message = f"this needs {library}; install the extra: pip install 'tts-graph[{extra}]'"
        stderr.print(plain(message, "red"), soft_wrap=True)
        raise typer.Exit(2)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(version("tts-graph"))
        raise typer.Exit


app = typer.Typer(
    name="tts-graph",
    cls=_Commands,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command(cls=StrategyCommand, context_settings={"allow_extra_args": True})(run)
app.command("list")(list_strategies)
app.command(cls=StrategyCommand)(show)
app.command()(new)
app.command()(check)
app.command()(schema)
app.command("eval", cls=StrategyCommand)(evaluate)
app.command()(score)
app.command()(report)
app.add_typer(analyze, name="analyze", cls=Group)
app.command()(tune)
app.command(cls=StrategyCommand)(serve)
app.command()(bench)
# Typer has no setting for the class of a command that names none.
for _command in (*app.registered_commands, *analyze.registered_commands):
    if _command.cls is TyperCommand:
        _command.cls = Command


@app.callback()
def _before_any_command(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Test-time scaling for vision-language models."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A model can write what the output's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="tts-graph")
