"""A model's weights and processor, read from the hub or a folder."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers

from tts_graph.backends.base import BackendError
from tts_graph.backends.local.devices import DeviceMap


@dataclass(frozen=True)
class Checkpoint:
    name: str
    revision: str
    model: Any
    tokenizer: Any
    processor: Any | None  # None for a text-only model
    image_size: int | None
    parameters: int

    @property
    def identity(self) -> Mapping[str, str]:
        return {
            "model": self.name,
            "revision": self.revision,
            "dtype": str(self.model.dtype).removeprefix("torch."),
            "image_size": str(self.image_size or "default"),
        }

    @cached_property
    def context_window(self) -> int:
        config = self.model.config.get_text_config()
        return int(getattr(config, "max_position_embeddings", self.tokenizer.model_max_length))

    @cached_property
    def end_tokens(self) -> frozenset[int]:
        listed = self.model.generation_config.eos_token_id
        tokens = [*(listed if isinstance(listed, list) else [listed]), self.tokenizer.eos_token_id]
        return frozenset(token for token in tokens if token is not None)

    def place(self, inputs: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        """A processor's tensors, on the model's device and in its precision."""
        return dict(transformers.BatchFeature(dict(inputs)).to(self.model.device, self.model.dtype))


def read_checkpoint(
    name: str, device: DeviceMap, dtype: torch.dtype, image_size: int | None, revision: str | None
) -> Checkpoint:
    if name.startswith((".", "/", "~")) and not Path(name).is_dir():
        raise BackendError(f"cannot load the model {name}: there is no such folder")
    source = {"revision": revision, "trust_remote_code": False}
    try:
        with library_quiet():
            config = transformers.AutoConfig.from_pretrained(name, **source)
            sees = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
            processor = transformers.AutoProcessor.from_pretrained(name, **source) if sees else None
            tokenizer = (
                processor.tokenizer
                if processor
                else transformers.AutoTokenizer.from_pretrained(name, **source)
            )
            if not getattr(processor, "chat_template", None) and not tokenizer.chat_template:
                raise BackendError(f"{name} has no chat template; use an instruction-tuned model")
            loader = (
                transformers.AutoModelForImageTextToText
                if sees
                else transformers.AutoModelForCausalLM
            )
            model, report = loader.from_pretrained(
                name, dtype=dtype, device_map=device, output_loading_info=True, **source
            )
    except torch.OutOfMemoryError:
        raise BackendError(
            f'{name} does not fit on {device}; the device "auto" spreads it over all GPUs'
        ) from None
    except (OSError, ValueError, ImportError, RuntimeError) as error:
        raise BackendError(f"cannot load the model {name}: {error}") from error
    if missing := sorted(report["missing_keys"]):
        raise BackendError(f"{name} lacks {len(missing)} of its weights, such as {missing[0]}")
    model.requires_grad_(False)
    revision = _revision(name, revision)
    return Checkpoint(
        name, revision, model, tokenizer, processor, image_size, model.num_parameters()
    )


def _revision(name: str, wanted: str | None) -> str:
    """The hub's commit, or for a folder a mark that changes whenever one of its files does."""
    if not Path(name).is_dir():
        config = transformers.utils.cached_file(
            name, "config.json", revision=wanted, local_files_only=True
        )
        return Path(config).parent.name
    files = sorted(path for path in Path(name).iterdir() if path.is_file())
    marks = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return hashlib.sha256(repr(marks).encode()).hexdigest()[:40]


@contextmanager
def library_quiet() -> Iterator[None]:
    """Keep transformers' remarks on other people's config files off the user's terminal."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    hook = transformers.logging.set_tqdm_hook(
        lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True})
    )
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)
        transformers.logging.set_tqdm_hook(hook)
