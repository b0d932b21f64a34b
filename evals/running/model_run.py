"""One model through every row of every data set."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tts_graph.backends.base import BackendError
from tts_graph.evals.data.records import DataError
from tts_graph.evals.data.row import Row
from tts_graph.evals.running.answering import ReadyArm, answer_all
from tts_graph.evals.running.shared_calls import describe_error
from tts_graph.evals.running.status import Status, StatusListener
from tts_graph.evals.running.sweep import OpenData
from tts_graph.evals.running.traffic import Traffic
from tts_graph.evals.store.schema import RESUME_ADVICE
from tts_graph.evals.store.writer import Writer
from tts_graph.graph_runtime.state import Result, make_result

# After this many questions without one reply, the model is at fault and not the rows.
MAX_FAILURES_IN_A_ROW = 20
_NO_ANSWER = make_result(None, [], 0.0)


@dataclass(frozen=True, slots=True)
class Lineup:
    """A stored data set, and the id of each arm's variant on it."""

    data: OpenData
    dataset: int
    variants: Mapping[ReadyArm, int]

    def rows(self, writer: Writer) -> Iterator[tuple[int, Row]]:
        for position, row in enumerate(self.data.rows):
            row_id = writer.row_at(self.dataset, position)
            if row_id is None:
                raise self.changed()
            yield row_id, row

    def changed(self) -> DataError:
        return DataError(f"{self.data.rows.source} changed during the run; run the command again")


class ModelRun:
    """Starts each unfinished row as the traffic allows, and saves each result as it ends."""

    def __init__(
        self, writer: Writer, traffic: Traffic, status: Status, listener: StatusListener
    ) -> None:
        self.last_error: str | None = None
        self._writer = writer
        self._traffic = traffic
        self._status = status
        self._listener = listener
        self._failures_in_a_row = 0
        self._replies_at_last_failure = 0

    async def run(self, lineups: Sequence[Lineup]) -> None:
        traffic = self._traffic
        try:
            for lineup in lineups:
                for row_id, row in lineup.rows(self._writer):
                    await self._start(lineup, row_id, row)
            while not traffic.is_idle:
                await traffic.change()
            traffic.raise_crash()
        finally:
            await traffic.stop()

    async def _start(self, lineup: Lineup, row_id: int, row: Row) -> None:
        arms, is_retry = self._unfinished(lineup, row_id)
        if arms:
            await self._wait_for_room()
            self._traffic.start(self._ask(lineup, row_id, row, arms, is_retry=is_retry))
        await asyncio.sleep(0)
        self._traffic.raise_crash()

    def _unfinished(self, lineup: Lineup, row_id: int) -> tuple[list[ReadyArm], bool]:
        """The arms to run, and whether any failed before. The others are counted as done."""
        arms, is_retry = [], False
        for ready, variant in lineup.variants.items():
            known = self._writer.progress(variant, row_id)
            if known is None or known.failed:
                arms.append(ready)
                is_retry |= known is not None
            else:
                self._status.add(ready.arm, known.correct)
                self._status.resumed += 1
                self._traffic.reused_calls += known.calls
        self._listener(self._status)
        return arms, is_retry

    async def _wait_for_room(self) -> None:
        while self._traffic.is_full or self._seems_down:
            if self._traffic.is_idle and self._seems_down:
                raise BackendError(
                    f"{self.last_error}\nStopped, as {self._failures_in_a_row} questions in a row "
                    f"failed. {RESUME_ADVICE}"
                )
            await self._traffic.change()

    @property
    def _seems_down(self) -> bool:
        no_reply_since = self._replies_at_last_failure == self._traffic.generated_calls
        return no_reply_since and self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW

    def _count_failure(self) -> None:
        """Any reply at all starts the count again."""
        if self._replies_at_last_failure != self._traffic.generated_calls:
            self._replies_at_last_failure = self._traffic.generated_calls
            self._failures_in_a_row = 0
        self._failures_in_a_row += 1

    async def _ask(
        self, lineup: Lineup, row_id: int, row: Row, arms: Sequence[ReadyArm], *, is_retry: bool
    ) -> None:
        generated = self._traffic.generated_calls
        model_failed = False

        def save(ready: ReadyArm, ending: Result | Exception) -> None:
            nonlocal model_failed
            result, error = _NO_ANSWER, None
            if isinstance(ending, Exception):
                error = self.last_error = describe_error(ending)
                model_failed |= isinstance(ending, BackendError)
                self._status.failed += 1
            else:
                result = ending
            self._writer.put_result(lineup.variants[ready], row_id, row, result, error)
            self._status.add(ready.arm, row.judge(result["answer"]))
            self._listener(self._status)

        if row.problem:
            for ready in arms:
                save(ready, _NO_ANSWER)
            return
        task = await asyncio.to_thread(row.task)
        if self._writer.find_row(row, [image.digest for image in task["images"]]) != row_id:
            raise lineup.changed()
        await answer_all(arms, task, save)
        # Rows that failed before do not count, or a resumed run could never get past them.
        if model_failed and not is_retry and generated == self._traffic.generated_calls:
            self._count_failure()
