"""`tts-graph eval`: strategies on a benchmark or on your own data."""

import functools
import json
import os
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tts_graph.cli.eval_progress import EvalProgress
from tts_graph.cli.model_options import ModelOptions, read_pairs, with_model_options
from tts_graph.cli.param_flags import SetOption, given_params
from tts_graph.cli.terminal import note, plain, stderr, stdout
from tts_graph.errors import TtsGraphError
from tts_graph.graph_runtime.limits import Limits

if TYPE_CHECKING:
    from tts_graph.evals.running.forecast import Forecast
    from tts_graph.evals.running.summary import Summary

_data = functools.partial(typer.Option, rich_help_panel="Data")
_running = functools.partial(typer.Option, rich_help_panel="Running")


@with_model_options
def evaluate(
    ctx: typer.Context,
    strategies: Annotated[
        list[str] | None,
        typer.Argument(metavar="STRATEGY...", help="Bundled strategies' names, or YAML files."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run's folder. An existing run is added to."),
    ] = None,
    experiment: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="An experiment file, or 'paper'. Flags replace its keys."
        ),
    ] = None,
    assignments: SetOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count the calls, and load no model.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
    data: Annotated[
        list[str] | None,
        _data(
            metavar="NAME_OR_PATH", help="A benchmark, a hub id, a folder or a file. Repeatable."
        ),
    ] = None,
    benchmark: Annotated[
        str | None, _data(metavar="NAME", help="Use this benchmark's columns and metrics.")
    ] = None,
    column: Annotated[
        list[str] | None, _data(metavar="FIELD=COLUMN", help="Read a field from this column.")
    ] = None,
    split: Annotated[
        str | None, _data(metavar="NAME", help="A data set's split, or a workbook's sheet.")
    ] = None,
    config: Annotated[str | None, _data(metavar="NAME", help="A hub data set's config.")] = None,
    images: Annotated[
        str | None, _data(metavar="POLICY", help="required (the default), optional or ignore.")
    ] = None,
    limit: Annotated[
        int | None, _data(metavar="N", min=1, help="A seeded sample of each data set's rows.")
    ] = None,
    keep_bad_rows: Annotated[
        bool, _data("--keep-bad-rows", help="Count bad rows as wrong instead of stopping.")
    ] = False,
    time_alone: Annotated[
        bool, _running("--time-alone", help="Then time each strategy on each row, by itself.")
    ] = False,
    concurrency: Annotated[
        int | None,
        _running(metavar="N", min=1, help="Calls in flight. Default: 320; for a server, 32."),
    ] = None,
    workers: Annotated[
        int | None, _running(metavar="N", min=1, help="Run this many engines, on Ray.")
    ] = None,
    ray_address: Annotated[
        str | None, _running(metavar="ADDRESS", help="Put the workers on this Ray cluster.")
    ] = None,
    gpus_per_worker: Annotated[
        float | None, _running(metavar="N", min=0, help="Default: 1, if there are any.")
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            "--model", metavar="NAME", rich_help_panel="Model", help="As for run. Repeatable."
        ),
    ] = None,
    max_tokens: Annotated[
        list[str] | None,
        typer.Option(metavar="N,...", rich_help_panel="Decoding", help="Token budgets to compare."),
    ] = None,
    *,
    options: ModelOptions,
) -> None:
    """Evaluate strategies on a benchmark or your own data. The same command resumes.

    The strategies' params are flags too, and take several values: --k 1,2,3.
    """
    reading = _given(benchmark=benchmark, split=split, config=config, images=images)
    reading |= _given(columns=read_pairs(column, "--column", "FIELD=COLUMN"))
    if not (experiment or (strategies and data)):
        raise TtsGraphError("name strategies and --data, as in: eval baseline cot --data mmstar")
    if reading and not data:
        raise TtsGraphError("--benchmark, --column, --split, --config and --images need --data")
    keys = _given(
        strategies=strategies,
        data=[{"source": source, **reading} for source in _split(data or ())],
        models=_split(model or ()),
        max_tokens=[int(text) if text.isdecimal() else text for text in _split(max_tokens or ())],
        roles=options.roles,
        seed=options.seed if _was_typed(ctx, "seed") else None,
        limit=limit,
        prefill=options.prefill,
        dtype=options.dtype,
        image_size=options.image_size,
        keep_bad_rows=keep_bad_rows or None,
        time_alone=time_alone or None,
    )
    keys["params"] = _swept_params(ctx, assignments, keys, experiment)
    if dry_run:
        _forecast(keys, experiment, options.limits, as_json)
        return
    if out is None:
        raise TtsGraphError("--out is missing: name a folder for the run, such as runs/first")
    keys |= _given(
        experiment=experiment,
        limits=options.limits,
        base_url=options.base_url,
        device=options.device,
        concurrency=concurrency,
        workers=workers,
        ray_address=ray_address,
        gpus_per_worker=gpus_per_worker,
    )
    # A command that shares these options, such as an analysis, runs and prints in its own way.
    (ctx.obj or _run)(out, keys, as_json)


