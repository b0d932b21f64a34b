"""Strategies' params as flags: `--k 3`."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.panel import Panel
from rich.table import Table
from typer.core import TyperCommand, TyperOption

from tts_graph.cli.model_options import read_pairs
from tts_graph.cli.terminal import plain, stdout
from tts_graph.dsl.mistakes import suggest
from tts_graph.errors import TtsGraphError

if TYPE_CHECKING:
    from tts_graph.dsl.strategy import Param, Strategy

SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="PARAM=VALUE", help="A param whose name clashes with a flag. Repeatable."
    ),
]

_FLAGS = "tts_graph.param_flags"
_STRATEGIES = "tts_graph.strategies"


class StrategyCommand(TyperCommand):
    """A command whose arguments are strategies. It keeps unknown flags for `given_params`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = _options(ctx)
        flags: dict[str, str | None] = {}
        strategies, kept, rest = [], [], deque(args)
        while rest and rest[0] != "--":
            word = rest.popleft()
            flag, equals, value = word.partition("=")
            if flag in options or not word.startswith("--"):
                kept.append(word)
                if not word.startswith("-"):
                    strategies.append(word)
                elif rest and word in options and not options[word].is_flag:
                    kept.append(rest.popleft())
            elif equals:
                flags[flag] = value
            else:
                flags[flag] = rest.popleft() if rest and not rest[0].startswith("--") else None
        ctx.meta.update({_FLAGS: flags, _STRATEGIES: strategies})
        return super().parse_args(ctx, [*kept, *rest])

    def format_help(self, ctx: Any, formatter: Any) -> None:
        names = ctx.meta.get(_STRATEGIES, ())
        panels = [_params_panel(name, ctx) for name in names]
        super().format_help(ctx, formatter)
        for panel in panels:
            stdout.print(panel)


def given_params(
    ctx: typer.Context, assignments: Sequence[str] | None, declared: Mapping[str, "Param"]
) -> dict[str, str]:
    """The text given for each param, by a flag of its own or by --set."""
    given = {}
    for flag, text in ctx.meta[_FLAGS].items():
        name = flag.removeprefix("--").replace("-", "_")
        switch = declared.get(name) or declared.get(name.removeprefix("no_"))
        if text is None and switch and switch.type == "bool":
            given[switch.name] = "true" if switch.name == name else "false"
        elif name not in declared:
            known = [*map(_flag, declared), *_options(ctx)]
            hint = suggest(flag, known)
            params = ", ".join(map(_flag, declared)) or "none"
            hint = hint if "did you mean" in hint else f"; the strategy's params are: {params}"
            raise TtsGraphError(f"unknown option {flag}{hint}")
        elif text is None:
            raise TtsGraphError(f"{flag} needs a value")
        else:
            given[name] = text
    return given | read_pairs(assignments, "--set", "PARAM=VALUE")


def _options(ctx: Any) -> dict[str, TyperOption]:
    options = (part for part in ctx.command.get_params(ctx) if isinstance(part, TyperOption))
    return {flag: option for option in options for flag in (*option.opts, *option.secondary_opts)}


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _params_panel(name: str, ctx: Any) -> Panel:
    from tts_graph.dsl.loader import load_strategy

    strategy: Strategy = load_strategy(name)
    body = Table.grid()
    body.add_row(plain(strategy.description.strip()))
    body.add_row(params_table(strategy, ctx) if strategy.params else "It has no params.")
    return Panel(body, title=plain(strategy.name), title_align="left", border_style="dim")


def params_table(strategy: "Strategy", ctx: Any) -> Table:
    table = Table.grid(padding=(0, 2))
    for param in strategy.params.values():
        clashes = _flag(param.name) in _options(ctx)
        flag = f"--set {param.name}=" if clashes else _flag(param.name)
        facts = " ".join(f"[{fact}]" for fact in _facts(param))
        table.add_row(
            plain(flag, "bold cyan"),
            plain(param.type.upper(), "bold yellow"),
            plain(f"{param.help} {facts}".strip()),
        )
    return table


def _facts(param: "Param") -> Iterator[str]:
    if param.required:
        yield "required"
    elif param.type != "template" and param.default is not None:
        yield f"default: {param.default}"
    if param.min is not None:
        yield f"min: {param.min:g}"
    if param.max is not None:
        yield f"max: {param.max:g}"
    if param.choices:
        yield f"one of: {', '.join(map(str, param.choices))}"
