"""A run's results as tables that fit 80 columns."""

from collections.abc import Callable, Iterable
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tts_graph.dsl.mistakes import printable
from tts_graph.evals.report import wording
from tts_graph.evals.report.contest import Contest
from tts_graph.evals.report.entries import Entry
from tts_graph.evals.report.findings import Findings, analyse, progress
from tts_graph.evals.report.statistics import Difference
from tts_graph.evals.report.wording import ABSENT, count, number, percent, share
from tts_graph.evals.store import open_store

MOST_DETAILED_TABLES = 6
DATASETS_ACROSS = 6
_TONES = {"use": "bold green", "too_few_rows": "bold yellow", "none": "bold"}


def print_summary(folder: str | Path, console: Console) -> None:
    with open_store(folder) as store:
        print_findings(analyse(store), console)


def print_findings(findings: Findings, console: Console) -> None:
    if len(findings.contests) <= MOST_DETAILED_TABLES:
        for contest in findings.contests:
            _print_contest(findings, contest, console)
        key = (
            "Tokens are those read and written for a question. Second rounds and cut off are "
            "shares of first-round calls, and unparsed is a share of rows."
        )
    else:
        for model in findings.models:
            _print_model(findings, model, console)
        key = "Accuracy in %. For intervals and costs, use report --model NAME, or see the page."
    if any(contest.gains for contest in findings.contests):
        key += (
            f" Strategies are compared with {findings.baseline_label}, and * marks a difference "
            "that is unlikely to be chance (paired test, p < 0.05 after Holm's correction)."
        )
    console.print(Text(), text_of(key, "dim"), sep="\n")
    for warning in findings.warnings():
        console.print(Text(), text_of(warning, "yellow"), sep="\n")


def _print_contest(findings: Findings, contest: Contest, console: Console) -> None:
    rows = count(contest.data.stored.rows, "row")
    console.print(
        Text(), text_of(f"{contest.model} on {contest.data.title}, {rows}", "bold"), sep="\n"
    )
    columns = _columns(contest)
    table = new_table(columns, gap=2 if len(columns) <= 7 else 1)
    for max_tokens in contest.budgets:
        if len(contest.budgets) > 1:
            table.add_row(text_of(f"At {wording.budget(max_tokens)}", "italic dim"))
        for entry in contest.at(max_tokens):
            table.add_row(text_of(entry.variant.label), *(cell(entry) for cell in columns.values()))
    console.print(table)
    for entry in contest.entries:
        if not entry.is_finished:
            console.print(text_of(f"† {contest.name(entry)}: {progress(entry)}", "yellow"))
    advice = findings.recommendations[contest]
    headline = text_of(f"{advice.headline}. ", _TONES[advice.status])
    console.print(Text(), Text.assemble(headline, text_of(" ".join(advice.reasons))), sep="\n")


def _columns(contest: Contest) -> dict[str, Callable[[Entry], Text | str]]:
    """Those that have something to show."""
    headline = contest.data.benchmark.headline
    columns: dict[str, Callable[[Entry], Text | str]] = {}
    if contest.data.with_gold:
        columns["Right\n%"] = lambda e: _aligned(_accuracy(e), "" if e.is_finished else "†", None)
        columns["95%\ninterval"] = lambda e: wording.interval(e.accuracy) if e.accuracy else ABSENT
    if contest.gains:
        columns["Gain"] = lambda entry: _gain(contest.gains.get(entry))
    if headline != "accuracy":
        columns[headline.title()] = lambda e: percent(
            e.scores.metrics.get(headline) if e.scores else None
        )
    columns["Tokens"] = lambda entry: number(entry.cost)
    if any(entry.seconds is not None for entry in contest.entries):
        columns["Secs"] = lambda entry: number(entry.seconds, 1)
    return columns | {
        "Second\nrounds": lambda entry: share(entry.second_rounds),
        "Cut\noff": lambda entry: share(entry.cut_off),
        "Un-\nparsed": lambda entry: share(entry.unparsed),
    }


def _print_model(findings: Findings, model: str, console: Console) -> None:
    contests = [contest for contest in findings.contests if contest.model == model]
    console.print(Text(), text_of(model, "bold"), sep="\n")
    for start in range(0, len(contests), DATASETS_ACROSS):
        console.print(_overview(findings, contests[start : start + DATASETS_ACROSS]))
    for contest in contests:
        advice = findings.recommendations[contest]
        headline = text_of(advice.headline, _TONES[advice.status])
        console.print(Text.assemble(text_of(f"{contest.data.title}: "), headline))


def _overview(findings: Findings, contests: list[Contest]) -> Table:
    table = new_table((contest.data.title for contest in contests), gap=1)
    for column in table.columns[1:]:
        column.max_width, column.justify = 60 // len(contests), "left"
    for max_tokens in findings.budgets:
        if len(findings.budgets) > 1:
            table.add_row(text_of(f"At {wording.budget(max_tokens)}", "italic dim"))
        for label in findings.labels:
            cells = [_marked_accuracy(c, c.find(label, max_tokens)) for c in contests]
            if any(cells):
                table.add_row(text_of(label), *cells)
    return table


def new_table(headers: Iterable[str], gap: int) -> Table:
    # The box puts one space between columns.
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, gap - 1))
    table.add_column("Strategy", overflow="fold")
    for header in headers:
        lines = Text("\n").join(map(text_of, header.split("\n")))
        table.add_column(lines, justify="right", no_wrap=True)
    return table


def _accuracy(entry: Entry) -> str:
    return percent(entry.accuracy.value if entry.accuracy else None)


def _marked_accuracy(contest: Contest, entry: Entry | None) -> Text:
    if entry is None:
        return Text()
    gain = contest.gains.get(entry)
    marks = ("*" if gain and gain.is_measurable else "") + ("" if entry.is_finished else "†")
    return _aligned(_accuracy(entry), marks, gain)


def _gain(gain: Difference | None) -> Text:
    if gain is None:
        return Text()
    return _aligned(wording.points(gain.value), "*" if gain.is_measurable else "", gain)


def _aligned(figure: str, marks: str, gain: Difference | None) -> Text:
    """Justified left, as a mark would otherwise push its digits out of line."""
    colour = ("green" if gain.value > 0 else "red") if gain and gain.is_measurable else ""
    return Text(f"{figure:>5}{marks:1}", colour, justify="left")


def text_of(text: str, style: str = "") -> Text:
    """Shown as it is, whatever markup or escape codes it holds."""
    return Text(printable(text), style)
