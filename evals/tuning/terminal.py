"""A fitted gate as a table that fits 80 columns."""

from rich.console import Console

from tts_graph.evals.report.terminal import new_table, text_of
from tts_graph.evals.report.wording import count, interval, number, percent, points, share
from tts_graph.evals.tuning.findings import Tuning, describe_target


def print_tuning(tuning: Tuning, console: Console) -> None:
    model = tuning.direct.variants[0].model
    console.print(text_of(f"{model} on {count(tuning.rows, 'row')}", "bold"))
    console.print(text_of(f"Target: {describe_target(tuning.target)}"), end="\n\n")
    table = new_table(("Right %", "95% interval", "Tokens", "Escalated"), gap=2)
    lines = {
        f"never: {tuning.direct.label}": tuning.never,
        **{f"always: {label}": figures for label, figures in tuning.always.items()},
        "gate, cross-validated": tuning.cross_validated,
        "gate, in-sample": tuning.in_sample,
    }
    for name, figures in lines.items():
        # An interval around a figure that was fitted would claim more than is known.
        doubt = "" if figures is tuning.in_sample else interval(figures.accuracy)
        cells = (percent(figures.accuracy.value), doubt, number(figures.cost))
        table.add_row(text_of(name), *cells, share(figures.escalated))
    console.print(table, "")
    if tuning.threshold:
        console.print(text_of(_rule(tuning)))
    for warning in tuning.warnings:
        console.print(text_of(warning, "yellow"))


def _rule(tuning: Tuning) -> str:
    gain = tuning.gain
    when = f"when the confidence of {tuning.direct.label} is below {tuning.threshold}"
    return (
        f"The gate runs {tuning.scaled.label} {when if tuning.threshold <= 1 else 'every time'}. "
        f"Cross-validated, its gain over never scaling is {points(gain.value)} points "
        f"(95% interval {points(gain.low)} to {points(gain.high)})."
    )
