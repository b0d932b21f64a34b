"""Writes the end of docs/cli.md from the commands: python -m tests.tts_graph.command_reference"""

import inspect
from pathlib import Path

import typer.main
from typer.core import TyperGroup

from tts_graph.cli.app import app
from tts_graph.cli.help_page import parameter_row

PAGE = Path(__file__).parents[2] / "docs" / "cli.md"
MARKER = "<!-- The rest is written by: python -m tests.tts_graph.command_reference -->\n"


def updated_page():
    written_by_hand = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    sections = _sections("tts-graph", typer.main.get_command(app))
    return written_by_hand + MARKER + "".join(f"\n{section}\n" for section in sections)


def _sections(name, command):
    if isinstance(command, TyperGroup):
        for word, inner in command.commands.items():
            yield from _sections(f"{name} {word}", inner)
        return
    yield f"## `{name}`"
    yield inspect.cleandoc(command.help)
    rows = [_row(*parameter_row(part)) for part in command.params]
    if rows:
        yield "\n".join(["| Argument | Meaning |", "|---|---|", *rows])


def _row(typed, meaning):
    cells = (f"`{typed}`", meaning.replace("<", r"\<"))
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


if __name__ == "__main__":
    PAGE.write_text(updated_page(), encoding="utf-8")
