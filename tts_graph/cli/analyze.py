"""`tts-graph analyze`: the paper's analyses, on any strategy and data."""

import functools
import inspect
import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table

from tts_graph.cli.evaluate import evaluate, run_with_progress
from tts_graph.cli.param_flags import StrategyCommand
from tts_graph.cli.terminal import note, plain, stderr, stdout
from tts_graph.errors import TtsGraphError

if TYPE_CHECKING:
    from tts_graph.evals.analyses.base import Analysis
    from tts_graph.evals.running.summary import Summary

EXPORTS = "analyses"
KV_DROP_ROWS = 300
_MOST_LINES = 11
_ONLY_FOR_EVAL = ("dry_run", "time_alone")

Options = dict[str, Any]
RunFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of rationales.")]
_own = functools.partial(typer.Option, rich_help_panel="Analysis")

analyze = typer.Typer(no_args_is_help=True, help="Run one of the paper's analyses.")


def _with_eval_options(choose: Callable[..., "Analysis"]) -> Callable[..., None]:
    """A command that is `eval` with the analysis that `choose` makes from its own options."""
    _, *own = inspect.signature(choose).parameters.values()
    of_eval = inspect.signature(evaluate).parameters.values()
    shared = [part for part in of_eval if part.name not in _ONLY_FOR_EVAL]

    @functools.wraps(choose)
    def command(**given: Any) -> None:
        chosen = {part.name: given.pop(part.name) for part in own}
        given["ctx"].obj = functools.partial(_run, choose(given, **chosen))
        evaluate(**given)

    parameters = [part.replace(kind=part.KEYWORD_ONLY) for part in (*own, *shared)]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {part.name: part.annotation for part in parameters}
    return command


@analyze.command(cls=StrategyCommand)
@_with_eval_options
def attention(
    options: Options,
    heat_step: Annotated[
        int, _own(metavar="N", min=0, help="The generated token whose attention is mapped.")
    ] = 0,
) -> "Analysis":
    """Measure the attention on the image, the prompt and the chain at each generated token."""
    from tts_graph.evals.analyses.attention.measure import Attention

    return Attention(heat_step)


@analyze.command(cls=StrategyCommand)
@_with_eval_options
def kv_drop(
    options: Options,
    steps: Annotated[
        str, _own(metavar="N,...", help="Drop the image after so many generated tokens.")
    ] = "20,50,100,200,300",
) -> "Analysis":
    """Measure accuracy when the image leaves the cache part way through each chain.

    Without --limit or --experiment, it takes a seeded sample of 300 rows.
    """
    numbers = [text.strip() for text in steps.split(",")]
    if not all(text.isdecimal() and len(text) < 10 for text in numbers):
        raise TtsGraphError(f"--steps takes whole numbers, such as 20,50,100, not {steps!r}")
    if options["limit"] is None and options["experiment"] is None:
        options["limit"] = KV_DROP_ROWS
    from tts_graph.evals.analyses.kv_drop.measure import KvDrop

    return KvDrop([int(text) for text in numbers])


@analyze.command(cls=StrategyCommand)
@_with_eval_options
def rationales(
    options: Options,
    judge: Annotated[
        str | None, _own(metavar="NAME", help="The judge's model. Default: each judges itself.")
    ] = None,
    judge_base_url: Annotated[
        str | None, _own(metavar="URL", help="The judge's server. Default: where --model runs.")
    ] = None,
    prefixes: Annotated[
        int, _own(metavar="N", min=0, help="The most prefixes of a chain that the judge reads.")
    ] = 10,
    sufficiency: Annotated[
        Path | None, _own(metavar="FILE", help="The judge's strategy for a whole chain.")
    ] = None,
    dynamics: Annotated[
        Path | None, _own(metavar="FILE", help="The judge's strategy for a prefix.")
    ] = None,
) -> "Analysis":
    """Have a judge that sees no image answer from each chain, and from its growing prefixes."""
    from tts_graph.evals.analyses.rationales.measure import Rationales
    from tts_graph.models import ModelLoader

    if judge_base_url and not judge:
        raise TtsGraphError("--judge-base-url needs --judge, the name that the server knows")
    place = {name: options[name] for name in ("base_url", "device", "dtype", "image_size")}
    loader = ModelLoader(base_url=judge_base_url) if judge_base_url else ModelLoader(**place)
    load_judge = functools.partial(loader.backend, judge) if judge else None
    return Rationales(load_judge, prefixes=prefixes, sufficiency=sufficiency, dynamics=dynamics)


