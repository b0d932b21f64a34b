"""Where the commands write: results to standard output, everything else to standard error."""

import logging
import re

from rich.console import Console
from rich.text import Text

stdout = Console(markup=False, emoji=False, highlight=False)
stderr = Console(markup=False, emoji=False, highlight=False, stderr=True)

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def plain(text: object, style: str = "") -> Text:
    """Text that a terminal will show and not obey: no markup, and escape codes spelt out."""
    lines = str(text).replace("\r\n", "\n")
    return Text(_UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], lines), style)


def note(text: str) -> None:
    stderr.print(plain(text, "dim"))


def show_log_lines() -> None:
    """Print what the library logs, above any live display."""
    logger = logging.getLogger("tts_graph")
    logger.setLevel(logging.INFO)
    logger.addHandler(_LOG_LINES)


class _LogLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        style = "yellow" if record.levelno >= logging.WARNING else "dim"
        stderr.print(plain(record.getMessage(), style))


_LOG_LINES = _LogLines()
