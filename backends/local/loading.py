"""From a model's name to the engine that runs it."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor

import torch

from tts_graph.backends.local.checkpoint import read_checkpoint
from tts_graph.backends.local.devices import DeviceMap, choose_device, choose_dtype, device_kind
from tts_graph.backends.local.engine import Engine
from tts_graph.backends.local.families import why_not_exact
from tts_graph.backends.local.generate_engine import GenerateEngine
from tts_graph.backends.local.scheduler import Scheduler
from tts_graph.backends.settings import require_positive

GPU_MODEL = "Qwen/Qwen3-VL-2B-Instruct"
CPU_MODEL = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"

log = logging.getLogger(__name__)


def load_engine(
    name: str | None,
    *,
    device: DeviceMap | None,
    dtype: str | None,
    image_size: int | None,
    revision: str | None,
    cache_gb: float | None,
) -> Engine:
    require_positive(image_size=image_size, cache_gb=cache_gb)
    device = choose_device(device)
    kind = device_kind(device)
    name = name or (CPU_MODEL if kind == "cpu" else GPU_MODEL)
    name = os.path.expanduser(name)  # noqa: PTH111 (a Path would respell the name)
    checkpoint = read_checkpoint(name, device, choose_dtype(dtype, kind), image_size, revision)
    # One thread does all the model's work: a second would bring its own OpenMP team.
    thread = ThreadPoolExecutor(1, thread_name_prefix="tts-graph-engine")
    if reason := why_not_exact(checkpoint.model.config):
        log.warning("%s runs through plain batched generate, which is slower: %s", name, reason)
        return GenerateEngine(checkpoint, thread)
    cache_bytes = int(cache_gb * 2**30) if cache_gb else None
    start = torch.inference_mode()(lambda: Scheduler(checkpoint, thread, cache_bytes))
    return thread.submit(start).result()
