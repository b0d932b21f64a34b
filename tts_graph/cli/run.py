"""`tts-graph run`: one question through one strategy."""

import json
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tts_graph.cli.model_options import ModelOptions, with_model_options
from tts_graph.cli.param_flags import SetOption, given_params
from tts_graph.cli.terminal import note
from tts_graph.errors import TtsGraphError
from tts_graph.graph_runtime.short_chains import short_chains_notice

if TYPE_CHECKING:
    from tts_graph.graph_runtime.graph import StrategyGraph
    from tts_graph.graph_runtime.state import Finished, Result
    from tts_graph.graph_runtime.task import Task

EXAMPLE_QUESTION = "Which region sold the most bicycles?"
EXAMPLE_CHOICES = ("North", "South", "East", "West")


@with_model_options
def run(
    ctx: typer.Context,
    strategy: Annotated[
        str, typer.Argument(metavar="STRATEGY", help="A bundled strategy's name, or a YAML file.")
    ],
    question: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What to ask. Default: a bundled example.")
    ] = None,
    image: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="An image to ask about. Repeatable.")
    ] = None,
    choice: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT", help="An answer to choose from; they are lettered in order. Repeatable."
        ),
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option(
            "--kind",
            metavar="KIND",
            help="choice, multi_choice, yes_no or open. Default: choice with --choice, else open.",
        ),
    ] = None,
    assignments: SetOption = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the result, with every call, as JSON.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print every prompt, without loading a model.")
    ] = False,
    trace: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Write a page that shows every call."),
    ] = None,
    *,
    options: ModelOptions,
) -> None:
    """Answer one question with a strategy.

    The strategy's params are flags too, such as --k 3. 'run STRATEGY --help' lists them.
    """
    from tts_graph.dsl.loader import load_strategy

    if ctx.args:
        raise TtsGraphError(
            f"unexpected {ctx.args[0]!r}: a question goes in quotes after --question, "
            "and each image after an --image of its own"
        )
    checked = load_strategy(strategy)
    params = checked.bind(given_params(ctx, assignments, checked.params), from_text=True)
    task = _read_task(question, image, choice, kind)
    if dry_run:
        from tts_graph.cli.dry_run import print_dry_run

        if trace:
            raise TtsGraphError("--trace needs a real run; leave out --dry-run")
        print_dry_run(checked, params, task, options, as_json)
        return
    from tts_graph.cli.trace import Tracer

    tracer = Tracer(trace) if trace else None
    setup = options.load([checked])
    from tts_graph.graph_runtime.graph import compile_strategy

    graph = compile_strategy(checked, tracer.watching(setup) if tracer else setup, params)
    result, nodes = _run_live(graph, task)
    if as_json:
        about = {"strategy": checked.name, "model": setup.model.identity["model"]}
        typer.echo(json.dumps({**about, **result}, indent=2))
    else:
        from tts_graph.cli.summary import print_summary

        print_summary(result, task)
    if options.prefill is None and (notice := short_chains_notice(result["calls"])):
        note(f"\n{notice}")
    if tracer:
        tracer.write(f"{checked.name} on {setup.model.identity['model']}", task, result, nodes)


def _read_task(
    question: str | None, images: list[str] | None, choices: list[str] | None, kind: str | None
) -> "Task":
    from tts_graph.graph_runtime.task import read_task

    if question is not None:
        return read_task(question, images, choices, kind)
    if images or choices or kind:
        raise TtsGraphError("--image, --choice and --kind need a --question")
    note(f"No --question given, so using the bundled example, a bar chart:\n{EXAMPLE_QUESTION}")
    chart = files("tts_graph.cli").joinpath("example.png").read_bytes()
    return read_task(EXAMPLE_QUESTION, [chart], EXAMPLE_CHOICES)


def _run_live(graph: "StrategyGraph", task: "Task") -> tuple["Result", dict[str, "Finished"]]:
    from tts_graph.cli.progress import Progress

    progress = Progress(node.name for node in graph.strategy.nodes)
    given = {
        "question": task.stem,
        "images": task.images,
        "choices": task.choices,
        "kind": task.kind,
    }
    state: Any = None
    nodes: dict[str, Finished] = {}
    with progress.shown():
        for mode, chunk in graph.stream(given, stream_mode=["custom", "values"]):
            if mode == "custom":
                progress.update(chunk)
            else:
                state = chunk
                nodes |= state.get("finished") or {}
    result: Any = {key: state[key] for key in graph.output_channels if key in state}
    return result, nodes
