"""One request on its way through an engine."""

import math
import traceback
from array import array
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress

from tts_graph.backends.base import BackendError, Completion, ContextWindowError, Request
from tts_graph.backends.local.checkpoint import Checkpoint
from tts_graph.backends.local.prompt import Prompt
from tts_graph.backends.local.reply_text import ReplyText
from tts_graph.backends.local.sampler import Draw, Order


class Row:
    """A row samples its tokens or, to score an option, is made to write the `forced` ones."""

    prompt: Prompt

    def __init__(
        self,
        request: Request,
        *,
        on_text: Callable[[str], object] | None = None,
        forced: tuple[int, ...] = (),
        cut: int = 0,
    ) -> None:
        self.request = request
        self.forced = forced
        self.cut = cut
        self.future: Future[Completion] = Future()
        self.tokens = array("i")  # the prompt's, then the generated ones
        self.slots = array("i")  # where the cache holds each token that the model has read
        self.logprobs: list[float] = []
        self._confidences: list[float] = []
        self._on_text = on_text

    def begin(self, prompt_tokens: Sequence[int], checkpoint: Checkpoint) -> None:
        request = self.request
        if not (0 <= request.temperature < math.inf and 0 < request.top_p <= 1):
            raise BackendError("temperature must be finite and not negative, and top_p in (0, 1]")
        if request.max_tokens < 1 or (request.top_k or 0) < 0:
            raise BackendError("max_tokens must be at least 1, and top_k not negative")
        self.prompt_length = len(prompt_tokens)
        room = checkpoint.context_window - self.prompt_length
        if len(self.forced) > room:
            raise ContextWindowError(f"an option runs past the context window of {checkpoint.name}")
        self.max_tokens = len(self.forced) or min(request.max_tokens, room)
        self._end_tokens = checkpoint.end_tokens
        self._text = ReplyText(
            checkpoint.tokenizer.backend_tokenizer,
            prompt_tokens[-8:] if request.prefill else (),
            request.stop,
            self._on_text,
        )
        self.tokens.extend(prompt_tokens)

    @property
    def generated(self) -> int:
        return len(self.logprobs)

    @property
    def done(self) -> bool:
        return self.future.done()

    def order(self, logits_row: int, ahead: int = 0) -> Order:
        """How to draw the token that comes `ahead` places after the next one."""
        index = self.generated + ahead
        forced = self.forced[index] if self.forced else None
        return Order(logits_row, self.request, index, forced)

    def accept(self, draw: Draw) -> None:
        """Take the next token, and finish if it is the last."""
        try:
            self._accept(draw)
        except Exception as error:
            self.fail(error)

    def fail(self, error: Exception) -> None:
        if not isinstance(error, BackendError):
            cause, error = error, BackendError(f"the model failed: {type(error).__name__}: {error}")
            error.__cause__ = cause
            traceback.clear_frames(cause.__traceback__)  # they hold the failed step's tensors
        with suppress(InvalidStateError):  # cancelled meanwhile
            self.future.set_exception(error)

    def _accept(self, draw: Draw) -> None:
        if math.isnan(draw.logprob):
            raise BackendError("the model's logits are not numbers; try the dtype float32")
        self.tokens.append(draw.token)
        self.logprobs.append(draw.logprob)
        self._confidences.append(draw.confidence)
        ended = not self.forced and (
            draw.token in self._end_tokens
            or self._text.add(draw.token, may_stop=self.generated >= self.request.min_tokens)
        )
        if ended or self.generated == self.max_tokens:
            token_ends = self._text.close(self.generated)
            completion = Completion(
                text=self._text.text,
                truncated=not ended,
                prompt_tokens=self.prompt_length,
                completion_tokens=self.generated,
                token_ends=token_ends,
                logprobs=tuple(self.logprobs),
                token_confidences=tuple(self._confidences),
            )
            with suppress(InvalidStateError):
                self.future.set_result(completion)