@analyze.command()
def sheet(
    folder: RunFolder,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A new .csv file.")],
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="The most rationales.")] = 100,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes which are drawn.")] = 0,
) -> None:
    """Write a sheet of judged rationales for people to label."""
    from tts_graph.evals.analyses.rationales.sheet import UNSURE, write_sheet
    from tts_graph.evals.report.wording import count
    from tts_graph.evals.store import open_store

    with open_store(folder) as store:
        written = write_sheet(store, file, limit, seed)
    note(
        f"Wrote {count(written, 'rationale')} to {file}. "
        f"Under 'label', put the answer that each supports, or '{UNSURE}'."
    )


@analyze.command()
def agreement(
    folder: RunFolder,
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Filled sheets, one for each person.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Compare filled sheets with the judge: agreement and Cohen's kappa."""
    from tts_graph.evals.analyses.rationales import sheet as sheets
    from tts_graph.evals.store import open_store

    with open_store(folder) as store:
        results = {str(file): sheets.agreement(store, file) for file in files}
    if as_json:
        listed = [{"sheet": name, **found} for name, found in results.items()]
        typer.echo(json.dumps({"results": listed}, indent=2))
        return
    for name, found in results.items():
        _print(name, [{"compared": what, **figures} for what, figures in found.items()])


def _run(analysis: "Analysis", out: Path, keys: Options, as_json: bool) -> None:
    from tts_graph.evals.analyses.export import export_analysis
    from tts_graph.evals.analyses.views import views
    from tts_graph.evals.store import open_store

    summary = run_with_progress(out, keys | {"analysis": analysis})
    folder = out.expanduser() / EXPORTS
    with open_store(out) as store:
        shown = views(store, analysis.name, store.variants())
        export_analysis(shown, folder)
    if as_json:
        results = [subject.columns | dict(view.summaries()) for subject, view in shown]
        calls = {name: getattr(summary, name) for name in ("generated_calls", "reused_calls")}
        typer.echo(json.dumps({"results": results, **calls}, indent=2))
    else:
        for subject, view in shown:
            for name, lines in view.summaries().items():
                _print(f"{name}: {subject.title}, {subject.variant.model}", lines)
    note(f"Numbers and plots are in {folder}{os.sep}; 'tts-graph report' puts them in the page.")
    _conclude(summary)


def _conclude(summary: "Summary") -> None:
    note(f"{summary.generated_calls:,} calls made, {summary.reused_calls:,} reused.")
    if summary.last_error:
        message = (
            "Some rows failed and are left out. The same command tries them again. "
            f"The last error:\n{summary.last_error}"
        )
        stderr.print(plain(message, "red"), soft_wrap=True)
        raise typer.Exit(1)


def _print(title: str, lines: Sequence[Mapping[str, Any]]) -> None:
    """Evenly spaced lines of a long table, without its intervals. The files have them all."""
    stdout.print(plain(title, "bold"), soft_wrap=True)
    if not lines:
        stdout.print("Nothing to measure: this needs chains with an image, or rationales.")
        return
    table = Table(box=None, pad_edge=False)
    names = [name for name in lines[0] if not name.endswith(("_low", "_high"))]
    for name in names:
        table.add_column(name.replace("_", " "), justify="right")
    stride = -(-len(lines) // _MOST_LINES)
    for line in lines[::stride]:
        table.add_row(*(plain(_cell(line[name])) for name in names))
    stdout.print(table)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return "–" if value is None else str(value)
