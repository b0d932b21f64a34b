"""A fitted gate with its figures, and what they do and do not show."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from tts_graph.evals.report import statistics
from tts_graph.evals.report.statistics import Difference, Estimate
from tts_graph.evals.report.wording import count, number, percent
from tts_graph.evals.store import Store
from tts_graph.evals.tuning.contenders import Contender, Selection, TuningError, pick_contenders
from tts_graph.evals.tuning.evidence import read_evidence
from tts_graph.evals.tuning.gate import FOLDS, Evidence, Outcomes, Target, cross_validate, fit

FEWEST_GROUPS = 2 * FOLDS
WIDEST_INTERVAL = 0.10


@dataclass(frozen=True, slots=True)
class Figures:
    accuracy: Estimate
    cost: float
    escalated: float


@dataclass(frozen=True, slots=True)
class Tuning:
    direct: Contender
    scaled: Contender
    threshold: float
    target: Target
    rows: int
    never: Figures
    always: dict[str, Figures]  # by label, for each strategy that the gate could have chosen
    cross_validated: Figures
    in_sample: Figures
    gain: Difference  # cross-validated, over never
    warnings: list[str]


def tune(store: Store, selection: Selection, target: Target, *, relative: bool = False) -> Tuning:
    """With `relative`, a cost is a multiple of the direct strategy's."""
    direct, scaled = pick_contenders(store, selection)
    evidence = read_evidence(store, direct, scaled)
    _require_rows(evidence)
    if relative:
        target = replace(target, value=target.value * evidence.direct.cost)
    gate = fit(evidence, target)
    fitted = gate.apply(evidence)
    _require_target(target, fitted)
    held_out, escalated = cross_validate(evidence, target)
    gain = statistics.difference(held_out.correct, evidence.direct.correct, evidence.groups)

    def figures(outcomes: Outcomes, share: float) -> Figures:
        accuracy = statistics.accuracy(outcomes.correct, evidence.groups)
        return Figures(accuracy, outcomes.cost, float(share))

    always = {one.label: outcomes for one, outcomes in zip(scaled, evidence.scaled, strict=True)}
    doubts = [_missed_target(target, held_out)]
    if gate.threshold:
        doubts += [_doubtful_gain(gain), _better_without_a_gate(always, held_out)]
    else:
        doubts.append(f"The best gate never escalates: use {direct.label}.")
    return Tuning(
        direct=direct,
        scaled=scaled[gate.scaled],
        threshold=gate.threshold,
        target=target,
        rows=len(evidence.groups),
        never=figures(evidence.direct, 0),
        always={label: figures(outcomes, 1) for label, outcomes in always.items()},
        cross_validated=figures(held_out, escalated.mean()),
        in_sample=figures(fitted, gate.escalates(evidence).mean()),
        gain=gain,
        warnings=[doubt for doubt in doubts if doubt],
    )


def describe_target(target: Target) -> str:
    if target.kind == "cost":
        return f"at most {number(target.value)} tokens a question"
    return f"at least {percent(target.value)}% right"


def as_json(tuning: Tuning) -> dict[str, Any]:
    return {
        "direct": tuning.direct.label,
        "scaled": tuning.scaled.label,
        "threshold": tuning.threshold,
        "target": {tuning.target.kind: tuning.target.value},
        "rows": tuning.rows,
        "never": asdict(tuning.never),
        "always": {label: asdict(figures) for label, figures in tuning.always.items()},
        "cross_validated": asdict(tuning.cross_validated),
        "in_sample": asdict(tuning.in_sample),
        "gain": asdict(tuning.gain),
        "warnings": tuning.warnings,
    }


def _require_rows(evidence: Evidence) -> None:
    rows, groups = len(evidence.groups), len(np.unique(evidence.groups))
    if groups < FEWEST_GROUPS:
        grouped = f" in {count(groups, 'group')}" if groups < rows else ""
        raise TuningError(
            f"too few rows to fit a gate: there are {rows}{grouped}, and it takes at least "
            f"{FEWEST_GROUPS}{' groups' if grouped else ''}. A few hundred give figures to trust."
        )


def _require_target(target: Target, nearest: Outcomes) -> None:
    if not target.is_met_by(nearest):
        raise TuningError(
            f"no gate gives {describe_target(target)}, even on the rows that it is fitted to. "
            f"The nearest is {_standing(nearest)}."
        )


def _missed_target(target: Target, held_out: Outcomes) -> str | None:
    if target.is_met_by(held_out):
        return None
    return f"On rows that it was not fitted to, it misses the target: {_standing(held_out)}."


def _doubtful_gain(gain: Difference) -> str | None:
    if gain.is_measurable and gain.value > 0:
        return None
    if not gain.is_measurable and gain.high - gain.low > WIDEST_INTERVAL:
        return "Too few rows to tell whether it beats never scaling."
    return "It is not measurably more accurate than never scaling."


def _better_without_a_gate(always: dict[str, Outcomes], held_out: Outcomes) -> str | None:
    for label, outcomes in always.items():
        if outcomes.accuracy >= held_out.accuracy and outcomes.cost <= held_out.cost:
            return f"Always running {label} is at least as accurate, and costs no more."
    return None


def _standing(outcomes: Outcomes) -> str:
    return f"{percent(outcomes.accuracy)}% right for {number(outcomes.cost, 1)} tokens a question"
