"""A strategy's output as a chat message: without answer tags, whole or piece by piece."""

import re
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, UsageMetadata

from tts_graph.graph_runtime.reply import Reply
from tts_graph.graph_runtime.state import Result
from tts_graph.graph_runtime.task import Task

_TAGS = ("<answer>", "</answer>")
_TAG = re.compile(f"({'|'.join(_TAGS)})", re.IGNORECASE | re.ASCII)
_FIGURES = ("answer", "confidence", "agreement", "votes")


class _CodeTracker:
    """Whether the text so far ends in Markdown code. Only a fence outlasts its line."""

    def __init__(self) -> None:
        self._backticks = 0  # in a row
        self._inline = self._fenced = False

    @property
    def is_open(self) -> bool:
        return self._inline or self._fenced

    def add(self, text: str) -> None:
        for mark in re.findall("[`\n]|[^`\n]+", text):
            self._backticks = self._backticks + 1 if mark == "`" else 0
            if self._backticks == len("```"):
                self._fenced, self._inline = not self._fenced, False
            elif mark in ("`", "\n"):
                self._inline = mark == "`" and not self._inline


class TagRemover:
    """Drops answer tags and outer whitespace. How the text is cut into pieces changes nothing.

    Tags in Markdown code stay, since there the reply is showing them.
    """

    def __init__(self) -> None:
        self._unfinished = ""  # what may yet become a tag
        self._gap = ""  # whitespace, until more follows it
        self._last = ""  # the last character shown
        self._code = _CodeTracker()

    def add(self, piece: str) -> str:
        text = self._unfinished + piece
        whole = len(text) - _overlap(text[-len(_TAGS[1]) :].lower(), _TAGS)
        self._unfinished = text[whole:]
        shown = []
        for part in _TAG.split(text[:whole]):
            if self._code.is_open or not _TAG.fullmatch(part):
                self._code.add(part)
                shown.append(self._trimmed(part))
            elif part[1] != "/" and (self._last.isalnum() or self._last in tuple(".:!?")):
                self._gap = self._gap or " "
        return "".join(shown)

    def finish(self) -> str:
        """What was held back, unless it is a tag that the budget cut short."""
        return self._trimmed(self._unfinished) if len(self._unfinished) <= len("<a") else ""

    def _trimmed(self, text: str) -> str:
        words = text.rstrip()
        if not words:
            self._gap += text
            return ""
        shown = self._gap + words if self._last else words.lstrip()
        self._gap, self._last = text[len(words) :], words[-1]
        return shown


class StopCutter:
    """Ends a text before its first stop string, however the text is cut into pieces."""

    def __init__(self, stops: Sequence[str]) -> None:
        self._stops = [stop for stop in stops if stop]
        self._held = ""
        self.stopped = False

    def add(self, piece: str) -> str:
        if self.stopped:
            return ""
        text = self._held + piece
        found = [(at + len(stop), at) for stop in self._stops if (at := text.find(stop)) >= 0]
        if found:
            self.stopped, self._held = True, ""
            return text[: min(found)[1]]
        safe = len(text) - _overlap(text, self._stops)
        self._held = text[safe:]
        return text[:safe]

    def finish(self) -> str:
        return self._held


def reply_message(output: Any, result: Result, task: Task, strategy: str) -> AIMessage:
    reply = output if isinstance(output, Reply) else None
    remover = TagRemover()
    text = remover.add(result["text"]) + remover.finish()
    if result["found_by"] == "second_round" and not (task.is_free and text):
        text = f"{text}\n\n{result['answer']}".lstrip()
    usage, figures = result["usage"], dict(result)
    return AIMessage(
        text,
        id=str(uuid4()),
        usage_metadata=usage_metadata(usage["prompt_tokens"], usage["completion_tokens"]),
        response_metadata={
            "model_name": strategy,
            "finish_reason": "length" if reply and reply.truncated else "stop",
            "calls": usage["calls"],
            **{name: figures[name] for name in _FIGURES},
        },
    )


def usage_metadata(prompt_tokens: int, completion_tokens: int) -> UsageMetadata:
    return UsageMetadata(
        input_tokens=prompt_tokens,
        output_tokens=completion_tokens,
        total_tokens=prompt_tokens + completion_tokens,
    )


def _overlap(text: str, marks: Sequence[str]) -> int:
    """The length of the longest end of the text that is an unfinished mark."""
    for size in range(min(len(text), max(map(len, marks), default=0)), 0, -1):
        if any(size < len(mark) and mark.startswith(text[-size:]) for mark in marks):
            return size
    return 0
