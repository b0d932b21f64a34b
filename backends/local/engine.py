"""What both engines share: a queue of rows, worked off step by step on one thread."""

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


class Engine(ABC):
    def __init__(self, checkpoint: Checkpoint, thread: Executor) -> None:
        self.checkpoint = checkpoint
        self.thread = thread
        self.chat = Chat(checkpoint)
        self.waiting: deque[Row] = deque()
        self.running: list[Row] = []
        self._lock = threading.Lock()
        self._stepping = False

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

    @abstractmethod
    def abandon(self, error: Exception) -> None:
        """Recover from a step that raised, failing no more rows than it must."""

    def _take_step(self) -> None:
        try:
            with torch.inference_mode():
                self.step()
        except Exception as error:
            self.abandon(error)
        finally:
            # Each step is its own task, so an idle engine holds no thread busy and can be freed.
            with self._lock:
                self._stepping = False
                if self.waiting or self.running:
                    self._queue_step()

    def _queue_step(self) -> None:
        try:
            self.thread.submit(self._take_step)
            self._stepping = True
        except RuntimeError:  # the program is exiting, and must not wait for these rows
            for row in (*self.waiting, *self.running):
                row.fail(BackendError("the engine stopped, as the program is exiting"))

    def requeue(self, rows: Iterable[Row]) -> None:
        self.waiting.extendleft(reversed(list(rows)))
