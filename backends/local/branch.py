"""A row that takes over the start of another's reply, instead of writing it again."""

from collections.abc import Sequence

from tts_graph.backends.base import Request
from tts_graph.backends.local.checkpoint import Checkpoint
from tts_graph.backends.local.row import Row
from tts_graph.backends.local.sampler import Draw


class BranchRow(Row):
    """Shares the first `shared` tokens of a finished, longer `trunk` with the same prompt.

    Their keys and values come from the cache, or from one prefill if they have left it.
    """

    def __init__(self, request: Request, trunk: Row, shared: int) -> None:
        super().__init__(request)
        reply = trunk.future.result()
        tokens = trunk.tokens[trunk.prompt_length :][:shared]
        self._given = list(map(Draw, tokens, trunk.logprobs, reply.token_confidences or ()))

    def begin(self, prompt_tokens: Sequence[int], checkpoint: Checkpoint) -> None:
        super().begin(prompt_tokens, checkpoint)
        for draw in self._given:
            self.accept(draw)
