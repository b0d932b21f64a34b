"""What is timed, and the images that it is timed on."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
import PIL.Image
from pydantic import BaseModel, ConfigDict
from ruamel.yaml import YAML

from tts_graph.backends.images import load_image
from tts_graph.errors import TtsGraphError

QUESTION = "Where was this picture most likely taken?"
CHOICES = ["In a home", "In a street", "In the countryside", "At a sports ground"]

_FOLDER = Path(__file__).parent


class Workload(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    strategies: list[str]
    interface: Literal["invoke", "batch", "eval", "run"] = "invoke"
    questions: int = 1
    params: dict[str, Any] = {}
    budgets: list[int | None] = [None]
    prefill: str | None = None
    image_size: int | None = None

    @property
    def sources(self) -> list[str]:
        return [str(_FOLDER / s) if s.endswith(".yaml") else s for s in self.strategies]


def read_workloads(names: list[str]) -> list[Workload]:
    """The named workloads, or all of them."""
    known = YAML(typ="safe").load(_FOLDER / "workloads.yaml")
    if unknown := [name for name in names if name not in known]:
        raise TtsGraphError(f"there is no workload {unknown[0]!r}; there are {', '.join(known)}")
    return [Workload(name=name, **known[name]) for name in names or known]


def new_images(photos: Path | None, folder: Path) -> Iterator[str]:
    """Endless 640x480 files that all differ, so that no cache has seen one."""
    sources = sorted(photos.glob("*.*")) if photos else []
    if photos and not sources:
        raise TtsGraphError(f"{photos} holds no images")
    for number in itertools.count():
        if sources:
            image = load_image(sources[number % len(sources)]).to_pil()
            image = image.crop((number // len(sources), 0, *image.size))
        else:
            colours = np.random.default_rng(number).integers(0, 256, (6, 8, 3), dtype=np.uint8)
            image = PIL.Image.fromarray(colours)
        path = folder / f"{number}.jpg"
        image.resize((640, 480)).save(path, quality=90)
        yield str(path)
