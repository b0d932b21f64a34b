"""Starts or joins a Ray cluster, and works out what each worker gets of it."""

import logging
import math
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from unittest import mock

import ray

from tts_graph.errors import TtsGraphError
from tts_graph.evals.running.models import Host, Loader
from tts_graph.evals.running.ray_workers import RayHost


class ClusterError(TtsGraphError):
    """A Ray cluster cannot be reached, or cannot hold the workers."""


@contextmanager
def open_cluster(
    new_loader: Callable[[], Loader],
    workers: int | None,
    address: str | None,
    gpus_per_worker: float | None,
    device: str | None,
) -> Iterator[Host]:
    """Without an address, the cluster that the caller has started, or a new one on this machine."""
    with ExitStack() as stack:
        if not ray.is_initialized():
            stack.callback(ray.shutdown)
            _join(address) if address else _start_here()
        count, resources = _share_out(workers, 0 if device == "cpu" else gpus_per_worker)
        yield stack.enter_context(closing(RayHost(new_loader, count, resources)))


def _join(address: str) -> None:
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError, ImportError, ray.exceptions.RayError) as error:
        raise ClusterError(f"cannot join the Ray cluster at {address}: {error}") from None


def _start_here() -> None:
    """A cluster that listens on loopback and talks to nobody. Ray has no public switch for it."""
    private = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with (
        mock.patch.dict(os.environ, private),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # Even with statistics and the dashboard off, this process would ask cloud providers'
        # metadata addresses where it is running.
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        ray.init("local", include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)


def _share_out(workers: int | None, gpus_each: float | None) -> tuple[int, dict[str, float]]:
    """By default a worker for each GPU or, without any, for each machine."""
    machines = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    gpus = [machine.get("GPU", 0) for machine in machines]
    gpus_each = min(1, sum(gpus)) if gpus_each is None else gpus_each
    if gpus_each > 1 and gpus_each % 1:
        raise ClusterError("--gpus-per-worker must be a whole number, or below 1 to share a GPU")
    if gpus_each:
        room = sum(_workers_on(int(count), gpus_each) for count in gpus)
        if (workers or 1) > room:
            raise ClusterError(
                f"there is room for {room} workers of {gpus_each:g} GPUs, not {workers or 1}; "
                "change --workers or --gpus-per-worker"
            )
        return workers or room, {"num_gpus": gpus_each, "num_cpus": 0}
    cores = [machine["CPU"] for machine in machines if machine.get("CPU")] or [0]
    workers = workers or len(cores)
    # Ray gives a worker as many threads as it has cores.
    return workers, {"num_cpus": min(cores) // math.ceil(workers / len(cores))}


def _workers_on(gpus: int, gpus_each: float) -> int:
    return gpus // int(gpus_each) if gpus_each >= 1 else gpus * int(1 / gpus_each)
