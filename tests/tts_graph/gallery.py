"""Writes the end of docs/strategies.md from the files: python -m tests.tts_graph.gallery"""

from pathlib import Path

from tts_graph.cli.show import brief_params, worst_calls
from tts_graph.dsl.catalog import bundled_groups
from tts_graph.dsl.cost import count_calls
from tts_graph.dsl.drawing import boxes_of, draw_mermaid
from tts_graph.dsl.loader import load_strategy

PAGE = Path(__file__).parents[2] / "docs" / "strategies.md"
MARKER = "<!-- The rest is written by: python -m tests.tts_graph.gallery -->\n"


def updated_page():
    written_by_hand = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    groups = {
        title: [(strategy, count_calls(strategy)) for strategy in map(load_strategy, paths)]
        for title, paths in bundled_groups().items()
    }
    blocks = []
    for title, members in groups.items():
        header = ["| Strategy | What it does | Params | Calls | Worst |", "|---|---|---|--:|--:|"]
        blocks += [f"## {title}", "\n".join([*header, *(_row(*member) for member in members)])]
    blocks.append("## The files")
    blocks += [block for members in groups.values() for each in members for block in _entry(*each)]
    return written_by_hand + MARKER + "".join(f"\n{block}\n" for block in blocks)


def _row(strategy, cost):
    cells = (
        f"[`{strategy.name}`](#{strategy.name})",
        strategy.description.replace("<", r"\<"),
        ", ".join(f"`{param}`" for param in brief_params(strategy)),
        str(cost.total),
        worst_calls(cost.total),
    )
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _entry(strategy, cost):
    yield f"### {strategy.name}"
    if len(strategy.nodes) > 1:
        yield f"```mermaid\n{draw_mermaid(boxes_of(strategy, cost.by_node))}\n```"
    yield f"```yaml\n{strategy.path.read_text(encoding='utf-8').rstrip()}\n```"


if __name__ == "__main__":
    PAGE.write_text(updated_page(), encoding="utf-8")
