"""Finds and reads strategy files."""

from functools import cache
from pathlib import Path

from tts_graph.dsl.limits import MAX_FILE_CHARACTERS

SUFFIXES = (".yaml", ".yml")
_ROOT = Path(__file__).parent.parent / "strategies"

_FOLDERS = {"The paper's": _ROOT, "Hybrids": _ROOT / "hybrids", "Node types": _ROOT / "nodes"}


def bundled_groups() -> dict[str, list[Path]]:
    """The bundled files, under the title of their group."""
    return {title: sorted(folder.glob("*.yaml")) for title, folder in _FOLDERS.items()}


@cache
def bundled_strategies() -> dict[str, Path]:
    """Each bundled strategy and node type, by name."""
    return {path.stem: path for paths in bundled_groups().values() for path in paths}


def find_bundled(name: str) -> Path | None:
    return bundled_strategies().get(name.replace("-", "_"))


def is_path(name: str) -> bool:
    return "/" in name or "\\" in name or name.lower().endswith(SUFFIXES)


def read_text(path: Path) -> str:
    """Raises ValueError, with the rest of a sentence about the file."""
    try:
        if not path.is_file():
            raise ValueError("is not a file" if path.exists() else "does not exist")
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_CHARACTERS + 1)
    except UnicodeError:
        raise ValueError("is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise ValueError(f"cannot be read: {error.strerror}") from None
    if len(text) > MAX_FILE_CHARACTERS:
        raise ValueError(f"is too large (the limit is {MAX_FILE_CHARACTERS:,} characters)")
    return text
