"""Everything that the terminal table, the page and `--json` say about a run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from tts_graph.errors import TtsGraphError
from tts_graph.evals.report.baseline import default_baseline
from tts_graph.evals.report.contest import Contest, largest_first
from tts_graph.evals.report.entries import Data, Entry, read_data, read_entry
from tts_graph.evals.report.recommendation import DEFAULT_MARGIN, Recommendation, recommend
from tts_graph.evals.report.wording import count, listing, percent
from tts_graph.evals.store import Store


class ReportError(TtsGraphError):
    """A report cannot be made or written as it was asked for."""


@dataclass(frozen=True, slots=True)
class Findings:
    """Valid while `store` is open."""

    store: Store
    contests: list[Contest]
    recommendations: dict[Contest, Recommendation]
    baseline_label: str
    margin: float

    @property
    def entries(self) -> list[Entry]:
        return [entry for contest in self.contests for entry in contest.entries]

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(contest.model for contest in self.contests))

    @property
    def datasets(self) -> list[Data]:
        return list(dict.fromkeys(contest.data for contest in self.contests))

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(entry.variant.label for entry in self.entries))

    @property
    def budgets(self) -> list[int | None]:
        return largest_first(entry.variant.max_tokens for entry in self.entries)

    def contest(self, model: str, data: Data) -> Contest | None:
        return next((c for c in self.contests if c.model == model and c.data is data), None)

    def warnings(self) -> list[str]:
        """What a reader must know before trusting the scores."""
        of_data = (line for data in self.datasets for line in _data_warnings(data))
        return [*self._unfinished(), *self._failures(), *of_data, *self._missing_baseline()]

    def _unfinished(self) -> Iterator[str]:
        if unfinished := [entry for entry in self.entries if not entry.is_finished]:
            done = sum(entry.variant.finished for entry in self.entries)
            planned = sum(entry.data.stored.rows for entry in self.entries)
            yield (
                f"The run is unfinished, with {done:,} of {planned:,} results. A score marked † "
                f"({len(unfinished):,} in all) covers only the rows run so far. "
                "Run the same eval command to resume."
            )

    def _failures(self) -> Iterator[str]:
        if failing := [entry for entry in self.entries if entry.variant.failed]:
            names = listing(list(dict.fromkeys(entry.variant.label for entry in failing)))
            yield (
                f"{count(sum(e.variant.failed for e in failing), 'result')} of {names} failed and "
                "scored as wrong. Run the same eval command to retry. "
                f"The first error: {(failing[0].first_error or '')[:300]}"
            )

    def _missing_baseline(self) -> Iterator[str]:
        lacking = [c for c in self.contests if c.data.with_gold and not c.baseline(None)]
        if lacking:
            places = listing([f"{contest.model} on {contest.data.title}" for contest in lacking], 2)
            yield (
                f"There is no '{self.baseline_label}' to compare with for {places}. Evaluate it "
                "into this folder, or name another strategy with report --baseline."
            )


def analyse(
    store: Store,
    *,
    baseline: str | None = None,
    margin: float = DEFAULT_MARGIN,
    models: Sequence[str] = (),
    data: Sequence[str] = (),
) -> Findings:
    """`models` and `data` keep only those named."""
    variants = store.variants()
    if not variants:
        raise ReportError("the run has no results yet")
    require_in_run("model", models, [variant.model for variant in variants])
    require_in_run("data set", data, [variant.dataset.name for variant in variants])
    require_in_run("strategy", [baseline] if baseline else [], [v.label for v in variants])
    wanted = [v for v in variants if not models or v.model in models]
    wanted = [v for v in wanted if not data or v.dataset.name in data]
    if not wanted:
        raise ReportError(f"{listing(models)} did not run on {listing(data)}")
    datasets = {d: read_data(store, d) for d in dict.fromkeys(v.dataset for v in wanted)}
    entries = [read_entry(store, variant, datasets[variant.dataset]) for variant in wanted]
    label = baseline or default_baseline(entries)
    contests = _contests(entries, label)
    return Findings(store, contests, {c: recommend(c, margin) for c in contests}, label, margin)


def require_in_run(what: str, given: Sequence[object], known: Sequence[object]) -> None:
    for one in given:
        if one not in known:
            choices = ", ".join(map(repr, dict.fromkeys(known)))
            raise ReportError(f"the run has no {what} {one!r}; it has {choices}")


def progress(entry: Entry) -> str:
    """Where an unfinished score can still end, with every row in the denominator."""
    done = f"{entry.variant.finished:,} of {count(entry.data.stored.rows, 'row')} run"
    if not (rows := entry.data.with_gold):
        return done
    low, high = entry.correct, entry.correct + rows - entry.rows
    return f"{done}; over all rows, between {percent(low / rows)}% and {percent(high / rows)}%"


def as_json(findings: Findings) -> dict[str, Any]:
    return {
        "results": [_entry_as_json(c, entry) for c in findings.contests for entry in c.entries],
        "recommendations": [
            {
                "model": contest.model,
                "data": contest.data.stored.name,
                "status": advice.status,
                "label": advice.choice.variant.label if advice.choice else None,
                "max_tokens": advice.choice.variant.max_tokens if advice.choice else None,
                "text": " ".join([f"{advice.headline}.", *advice.reasons]),
            }
            for contest, advice in findings.recommendations.items()
        ],
        "warnings": findings.warnings(),
    }


def _entry_as_json(contest: Contest, entry: Entry) -> dict[str, Any]:
    accuracy, gain = entry.accuracy, contest.gains.get(entry)
    of_variant = ("model", "strategy", "label", "params", "max_tokens", "finished", "failed")
    means = ("cost", "calls", "seconds", "second_rounds", "unparsed", "cut_off")
    return {
        "data": contest.data.stored.name,
        **{name: getattr(entry.variant, name) for name in of_variant},
        "planned": contest.data.stored.rows,
        "rows": entry.rows,
        "correct": entry.correct,
        "accuracy": accuracy.value if accuracy else None,
        "interval": [accuracy.low, accuracy.high] if accuracy else None,
        "against_baseline": asdict(gain) if gain else None,
        "metrics": entry.scores.metrics if entry.scores else None,
        **{name: getattr(entry, name) for name in means},
    }


def _contests(entries: list[Entry], baseline: str) -> list[Contest]:
    by_model: dict[str, dict[Data, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        by_model[entry.variant.model][entry.data].append(entry)
    return [
        Contest(model, data, sorted(own, key=lambda e: e.variant.label != baseline), baseline)
        for model, by_data in by_model.items()
        for data, own in by_data.items()
    ]


def _data_warnings(data: Data) -> Iterator[str]:
    rows = count(data.stored.rows, "row")
    if data.without_gold:
        yield (
            f"{data.title}: no gold answer in {data.without_gold:,} of {rows}. "
            "Those have predictions and a cost, but no score."
        )
    if data.bad_rows:
        yield (
            f"{data.title}: {len(data.bad_rows):,} of {rows} could not be asked, "
            "and scored as wrong for every strategy."
        )
