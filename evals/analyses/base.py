"""An analysis is an evaluation that also stores one measurement for each result."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, cast

from tts_graph.errors import TtsGraphError
from tts_graph.evals.data.row import Row
from tts_graph.evals.running.answering import Procedure, ReadyArm
from tts_graph.evals.running.shared_calls import SharedCalls
from tts_graph.evals.running.sweep import Arm
from tts_graph.evals.store.database import Database
from tts_graph.evals.store.schema import MEASUREMENTS
from tts_graph.evals.store.writer import Progress, Writer
from tts_graph.graph_runtime.setup import Setup
from tts_graph.graph_runtime.state import Result

Measure = Callable[[Mapping[str, Any]], Awaitable[tuple[Result, bytes]]]
"""From a task to its ordinary result and its measurement."""


class AnalysisError(TtsGraphError):
    """An analysis cannot be run or read as it was asked for."""


class Analysis(Procedure, ABC):
    name: ClassVar[str]

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """What decides a measurement, besides its variant and row. Asked for after `prepare`."""

    @abstractmethod
    def prepare(self, setup: Setup, shared: SharedCalls) -> Callable[[Arm], Measure]:
        """Get ready for one model. `shared` is the setup's main model."""

    def writer(self, database: Database) -> Writer:
        return _MeasuringWriter(database, self)

    def ready(self, arms: Sequence[Arm], setup: Setup) -> list[ReadyArm]:
        measure_of = self.prepare(setup, cast(SharedCalls, setup.model))
        plain = super().ready(arms, setup)
        return [_MeasuredArm(one.arm, one.program, measure_of(one.arm)) for one in plain]


@dataclass(frozen=True, slots=True, eq=False)
class _MeasuredArm(ReadyArm):
    measure: Measure

    async def invoke(self, task: Mapping[str, Any]) -> Result:
        result, measurement = await self.measure(task)
        return cast(Result, {**result, "measurement": measurement})


class _MeasuringWriter(Writer):
    def __init__(self, database: Database, analysis: Analysis) -> None:
        super().__init__(database)
        self._analysis = analysis
        database.execute(MEASUREMENTS)

    def progress(self, variant: int, row: int) -> Progress | None:
        """A result without its measurement is still to do. Its stored calls are reused."""
        known = super().progress(variant, row)
        is_measured = self._database.value(
            "SELECT 1 FROM measurements "
            "WHERE variant = ? AND row = ? AND analysis = ? AND settings = ?",
            *(variant, row, self._analysis.name, self._analysis.settings),
        )
        return known if is_measured or (known and known.failed) else None

    def put_result(
        self, variant: int, row_id: int, row: Row, result: Result, error: str | None = None
    ) -> None:
        # An evaluation's result keeps its timing, and is not lost when only the analysis fails.
        known = super().progress(variant, row_id)
        if known is None or known.failed:
            super().put_result(variant, row_id, row, result, error)
        if (measurement := dict(result).get("measurement")) is not None:
            columns = {"variant": variant, "row": row_id, "data": measurement}
            columns |= {"analysis": self._analysis.name, "settings": self._analysis.settings}
            with self._database.transaction():
                self._database.insert("measurements", columns, replace=True)
