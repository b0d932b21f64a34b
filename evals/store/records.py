"""What a run store gives its readers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tts_graph.graph_runtime.answers import Kind


@dataclass(frozen=True, slots=True)
class StoredDataset:
    id: int
    name: str
    """Short, and unique in the run: the benchmark's name, or the file's."""
    source: str
    benchmark: str
    """For `benchmarks.get_benchmark`; "custom" for users' own data."""
    rows: int


@dataclass(frozen=True, slots=True)
class Variant:
    """A strategy with its params, on one model, token budget and data set.

    Among a run's variants, (model, label, max_tokens, dataset) is unique, and those of one model
    share their `identity` and `settings`.
    """

    id: int
    dataset: StoredDataset
    model: str
    identity: Mapping[str, str]
    """`model`, and whatever the backend knows of revision, dtype, image size and server."""
    settings: Mapping[str, Any]
    """`seed`, `prefill`, and the `version` of tts-graph."""
    parameters: int | None
    """The model's number of weights, where it is known."""
    strategy: str
    label: str
    """The strategy, with the params that are swept or not at their default: "self_refine k=2"."""
    strategy_digest: str
    description: str
    params: Mapping[str, Any]
    """All of them, except templates that are at their default."""
    max_tokens: int | None
    """None is the default: 1024 for each node that sets no budget of its own."""
    roles: Mapping[str, Mapping[str, str]]
    """The identity of each role's model."""
    finished: int
    """How many of the data set's rows have a result, failed ones included."""
    failed: int

    def __hash__(self) -> int:
        return self.id


@dataclass(frozen=True, slots=True)
class StoredRow:
    id: int
    """The store's own number for this content. `name` is the row's id in the data."""
    name: str
    question: str
    choices: tuple[str, ...] | None
    kind: Kind
    gold: str | None
    also_correct: tuple[str, ...]
    metadata: Mapping[str, str]
    images: tuple[str, ...]
    """Digests, for `Store.image`."""
    problem: str | None
    """Why the row could not be asked. Its results then have no calls and no answer."""


@dataclass(frozen=True, slots=True)
class StoredResult:
    id: int
    variant: int
    row: int
    answer: str | None
    correct: bool | None
    """None only for a row without a gold answer."""
    found_by: str | None
    confidence: float | None
    agreement: float | None
    error: str | None
    """Why the strategy failed on this row. It then has no calls, and counts as wrong."""
    calls: int
    second_rounds: int
    truncated_calls: int
    prompt_tokens: int
    completion_tokens: int
    seconds: float
    """From start to end, among other work and with shared calls: no measure of its cost."""
    seconds_alone: float | None
    """With nothing else running and no call reused. Only `eval --time-alone` measures it."""
    text: str

    @property
    def cost(self) -> int:
        """The tokens of all its calls, second rounds and shared calls included."""
        return self.prompt_tokens + self.completion_tokens


@dataclass(frozen=True, slots=True)
class StoredCall:
    """A second round comes straight after its first round, and has the same `path`."""

    node: str
    path: str
    """Its place inside the node, such as "chains[3]" or "revised@2/solution"."""
    role: str | None
    answer: str | None
    correct: bool | None
    """Of this call's own answer. None only for a row without a gold answer."""
    found_by: str | None
    second_round: bool
    truncated: bool
    temperature: float
    seed: int
    prompt_tokens: int
    completion_tokens: int
    images: tuple[str, ...]
    """Digests. The store has the row's images, but not crops of them."""
    system: str | None
    prompt: str
    text: str


@dataclass(frozen=True, slots=True)
class StoredMeasurement:
    row: int
    settings: Mapping[str, Any]
    data: bytes


@dataclass(frozen=True, slots=True)
class StoredEvaluation:
    id: int
    started: str
    versions: Mapping[str, str]
