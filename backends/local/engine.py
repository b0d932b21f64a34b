"""What both engines share: a queue of rows, worked off step by step on one thread."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Executor, Future

import torch

from tts_graph.backends.base import Completion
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
                self._stepping = True
                self.thread.submit(self._take_step)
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
                self._stepping = bool(self.waiting or self.running)
                if self._stepping:
                    self.thread.submit(self._take_step)

    def requeue(self, rows: Iterable[Row]) -> None:
        self.waiting.extendleft(reversed(list(rows)))
