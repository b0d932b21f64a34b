"""Seconds a question, as the paper gives them: one strategy on one row, and nothing else."""

import logging
import uuid
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from tts_graph.backends.base import Backend, Completion, Request, Scores, TextListener
from tts_graph.evals.running.answering import ReadyArm
from tts_graph.evals.running.model_run import Lineup
from tts_graph.evals.running.status import Status, StatusListener
from tts_graph.evals.running.traffic import QUESTION, Question
from tts_graph.evals.store.writer import Writer
from tts_graph.graph_runtime.setup import Setup

logger = logging.getLogger(__name__)

_TURN: ContextVar[str] = ContextVar("turn")


class Unseen(Backend):
    """Renames the images for each timing, so that the engine has nothing cached from another."""

    def __init__(self, model: Backend) -> None:
        self._model = model

    @property
    def identity(self) -> Mapping[str, str]:
        return self._model.identity

    async def generate(self, request: Request, on_text: TextListener | None = None) -> Completion:
        return await self._model.generate(_renamed(request), on_text)

    async def score(self, request: Request, options: Sequence[str]) -> Scores:
        return await self._model.score(_renamed(request), options)


async def time_alone(
    lineup: Lineup, setup: Setup, writer: Writer, status: Status, listener: StatusListener
) -> None:
    """Time each result that has no timing yet. The models of `setup` are `Unseen` ones."""
    arms = {variant: ReadyArm.of(ready.arm, setup) for ready, variant in lineup.variants.items()}
    is_warm = False
    for row_id, row in lineup.rows(writer):
        for variant, ready in arms.items():
            known = writer.progress(variant, row_id)
            if known is None or known.failed or known.timed or row.problem:
                status.resumed += 1
            else:
                task = row.task()
                if not is_warm:  # A model's first call pays for compiling its kernels.
                    is_warm = await _seconds(ready, task) is not None
                if (seconds := await _seconds(ready, task)) is not None:
                    writer.put_seconds_alone(variant, row_id, seconds)
            status.done += 1
            listener(status)


async def _seconds(ready: ReadyArm, task: Mapping[str, Any]) -> float | None:
    _TURN.set(uuid.uuid4().hex)
    QUESTION.set(Question())
    ending = await ready.answer(task)
    if isinstance(ending, Exception):
        logger.warning("A timing of %s failed, and is left out: %s", ready.arm.label, ending)
        return None
    return ending["usage"]["seconds"]


def _renamed(request: Request) -> Request:
    messages = []
    for message in request.messages:
        images = (replace(image, digest=image.digest + _TURN.get()) for image in message.images)
        messages.append(replace(message, images=tuple(images)))
    return replace(request, messages=tuple(messages))
