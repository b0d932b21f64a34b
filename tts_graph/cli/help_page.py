"""What --help prints. Typer's own page shows Python's types, such as <bool> and <list[str]>."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from rich.table import Table
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from tts_graph.cli.terminal import plain, stdout

Row = tuple[str, str]  # what to type, and what it means


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [part for part in self.params if isinstance(part, TyperArgument)]
        names = (_typed(part) if part.required else f"[{_typed(part)}]" for part in arguments)
        return [*names, "[OPTIONS]"]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _print_page(ctx, self.sections(ctx))

    def sections(self, ctx: Any) -> dict[str, list[Row]]:
        return _parameter_sections(ctx)


class Group(TyperGroup):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["COMMAND ..."]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        rows = [(name, _paragraphs(command)[0]) for name, command in self.commands.items()]
        _print_page(ctx, {"Commands": rows, **_parameter_sections(ctx)})


def parameter_row(part: TyperArgument | TyperOption) -> Row:
    default = part.opts[0] if part.default is True else part.default
    has_default = default is not None and default is not False
    return _typed(part), (part.help or "") + (f" Default: {default}." if has_default else "")


def print_sections(sections: Mapping[str, Sequence[Row]]) -> None:
    width = max(len(typed) for rows in sections.values() for typed, _ in rows)
    for title, rows in sections.items():
        table = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
        table.add_column(overflow="fold")
        table.add_column(overflow="fold")
        for typed, meaning in rows:
            table.add_row(plain(typed.ljust(width), "cyan"), plain(meaning))
        stdout.print(plain(f"\n{title}", "bold"))
        stdout.print(table)


def _print_page(ctx: Any, sections: Mapping[str, Sequence[Row]]) -> None:
    stdout.print(plain(ctx.get_usage(), "bold"))
    for paragraph in _paragraphs(ctx.command):
        stdout.print(plain(f"\n{paragraph}"))
    print_sections(sections)


def _parameter_sections(ctx: Any) -> dict[str, list[Row]]:
    sections: dict[str, list[Row]] = {"Arguments": [], "Options": []}
    for part in ctx.command.get_params(ctx):
        usual = "Arguments" if isinstance(part, TyperArgument) else "Options"
        sections.setdefault(part.rich_help_panel or usual, []).append(parameter_row(part))
    return {title: rows for title, rows in sections.items() if rows}


def _paragraphs(command: Any) -> list[str]:
    return [" ".join(text.split()) for text in inspect.cleandoc(command.help).split("\n\n")]


def _typed(part: TyperArgument | TyperOption) -> str:
    value = (part.metavar or str(part.name).upper()).removesuffix("...")
    if isinstance(part, TyperArgument):
        return value if part.nargs == 1 else f"{value}..."
    flags = ", ".join([*part.opts, *part.secondary_opts])
    return flags if part.is_flag else f"{flags} {part.metavar or value}"
