"""The models of an experiment, loaded one at a time."""

import gc
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from tts_graph.backends.base import Backend


class Loader(Protocol):
    def backend(self, model: Any) -> Backend: ...


@dataclass(frozen=True, slots=True)
class Models:
    """A main model, and those of the roles."""

    main: Backend
    roles: Mapping[str, Backend]
    parameters: int | None = None

    def wrapped(self, wrap: Callable[[Backend], Backend]) -> "Models":
        """A model that plays several parts is wrapped once."""
        distinct = {id(model): model for model in (self.main, *self.roles.values())}
        wrappers = {key: wrap(model) for key, model in distinct.items()}
        roles = {role: wrappers[id(model)] for role, model in self.roles.items()}
        return Models(wrappers[id(self.main)], roles, self.parameters)


class Host(Protocol):
    """Where models run: in this process, or on workers."""

    @property
    def engines(self) -> int: ...

    def load(self, model: Any, roles: Mapping[str, Any]) -> Models:
        """The caller has let go of the models that it was given before."""


@dataclass(frozen=True, slots=True)
class ThisProcess:
    new_loader: Callable[[], Loader]
    engines: int = 1

    def load(self, model: Any, roles: Mapping[str, Any]) -> Models:
        # A model that the caller has loaded needs no room, and collecting takes a while.
        if not all(isinstance(one, Backend) for one in (model, *roles.values())):
            _free_memory()
        loader = self.new_loader()
        main = loader.backend(model)
        others = {role: loader.backend(name) for role, name in roles.items()}
        return Models(main, others, main.parameters)


def _free_memory() -> None:
    gc.collect()
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        torch.cuda.empty_cache()
