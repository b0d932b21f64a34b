"""Where the commands write: results to standard output, everything else to standard error."""

import contextlib
import logging
import re
import warnings
from collections.abc import Iterator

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
    stderr.print(plain(text, "dim"), soft_wrap=not stderr.is_terminal)


def warn(message: object) -> None:
    stderr.print(plain(message, "yellow"), soft_wrap=not stderr.is_terminal)


@contextlib.contextmanager
def showing_remarks() -> Iterator[None]:
    """Print what the library logs, and Python's warnings, as plain lines above any live display."""
    logger = logging.getLogger("tts_graph")
    logger.setLevel(logging.INFO)
    logger.addHandler(_LOG_LINES)
    with warnings.catch_warnings():
        # The image reader says in its own words whatever matters about a file.
        warnings.filterwarnings("ignore", module=r"PIL\.")
        warnings.showwarning = lambda message, *where, **more: warn(message)
        yield


class _LogLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        (warn if record.levelno >= logging.WARNING else note)(record.getMessage())


_LOG_LINES = _LogLines()
