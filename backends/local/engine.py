"""What both engines share: a queue of rows, worked off step by step on one thread."""

import logging
import math
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Executor, Future

import torch

from tts_graph.backends.base import BackendError, Completion
from tts_graph.backends.local.chat import Chat
from tts_graph.backends.local.checkpoint import Checkpoint
from tts_graph.backends.local.row import Row

# After a failure has halved the batch, it may double again after so many good steps.
_STEPS_TO_REGROW = 32

log = logging.getLogger(__name__)


class Engine(ABC):
    def __init__(self, checkpoint: Checkpoint, thread: Executor) -> None:
        self.checkpoint = checkpoint
        self.thread = thread
        self.chat = Chat(checkpoint)
        self.waiting: deque[Row] = deque()
        self.running: list[Row] = []
        self._lock = threading.Lock()
        self._stepping = False
        self._rows_after_failure = math.inf
        self._good_steps = 0

    def submit(self, row: Row) -> Future[Completion]:
        """Queue a row, from any thread. Cancelling the future removes it at the next step."""
        with self._lock:
            self.waiting.append(row)
            if not self._stepping:
                self._queue_step()
        return row.future

    @abstractmethod
    def step(self) -> None:
        """Do some of the waiting and running rows' work."""

    def may_admit(self, max_rows: int) -> bool:
        return bool(self.waiting) and len(self.running) < min(max_rows, self._rows_after_failure)

    def requeue(self, rows: Iterable[Row]) -> None:
        self.waiting.extendleft(reversed(list(rows)))

    def abandon(self, error: Exception) -> None:
        """Halve the batch until it fits in memory, or until the row at fault is alone."""
        rows, self.running = self.running, []
        self._rows_after_failure = len(rows) // 2 or math.inf
        self._good_steps = 0
        if len(rows) > 1:
            log.debug("a step of %d rows failed; trying fewer", len(rows), exc_info=error)
            self.requeue(rows)
        else:
            for row in rows or [self.waiting.popleft() for _ in range(len(self.waiting))]:
                row.fail(error)

    def _take_step(self) -> None:
        try:
            with torch.inference_mode():
                self.step()
            self._regrow()
        except Exception as error:
            self.abandon(error)
        finally:
            # Each step is its own task, so an idle engine holds no thread busy and can be freed.
            with self._lock:
                self._stepping = False
                if self.waiting or self.running:
                    self._queue_step()

    def _regrow(self) -> None:
        self._good_steps += 1
        if not (self.waiting or self.running):
            self._rows_after_failure = math.inf
        elif self._good_steps % _STEPS_TO_REGROW == 0:
            self._rows_after_failure *= 2

    def _queue_step(self) -> None:
        try:
            self.thread.submit(self._take_step)
            self._stepping = True
        except RuntimeError:  # the program is exiting, and must not wait for these rows
            for row in (*self.waiting, *self.running):
                row.fail(BackendError("the engine stopped, as the program is exiting"))
