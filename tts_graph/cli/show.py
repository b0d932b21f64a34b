"""`tts-graph list` and `tts-graph show`: what the strategies are, and what they cost."""

import json
import math
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table
from rich.text import Text

from tts_graph.cli.help_page import print_sections
from tts_graph.cli.param_flags import SetOption, given_params, param_rows
from tts_graph.cli.terminal import plain, stdout

if TYPE_CHECKING:
    from tts_graph.dsl.calls import Calls
    from tts_graph.dsl.drawing import Box
    from tts_graph.dsl.strategy import Param, Strategy

_LEGEND = (
    "Calls are for one question with one image, and the default params. A range means that the "
    "replies decide how many. A chain without <answer> tags costs one more call, the second round; "
    "Worst is the most calls if every chain needs one."
)
_UNBOUNDED = (
    "no upper bound was found: the task or the replies decide how long a loop is, "
    "or there are too many paths to follow"
)
_MAX_DEFAULT_CHARACTERS = 24


def list_strategies(
    as_json: Annotated[bool, typer.Option("--json", help="Print the list as JSON.")] = False,
) -> None:
    """List the bundled strategies, with their params and their least and most calls."""
    from tts_graph.dsl.catalog import bundled_groups
    from tts_graph.dsl.cost import count_calls
    from tts_graph.dsl.loader import load_strategy

    rows = [
        (group, strategy, count_calls(strategy).total)
        for group, paths in bundled_groups().items()
        for strategy in map(load_strategy, paths)
    ]
    if as_json:
        typer.echo(json.dumps([_as_data(strategy, calls) for _, strategy, calls in rows], indent=2))
        return
    stdout.print(_listing(rows))
    stdout.print(plain(f"\n{_LEGEND}", "dim"))
    if any(calls.most == math.inf for *_, calls in rows):
        stdout.print(plain(f"With a +, {_UNBOUNDED}.", "dim"))


def show(
    ctx: typer.Context,
    strategy: Annotated[
        str, typer.Argument(metavar="STRATEGY", help="A bundled strategy's name, or a YAML file.")
    ],
    mermaid: Annotated[
        bool, typer.Option("--mermaid", help="Print only the graph, as a Mermaid flowchart.")
    ] = False,
    assignments: SetOption = None,
) -> None:
    """Draw a strategy's graph, with each node's calls.

    Give params as flags, such as --k 5, to count the calls that they would make.
    """
    from tts_graph.dsl.cost import count_calls
    from tts_graph.dsl.drawing import boxes_of, draw_mermaid
    from tts_graph.dsl.loader import load_strategy

    checked = load_strategy(strategy)
    given = given_params(ctx, assignments, checked.params)
    cost = count_calls(checked, checked.bind(given, from_text=True, partly=True))
    boxes = boxes_of(checked, cost.by_node)
    if mermaid:
        typer.echo(draw_mermaid(boxes))
        return
    stdout.print(plain(checked.name, "bold") + plain(f"\n{checked.description}".rstrip()))
    stdout.print()
    _print_graph(boxes)
    stdout.print(plain(f"\n{_total(cost.total)}"))
    if checked.params:
        print_sections({"Params": param_rows(checked, ctx)})


def brief_params(strategy: "Strategy") -> list[str]:
    return [_brief(param) for param in strategy.params.values()]


def worst_calls(calls: "Calls") -> str:
    worst = calls.most_with_second_rounds
    return "?" if worst == math.inf else f"{worst:,}"


def _brief(param: "Param") -> str:
    from tts_graph.dsl.drawing import as_written

    default = as_written(param.default)
    if param.required:
        return param.name
    is_short = param.type != "template" and len(default) <= _MAX_DEFAULT_CHARACTERS
    return f"{param.name}={default if is_short else '...'}"


def _listing(rows: list[tuple[str, "Strategy", "Calls"]]) -> Table:
    table = Table.grid(padding=(0, 2))
    for justify in ("left", "right", "right"):
        table.add_column(justify=justify, no_wrap=True)
    table.add_column()
    for place, (group, strategy, calls) in enumerate(rows):
        if place == 0 or group != rows[place - 1][0]:
            if place:
                table.add_row()
            table.add_row(group, "Calls", "Worst", style="bold")
        about = [plain(strategy.description), plain("  ".join(brief_params(strategy)), "dim")]
        name = plain(strategy.name, "cyan")
        table.add_row(name, str(calls), worst_calls(calls), Text("\n").join(filter(None, about)))
    return table


def _as_data(strategy: "Strategy", calls: "Calls") -> dict[str, Any]:
    from tts_graph.dsl.strategy import Value

    params = {
        name: {
            "type": param.type,
            "required": param.required,
            "default": None if isinstance(param.default, Value) else param.default,
            "help": param.help,
        }
        for name, param in strategy.params.items()
    }
    counts = {
        "least_calls": calls.least,
        "most_calls": calls.most,
        "most_calls_with_second_rounds": calls.most_with_second_rounds,
    }
    finite = {key: None if count == math.inf else count for key, count in counts.items()}
    return {"name": strategy.name, "description": strategy.description, "params": params, **finite}


def _print_graph(boxes: list["Box"]) -> None:
    from tts_graph.dsl.drawing import draw_lanes

    lanes = list(draw_lanes(boxes))
    margin = max(len(line) for line, _ in lanes) + 2
    room = max(stdout.width - margin, 20)
    for box, (own, below) in zip(boxes, lanes, strict=True):
        title = plain(box.name, "bold") + plain(f": {box.type}" if box.type else "")
        if box.calls and box.calls.most:
            title += plain(f"  ({_count(box.calls)})", "dim")
        lines = list(title.wrap(stdout, room))
        for note in box.notes:
            lines += [Text("  ") + line for line in plain(note, "dim").wrap(stdout, room - 2)]
        if len(lines) == 1:
            lines.append(Text())  # or two marks would touch, with no line to show if they join
        for number, line in enumerate(lines):
            row = Text.assemble(plain((below if number else own).ljust(margin), "cyan"), line)
            row.rstrip()
            stdout.print(row, soft_wrap=True)


def _count(calls: "Calls") -> str:
    return "1 call" if str(calls) == "1" else f"{calls} calls"


def _total(calls: "Calls") -> str:
    if calls.most == math.inf:
        return f"{_count(calls)}: {_UNBOUNDED}."
    if calls.most == calls.most_with_second_rounds:
        return f"{_count(calls)}."
    return f"{_count(calls)}; up to {worst_calls(calls)} if every chain needs a second round."
