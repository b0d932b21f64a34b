"""The options of every command that runs a model."""

import functools
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tts_graph.cli.terminal import note
from tts_graph.errors import TtsGraphError
from tts_graph.graph_runtime.limits import DEFAULT_CALLS, Limits

if TYPE_CHECKING:
    from tts_graph.dsl.strategy import Strategy
    from tts_graph.graph_runtime.setup import Setup

_model = functools.partial(typer.Option, rich_help_panel="Model")
_decoding = functools.partial(typer.Option, rich_help_panel="Decoding")
_limit = functools.partial(typer.Option, rich_help_panel="Limits for each question", metavar="N")


@dataclass(frozen=True)
class ModelOptions:
    model: Annotated[
        str | None,
        _model(
            "--model",
            metavar="NAME",
            help="A hub id or folder. Default: Qwen3-VL-2B on a GPU, SmolVLM2-500M on a CPU.",
        ),
    ] = None
    base_url: Annotated[
        str | None, _model(metavar="URL", help="An OpenAI-style server, instead of local weights.")
    ] = None
    device: Annotated[
        str | None, _model(metavar="NAME", help="cpu, cuda, cuda:1, mps, or auto for all GPUs.")
    ] = None
    dtype: Annotated[
        str | None, _model(metavar="NAME", help="The precision: float32, bfloat16 or float16.")
    ] = None
    image_size: Annotated[
        int | None,
        _model(
            metavar="N", min=1, help="An image's longest edge, in pixels. Default: the model's own."
        ),
    ] = None
    role: Annotated[
        list[str] | None,
        _model(metavar="NAME=MODEL", help="The model for nodes with 'model: NAME'. Repeatable."),
    ] = None
    max_tokens: Annotated[
        int | None,
        _decoding(
            metavar="N",
            min=1,
            help="The most tokens in any reply. Default: its node's budget, or else 1024.",
        ),
    ] = None
    prefill: Annotated[
        str | None, _decoding(metavar="TEXT", help="Start each chain of thought with this text.")
    ] = None
    seed: Annotated[int, _decoding(metavar="N", help="Fixes every random draw.")] = 0
    limit_calls: Annotated[int, _limit(help="The most calls.")] = DEFAULT_CALLS
    limit_tokens: Annotated[int | None, _limit(help="The most tokens, prompts included.")] = None
    limit_seconds: Annotated[float | None, _limit(help="The most seconds.")] = None

    @property
    def limits(self) -> Limits:
        return Limits(self.limit_calls, self.limit_tokens, self.limit_seconds)

    @property
    def roles(self) -> dict[str, str]:
        return read_pairs(self.role, "--role", "NAME=MODEL")

    def load(self, strategies: Iterable["Strategy"]) -> "Setup":
        """Check the options, and only then load the models."""
        from tts_graph.graph_runtime.setup import Setup
        from tts_graph.models import ModelLoader
        from tts_graph.roles import used_roles

        limits, names = self.limits, used_roles(self.roles, strategies)
        loader = ModelLoader(
            base_url=self.base_url, device=self.device, dtype=self.dtype, image_size=self.image_size
        )
        if self.base_url is None:
            note("Loading the model")  # No spinner: it would garble the bars of a download.
        main = loader.backend(self.model)
        roles = {role: loader.backend(name) for role, name in names.items()}
        return Setup(main, roles, limits, self.seed, self.max_tokens, self.prefill)


def with_model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's keyword `options: ModelOptions` into one option for each of its fields.

    A command that declares one of them itself, such as to take several values, keeps its own.
    """
    own = [
        part for part in inspect.signature(command).parameters.values() if part.name != "options"
    ]
    shared = dict(inspect.signature(ModelOptions).parameters)
    for part in own:
        shared.pop(part.name, None)

    @functools.wraps(command)
    def expanded(**given: Any) -> None:
        options = ModelOptions(**{name: given.pop(name) for name in shared})
        command(**given, options=options)

    parameters = [*own, *(part.replace(kind=part.KEYWORD_ONLY) for part in shared.values())]
    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {part.name: part.annotation for part in parameters}
    return expanded


def read_pairs(pairs: Iterable[str] | None, flag: str, form: str) -> dict[str, str]:
    read = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise TtsGraphError(f"{flag} takes {form}, not {pair!r}")
        read[name.strip()] = value
    return read
