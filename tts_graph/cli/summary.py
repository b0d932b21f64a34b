"""What `run` prints for a person to read."""

from collections.abc import Iterator

from rich.text import Text

from tts_graph.cli.terminal import plain, stdout
from tts_graph.graph_runtime.state import Result
from tts_graph.graph_runtime.task import LETTERS, Task


def print_summary(result: Result, task: Task) -> None:
    if text := result["text"].strip():
        stdout.print(plain(f"\n{text}\n"), soft_wrap=True)
    for label, value in _lines(result, task):
        stdout.print(Text.assemble((f"{label:<12}", "dim"), value), soft_wrap=True)


def _lines(result: Result, task: Task) -> Iterator[tuple[str, Text]]:
    answer, usage = result["answer"], result["usage"]
    if answer is None:
        yield "Answer", plain("none found", "yellow")
    else:
        option = dict(zip(LETTERS, task.choices, strict=False)).get(answer)
        yield "Answer", plain(f"{answer} ({option})" if option else answer, "bold")
    if votes := result["votes"]:
        tally = ", ".join(f"{voted}: {round(count, 2):g}" for voted, count in votes.items())
        yield "Votes", plain(f"{tally} ({result['agreement']:.0%} agree)")
    if answer is not None and result["confidence"] is not None:
        yield "Confidence", plain(f"{result['confidence']:.0%}")
    yield "Calls", plain(_describe_calls(result))
    yield (
        "Tokens",
        plain(f"{usage['prompt_tokens']:,} read, {usage['completion_tokens']:,} written"),
    )
    yield "Time", plain(f"{usage['seconds']:.1f} s")


def _describe_calls(result: Result) -> str:
    calls = result["calls"]
    counts = {
        "to ask again for the answer": sum(call["second_round"] for call in calls),
        "cut off by the token budget": sum(call["truncated"] for call in calls),
    }
    details = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
    return f"{len(calls)} ({details})" if details else str(len(calls))
