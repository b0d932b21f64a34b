"""A name or a path -> a checked strategy, with the files that it includes."""

import os
import re
from pathlib import Path, PureWindowsPath

from tts_graph.dsl.catalog import SUFFIXES, bundled_strategies, find_bundled, is_path, read_text
from tts_graph.dsl.document import DocumentReader, Entry
from tts_graph.dsl.keys import PRIMITIVES
from tts_graph.dsl.limits import MAX_FILE_DEPTH, MAX_MISTAKES, Allowance, Meter
from tts_graph.dsl.mistakes import Location, Mistake, StrategyError, suggest
from tts_graph.dsl.parser import StrategyParser
from tts_graph.dsl.reading import EntryReader
from tts_graph.dsl.strategy import Strategy


def load_strategy(name_or_path: str | os.PathLike[str]) -> Strategy:
    """Load a bundled strategy by name, or a file. Raises StrategyError, with every mistake."""
    name = os.fspath(name_or_path)
    path = (None if is_path(name) else find_bundled(name)) or Path(name)
    try:
        text = read_text(path)
    except ValueError as error:
        raise StrategyError(Mistake(Location(name), _unreadable(name, error))) from None
    loader = _Loader()
    strategy = loader.load(path, text)
    if strategy is None:
        raise StrategyError(*loader.mistakes)
    return strategy


def _unreadable(name: str, reason: ValueError) -> str:
    if not is_path(name):
        if _lacks_suffix(name, Path()):
            return f"unknown strategy; for the file, write '{name}.yaml'"
        hint = suggest(name, bundled_strategies()) or "; 'tts-graph list' shows the bundled ones"
        return f"unknown strategy{hint}"
    stem = Path(name).stem
    hint = f"; the bundled strategy is called '{stem}'" if find_bundled(stem) else ""
    return f"this {reason}{hint if 'not exist' in str(reason) else ''}"


def _lacks_suffix(name: str, folder: Path) -> bool:
    return os.path.isfile(folder / f"{name}.yaml")  # noqa: PTH113 (Path's raises on a long name)


class _Loader:
    def __init__(self) -> None:
        self.mistakes: list[Mistake] = []
        self._allowance = Allowance()
        self._meter = Meter("")
        self._open: list[Path] = []  # the files being read, outermost first
        self._loaded: dict[Path, Strategy | None] = {}
        self._heights: dict[Path, int] = {}  # the longest chain of files that starts at each

    def load(self, path: Path, text: str, included_as: str | None = None) -> Strategy | None:
        """None if the file, or one that it includes, has a mistake."""
        mistakes: list[Mistake] = []
        document = None
        try:
            document = DocumentReader(text, str(path), self._allowance, mistakes).read()
        except StrategyError as error:
            mistakes += error.mistakes
        # Mistakes quote a file, so they are kept only for one that is plainly a strategy.
        if included_as and not {"nodes", "output"} <= _top_level_keys(document, text):
            raise ValueError(f"'{included_as}' is not a strategy: it needs 'nodes' and 'output'")
        self._open.append(path.resolve())
        strategy = self._parse(document, path, mistakes) if document else None
        self._loaded[self._open.pop()] = strategy
        self.mistakes += mistakes
        return strategy

    def _parse(self, document: Entry, path: Path, mistakes: list[Mistake]) -> Strategy | None:
        reader = EntryReader(mistakes, self._allowance, self._meter)
        parser = StrategyParser(reader, lambda name: self._include(name, path.parent))
        try:
            strategy = parser.parse(document, path)
        except StrategyError as error:
            mistakes += error.mistakes
            return None
        return None if mistakes else strategy

    def _include(self, name: str, folder: Path) -> Strategy | None:
        """Raises ValueError for a mistake in the `type`, and gives None for one in its file."""
        path = _find(name, folder)
        try:
            real = path.resolve()
        except (OSError, RuntimeError, ValueError):
            raise ValueError(f"'{name}' is not a valid path") from None
        if real in self._open:
            cycle = [*self._open[self._open.index(real) :], real]
            raise ValueError(f"a cycle of files: {' -> '.join(file.name for file in cycle)}")
        if real not in self._loaded and len(self._open) < MAX_FILE_DEPTH:
            if self._allowance.is_spent or len(self.mistakes) >= MAX_MISTAKES:
                return None
            self.load(path, _read_included(name, path), included_as=name)
        height = self._heights.get(real, 1)
        if len(self._open) + height > MAX_FILE_DEPTH:
            raise ValueError(f"strategies are nested too deeply (the limit is {MAX_FILE_DEPTH})")
        parent = self._open[-1]
        self._heights[parent] = max(self._heights.get(parent, 1), height + 1)
        return self._loaded[real]


def _find(name: str, folder: Path) -> Path:
    if not is_path(name):
        if bundled := find_bundled(name):
            return bundled
        hint = suggest(name, [*PRIMITIVES, *bundled_strategies()])
        if _lacks_suffix(name, folder):
            hint = f"; for the file beside this one, write '{name}.yaml'"
        raise ValueError(f"unknown type '{name}'{hint}")
    relative = PureWindowsPath(name)  # which reads both kinds of slash
    if relative.anchor or relative.suffix.lower() not in SUFFIXES:
        raise ValueError(f"'{name}' should be the path of a .yaml file, relative to this one")
    return Path(os.path.normpath(folder.joinpath(*relative.parts)))


def _read_included(name: str, path: Path) -> str:
    try:
        return read_text(path)
    except ValueError as error:
        raise ValueError(f"'{name}' {error}") from None


def _top_level_keys(document: Entry | None, text: str) -> set[object]:
    """Where the YAML is broken, the words that start a line and are followed by a colon."""
    return set(document.keys if document else re.findall(r"^(\w+) *:", text, re.MULTILINE))
