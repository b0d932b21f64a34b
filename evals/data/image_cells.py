"""What an image cell holds, as sources for `load_image`. Nothing is decoded here."""

import base64
import binascii
import os
import tempfile
import weakref
from functools import cached_property
from pathlib import Path

from tts_graph.evals.data.records import DataError, Fields, RowError, Table, as_list, as_text

# In VLMEvalKit's files, a cell no longer than this is the `index` of the row with the image.
MAX_REFERENCE = 64

Source = bytes | str


class ImageCells:
    """Reads paths, bytes, base64, lists of them, and references to other rows."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def sources(self, fields: Fields) -> tuple[Source, ...]:
        value = fields.value("image")
        if fields.column("image") == "image" and fields.has("index") and _is_short(value):
            value = self._shared.get(as_text(value)) or value
        items = as_list(value)
        sources = map(self._source, [value] if items is None else items)
        return tuple(source for source in sources if source)

    def _source(self, value: object) -> Source:
        if isinstance(value, dict):  # How `datasets` stores an image.
            value = value.get("bytes") or value.get("path")
        if isinstance(value, bytes):
            return value
        text = as_text(value)
        if not text or text.startswith(("data:", "http://", "https://")):
            return text
        if len(text) > MAX_REFERENCE and "." not in text:
            try:
                return base64.b64decode(text)
            except (binascii.Error, ValueError):
                raise RowError("the image is neither a file name nor whole base64") from None
        return self._locate(text)

    def _locate(self, name: str) -> str:
        folder = self._table.folder
        path = Path(os.path.expanduser(name.replace("\\", "/")))  # noqa: PTH111 (never raises)
        if folder is None:
            if not _is_in_hub_cache(path):
                raise RowError(f"the image {name[:200]!r} is not stored in the data set")
            return str(path)
        places = (folder, folder / "images", folder / "images" / Path(self._table.name).stem)
        found = (place / path for place in places if os.path.isfile(place / path))  # noqa: PTH113
        return str(next(found, folder / path))

    @cached_property
    def _shared(self) -> "_SharedImages":
        try:
            return _SharedImages(self._table)
        except OSError as error:
            raise DataError(
                f"{self._table.name}: cannot set aside the images that its rows share: "
                f"{error.strerror}. Make room in the temporary folder, or set TMPDIR"
            ) from None


class _SharedImages:
    """The image cells that other rows refer to, set aside on disk rather than in memory."""

    def __init__(self, table: Table) -> None:
        cells = (record.cells.get("image") for record in table.read())
        wanted = {as_text(cell) for cell in cells if _is_short(cell)}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (lives as long as this object)
        weakref.finalize(self, self._file.close)
        self._spans: dict[str, tuple[int, int]] = {}
        for record in table.read():
            index, cell = as_text(record.cells.get("index")), record.cells.get("image")
            if index in wanted and isinstance(cell, str) and not _is_short(cell):
                self._spans[index] = self._file.tell(), self._file.write(cell.encode())
        self._file.flush()

    def get(self, index: str) -> str | None:
        if index not in self._spans:
            return None
        start, size = self._spans[index]
        self._file.seek(start)
        return self._file.read(size).decode()


def _is_short(cell: object) -> bool:
    return isinstance(cell, str | int) and 0 < len(as_text(cell)) <= MAX_REFERENCE


def _is_in_hub_cache(path: Path) -> bool:
    """A stranger's data set may name its own downloads, but none of the user's files."""
    from datasets.config import HF_DATASETS_CACHE
    from huggingface_hub.constants import HF_HUB_CACHE

    caches = (Path(cache).resolve() for cache in (HF_DATASETS_CACHE, HF_HUB_CACHE))
    return any(path.resolve().is_relative_to(cache) for cache in caches)