def _run(out: Path, keys: dict[str, Any], as_json: bool) -> None:
    # Before the run, so that a missing extra does not show only at its end.
    from tts_graph.evals.report.terminal import print_summary

    summary = run_with_progress(out, keys)
    if as_json:
        typer.echo(json.dumps(asdict(summary), indent=2))
    else:
        print_summary(out, stdout)
    _conclude(summary)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, [], {})}


def _split(values: Iterable[str]) -> list[str]:
    """A comma separates values, unless it is part of a file's name."""
    parts = ([value] if os.path.exists(value) else value.split(",") for value in values)  # noqa: PTH110
    return [part.strip() for group in parts for part in group]


def _was_typed(ctx: typer.Context, option: str) -> bool:
    source = ctx.get_parameter_source(option)
    return source is not None and source.name == "COMMANDLINE"


def _swept_params(
    ctx: typer.Context, assignments: list[str] | None, keys: dict[str, Any], file: str | None
) -> dict[str, str]:
    from tts_graph.evals.running.experiment import make_experiment
    from tts_graph.evals.running.sweep import FlagText, load_strategies

    strategies = load_strategies(make_experiment(keys, file).strategies)
    declared = {name: param for strategy in strategies for name, param in strategy.params.items()}
    return {name: FlagText(text) for name, text in given_params(ctx, assignments, declared).items()}


def _forecast(keys: dict[str, Any], file: str | None, limits: Limits, as_json: bool) -> None:
    from tts_graph.evals.running.experiment import make_experiment
    from tts_graph.evals.running.forecast import forecast

    counts = forecast(make_experiment(keys, file), limits)
    typer.echo(json.dumps(asdict(counts), indent=2) if as_json else _in_words(counts))


def _in_words(counts: "Forecast") -> str:
    return (
        f"Models: {counts.models:,}. Rows: {counts.rows:,}. "
        f"Strategies, times their params and budgets: {counts.arms:,}.\n"
        f"{counts.calls:,} call{'s' * (counts.calls != 1)} if every reply is short and puts its "
        "answer in tags;\n"
        f"{counts.most_calls:,} if every reply runs into its budget and needs a second round."
    )


def run_with_progress(out: Path, keys: dict[str, Any]) -> "Summary":
    import tts_graph.evaluation
    from tts_graph.evals.store.schema import RESUME_ADVICE

    progress = EvalProgress()
    try:
        with progress.shown():
            return tts_graph.evaluation.evaluate(out=out, on_status=progress.update, **keys)
    except KeyboardInterrupt:
        note(f"Stopped. {RESUME_ADVICE}")
        raise typer.Exit(130) from None


def _conclude(summary: "Summary") -> None:
    note(f"{summary.generated_calls:,} calls made, {summary.reused_calls:,} reused.")
    if failed := sum(result.failed for result in summary.results):
        message = (
            f"Failed results, which count as wrong: {failed:,}. The same command tries them again. "
            f"The last error:\n{summary.last_error}"
        )
        stderr.print(plain(message, "red"), soft_wrap=True)
        raise typer.Exit(1)
