"""`tts-graph serve`: strategies behind an OpenAI-compatible server."""

import os
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from tts_graph.cli.model_options import ModelOptions, with_model_options
from tts_graph.cli.param_flags import SetOption, given_params
from tts_graph.cli.terminal import note
from tts_graph.errors import TtsGraphError
from tts_graph.server.limits import DEFAULT_CALLS, DEFAULT_SECONDS, Capacity

if TYPE_CHECKING:
    from tts_graph.dsl.strategy import Strategy
    from tts_graph.graph_runtime.graph import StrategyGraph

_LIMITS = "Limits for each question"
_USUAL = Capacity()


@with_model_options
def serve(
    ctx: typer.Context,
    strategies: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="STRATEGY...",
            help="Bundled strategies' names, or YAML files. Default: all bundled strategies.",
        ),
    ] = None,
    host: Annotated[
        str,
        typer.Option(
            metavar="ADDRESS",
            help="Where to listen. Any but loopback needs a key in TTS_GRAPH_SERVER_API_KEY.",
        ),
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="The port, or 0 for any free one.")
    ] = 8000,
    max_requests: Annotated[
        int, typer.Option(metavar="N", min=1, help="The most requests at once; more get 429.")
    ] = _USUAL.requests,
    max_body_mib: Annotated[
        int, typer.Option(metavar="N", min=1, help="The largest request, in MiB.")
    ] = _USUAL.body_mib,
    assignments: SetOption = None,
    limit_calls: Annotated[
        int, typer.Option(metavar="N", help="The most calls.", rich_help_panel=_LIMITS)
    ] = DEFAULT_CALLS,
    limit_seconds: Annotated[
        float, typer.Option(metavar="N", help="The most seconds.", rich_help_panel=_LIMITS)
    ] = DEFAULT_SECONDS,
    *,
    options: ModelOptions,
) -> None:
    """Serve strategies to OpenAI clients. A request's model names a strategy.

    A param given as a flag, such as --k 3, becomes the default of the strategies that declare it.
    """
    from tts_graph.server.access import KEY_VARIABLE
    from tts_graph.server.listening import Server, base_url, bind

    served = _load_strategies(strategies)
    declared = {name: param for strategy in served for name, param in strategy.params.items()}
    given = given_params(ctx, assignments, declared)
    options = replace(options, limit_calls=limit_calls, limit_seconds=limit_seconds)
    api_key = os.environ.get(KEY_VARIABLE, "").strip() or None
    # Before the model loads, so that a port in use is reported at once.
    with bind(host, port, has_key=api_key is not None) as bound:
        graphs = _compile(served, given, options)
        from tts_graph.server.app import create_app

        app = create_app(graphs, Capacity(max_requests, max_body_mib), api_key)
        names = ", ".join(strategy.name for strategy in served)
        about = f"Strategies: {names}\nServing at {base_url(bound)}"
        Server(app, on_start=lambda: note(about)).run([bound])


def _load_strategies(names: list[str] | None) -> list["Strategy"]:
    from tts_graph.dsl.catalog import bundled_strategies
    from tts_graph.dsl.loader import load_strategy

    bundled = [name for name, path in bundled_strategies().items() if path.parent.name != "nodes"]
    strategies = [load_strategy(name) for name in names or bundled]
    name, count = Counter(each.name.replace("-", "_") for each in strategies).most_common(1)[0]
    if count > 1:
        raise TtsGraphError(f"{count} strategies are called '{name}'; a request could not choose")
    return strategies


def _compile(
    strategies: list["Strategy"], given: dict[str, str], options: ModelOptions
) -> list["StrategyGraph"]:
    if unused := given.keys() - {name for strategy in strategies for name in strategy.params}:
        raise TtsGraphError(f"no strategy to be served has a param '{min(unused)}'")
    params = [
        strategy.bind({key: given[key] for key in given.keys() & strategy.params}, from_text=True)
        for strategy in strategies
    ]
    from tts_graph.graph_runtime.graph import compile_strategy
    from tts_graph.graph_runtime.primitives.sample import DEFAULT_MAX_TOKENS

    # Always with a cap, or a param that a node takes for its budget could lift it.
    setup = replace(options, max_tokens=options.max_tokens or DEFAULT_MAX_TOKENS).load(strategies)
    return [
        compile_strategy(each, setup, own) for each, own in zip(strategies, params, strict=True)
    ]
