"""A reply's text, built token by token."""

from collections.abc import Callable, Sequence
from typing import Any

from tokenizers.decoders import DecodeStream


class ReplyText:
    """Decodes tokens as they come, finds stop strings, and streams the text that is final."""

    def __init__(
        self,
        tokenizer: Any,
        prefill_tokens: Sequence[int],
        stop: Sequence[str],
        on_text: Callable[[str], object] | None,
    ) -> None:
        self.text = ""
        self._ends: list[int] = []
        self._tokenizer = tokenizer
        # The stream would take a prefill that ends in half a character for the reply's own start.
        whole = not tokenizer.decode(list(prefill_tokens)).endswith("\ufffd")
        self._stream = DecodeStream(list(prefill_tokens) if whole else [], skip_special_tokens=True)
        self._opens_turn = not prefill_tokens
        self._undecoded: list[int] = []
        self._stop = [string for string in stop if string]
        self._held_back = max(map(len, self._stop), default=1) - 1
        self._on_text = on_text
        self._sent = 0

    def add(self, token: int, may_stop: bool) -> bool:
        """Take the next token, and say whether it completed a stop string."""
        searched = len(self.text)
        piece = self._stream.step(self._tokenizer, token)
        if piece is None:
            self._undecoded.append(token)
        else:
            self._undecoded.clear()
            self._append(piece)
        self._ends.append(len(self.text))
        found = (self.text.find(stop, max(0, searched - len(stop) + 1)) for stop in self._stop)
        stop_at = min((index for index in found if index >= 0), default=None)
        if may_stop and stop_at is not None:
            self.text = self.text[:stop_at]
            return True
        self._send(len(self.text) - self._held_back)
        return False

    def close(self, tokens: int) -> tuple[int, ...]:
        """Send what is left, and give the offset in the text at which each of `tokens` ends."""
        self._append(self._tokenizer.decode(self._undecoded, skip_special_tokens=True))
        self._send(len(self.text))
        ends = [min(end, len(self.text)) for end in self._ends[: tokens - 1]]
        return (*ends, len(self.text))

    def _append(self, piece: str) -> None:
        # Some templates leave the space after "Assistant:" for the model to write.
        self.text += piece.lstrip(" ") if self._opens_turn and not self.text else piece

    def _send(self, end: int) -> None:
        if self._on_text and end > self._sent:
            self._on_text(self.text[self._sent : end])
            self._sent = end
