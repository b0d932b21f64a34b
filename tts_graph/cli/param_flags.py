"""Strategies' params as flags: `--k 3`."""

import json
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperOption

from tts_graph.cli.help_page import Command, Row
from tts_graph.cli.model_options import read_pairs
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


class StrategyCommand(Command):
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

    def sections(self, ctx: Any) -> dict[str, list[Row]]:
        from tts_graph.dsl.loader import load_strategy

        sections = super().sections(ctx)
        for strategy in map(load_strategy, ctx.meta.get(_STRATEGIES, ())):
            sections[f"Params of {strategy.name}"] = param_rows(strategy, ctx) or [("none", "")]
        return sections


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
            raise TtsGraphError(f"unknown option {flag}{_hint(flag, declared, ctx)}")
        elif text is None:
            raise TtsGraphError(f"{flag} needs a value")
        else:
            given[name] = text
    return given | read_pairs(assignments, "--set", "PARAM=VALUE")


def param_rows(strategy: "Strategy", ctx: Any) -> list[Row]:
    """A strategy's params, as --help lists options."""
    rows = []
    for param in strategy.params.values():
        flag, value = _flag(param.name), param.type.upper()
        typed = f"--set {param.name}={value}" if flag in _options(ctx) else f"{flag} {value}"
        sentences = (f"{text.strip().removesuffix('.')}." for text in _facts(param))
        rows.append((typed, " ".join(sentences)))
    return rows


def _hint(flag: str, declared: Mapping[str, "Param"], ctx: Any) -> str:
    params = list(map(_flag, declared))
    if "did you mean" in (nearest := suggest(flag, [*params, *_options(ctx)])):
        return nearest
    return f"; the strategy's params are: {', '.join(params) or 'none'}"


def _options(ctx: Any) -> dict[str, TyperOption]:
    options = (part for part in ctx.command.get_params(ctx) if isinstance(part, TyperOption))
    return {flag: option for option in options for flag in (*option.opts, *option.secondary_opts)}


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _facts(param: "Param") -> Iterator[str]:
    if param.help:
        yield param.help
    if param.choices:
        yield f"One of: {', '.join(map(str, param.choices))}"
    if param.min is not None and param.max is not None:
        yield f"From {param.min:g} to {param.max:g}"
    elif param.min is not None:
        yield f"At least {param.min:g}"
    elif param.max is not None:
        yield f"At most {param.max:g}"
    if param.required:
        yield "Required"
    elif param.type != "template" and param.default is not None:
        yield f"Default: {json.dumps(param.default, ensure_ascii=False, default=str)}"
