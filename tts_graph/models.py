"""Turns whatever a caller gives as a model into a backend."""

import os
import threading
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from tts_graph.backends.base import Backend, BackendError

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

Model: TypeAlias = "Backend | BaseChatModel | str | os.PathLike[str] | None"

# Weights are shared for as long as some graph holds them, and no longer.
_local_models: weakref.WeakValueDictionary[object, Backend] = weakref.WeakValueDictionary()
_loading = threading.Lock()


class ModelLoader:
    """Loads each named model once, however many roles it plays."""

    def __init__(
        self,
        *,
        base_url: str | None = None,
        device: str | None = None,
        dtype: str | None = None,
        image_size: int | None = None,
        requests_at_once: int | None = None,
    ) -> None:
        if base_url and (device or dtype):
            raise BackendError("--device and --dtype are for local weights, not for --base-url")
        self._base_url = base_url
        self._device = device
        self._dtype = dtype
        self._image_size = image_size
        self._requests_at_once = requests_at_once
        self._loaded: dict[str | None, Backend] = {}

    def backend(self, model: Model) -> Backend:
        if isinstance(model, Backend):
            return model
        if model is None or isinstance(model, str | os.PathLike):
            name = None if model is None else os.fspath(model)
            if name not in self._loaded:
                backend = self._loaded[name] = self._load(name)
                self._loaded.setdefault(backend.identity["model"], backend)
            return self._loaded[name]
        from tts_graph.backends.chat_model import ChatModelBackend

        return ChatModelBackend(model)

    def _load(self, name: str | None) -> Backend:
        if self._base_url is None:
            return _local_model(name, self._device, self._dtype, self._image_size)
        if name is None:
            raise BackendError("--base-url needs --model, the name that the server knows it by")
        from tts_graph.backends.remote.model import DEFAULT_REQUESTS, RemoteModel

        return RemoteModel(
            name,
            base_url=self._base_url,
            image_size=self._image_size,
            max_concurrency=self._requests_at_once or DEFAULT_REQUESTS,
        )


def _local_model(
    name: str | None, device: str | None, dtype: str | None, image_size: int | None
) -> Backend:
    from tts_graph.backends.local.model import LocalModel

    folder = Path(os.path.expanduser(name or ""))  # noqa: PTH111 (never raises)
    place = folder.resolve() if name and folder.is_dir() else name
    key = (place, device, dtype, image_size)
    with _loading:
        if (model := _local_models.get(key)) is None:
            model = LocalModel(name, device=device, dtype=dtype, image_size=image_size)
            _local_models[key] = model
        return model
