"""Numbers and names, written alike in the terminal, the page and the figures."""

from collections.abc import Sequence

from tts_graph.evals.report.statistics import Estimate

ABSENT = "–"


def percent(fraction: float | None, digits: int = 1) -> str:
    return ABSENT if fraction is None else f"{fraction * 100:.{digits}f}"


def points(difference: float) -> str:
    return f"{difference * 100:+z.1f}".replace("-", "−").replace("+0.0", "0.0")


def interval(estimate: Estimate) -> str:
    return f"{percent(estimate.low)}–{percent(estimate.high)}"


def share(fraction: float | None) -> str:
    """A rare event is not rounded to none."""
    if fraction is None:
        return ABSENT
    return "<1%" if 0 < fraction < 0.01 else f"{fraction:.0%}"


def number(value: float | None, digits: int = 0) -> str:
    return ABSENT if value is None else f"{value:,.{digits}f}"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def count(amount: int, noun: str, plural: str = "") -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def listing(names: Sequence[str], most: int = 4) -> str:
    shown = [*names[:most], f"{len(names) - most} more"] if len(names) > most + 1 else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def budget(max_tokens: int | None) -> str:
    return "default budget" if max_tokens is None else f"{max_tokens} tokens"
