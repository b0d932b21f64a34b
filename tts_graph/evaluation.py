"""`tts_graph.evaluate`."""

import functools
import importlib.util
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tts_graph.backends.base import BackendError
from tts_graph.errors import TtsGraphError
from tts_graph.evals.running.answering import Procedure
from tts_graph.evals.running.experiment import Experiment, make_experiment
from tts_graph.evals.running.models import Host, ThisProcess
from tts_graph.evals.running.runner import Controls, run_experiment
from tts_graph.evals.running.status import StatusListener
from tts_graph.evals.running.summary import Summary
from tts_graph.evals.running.sweep import load_strategies
from tts_graph.evals.running.traffic import DEFAULT_CONCURRENCY
from tts_graph.graph_runtime.limits import Limits, read_limits
from tts_graph.models import ModelLoader
from tts_graph.roles import used_roles


def evaluate(
    strategies: Any = None,
    data: Any = None,
    *,
    out: str | os.PathLike[str],
    model: Any = None,
    experiment: str | os.PathLike[str] | None = None,
    base_url: str | None = None,
    device: str | None = None,
    limits: Limits | None = None,
    concurrency: int | None = None,
    workers: int | None = None,
    ray_address: str | None = None,
    gpus_per_worker: float | None = None,
    analysis: Procedure | None = None,
    on_status: StatusListener = lambda status: None,
    **keys: Any,
) -> Summary:
    """Evaluate strategies on data, into the run store in `out`. Calling it again resumes.

    Args:
        strategies: One or more bundled names or paths.
        data: One or more benchmark names, hub ids or files. A mapping with `source` may also give
            `benchmark`, `split`, `config`, `columns` and `images`.
        out: The run's folder.
        model: One or more of what `tts_graph.load` takes, any `Backend` included. Named models
            are loaded one at a time.
        experiment: An experiment file, or "paper". The other arguments replace its keys.
        base_url: An OpenAI-style server that has the named models.
        device: Where the named models' weights go.
        limits: The most calls, tokens and seconds that one strategy may use on one question.
        concurrency: How many calls to keep in flight: by default 320 for each engine, and 32
            for a server.
        workers: How many engines to run on Ray.
        ray_address: A running Ray cluster. By default, workers run on this machine.
        gpus_per_worker: By default 1, if there are any.
        analysis: An `Attention`, `KvDrop` or `Rationales`, to measure beside each result.
        on_status: Called with the progress so far, often, and from any thread.
        **keys: An experiment's other keys: `params` (a list is swept), `max_tokens` (one or more),
            `roles`, `limit`, `seed`, `prefill`, `dtype`, `image_size`, `keep_bad_rows` and
            `time_alone`.
    """
    _check_options(concurrency, analysis)
    limits = read_limits(limits)
    named = {"strategies": strategies, "data": data, "models": model}
    plan = make_experiment(keys | {k: v for k, v in named.items() if v is not None}, experiment)
    roles = used_roles(plan.roles, load_strategies(plan.strategies))
    plan = plan.model_copy(update={"roles": roles})
    new_loader = functools.partial(
        ModelLoader,
        base_url=base_url,
        device=device,
        dtype=plan.dtype,
        image_size=plan.image_size,
        requests_at_once=concurrency,
    )
    new_loader()  # which refuses options that do not go together
    uses_ray = workers is not None or ray_address is not None
    _check_ray_options(uses_ray, gpus_per_worker)

    @contextmanager
    def open_host() -> Iterator[Host]:
        if base_url is None and ray_address is None:
            _find_models(plan)
        if uses_ray:
            from tts_graph.evals.running.ray_cluster import open_cluster

            with open_cluster(new_loader, workers, ray_address, gpus_per_worker, device) as host:
                yield host
        else:
            yield ThisProcess(new_loader)

    in_flight = concurrency or DEFAULT_CONCURRENCY
    controls = Controls(limits, in_flight, on_status, analysis or Procedure())
    return run_experiment(plan, out, open_host, controls)


def _check_options(concurrency: object, analysis: object) -> None:
    if concurrency is not None and not (isinstance(concurrency, int) and concurrency >= 1):
        raise TtsGraphError(f"concurrency must be at least 1, not {concurrency!r}")
    if not isinstance(analysis, Procedure | None):
        raise TtsGraphError(f"analysis must be an analysis, such as KvDrop(), not {analysis!r}")


def _check_ray_options(uses_ray: bool, gpus_per_worker: float | None) -> None:
    if gpus_per_worker is not None and not uses_ray:
        raise TtsGraphError("--gpus-per-worker needs --workers or --ray-address")
    if uses_ray and importlib.util.find_spec("ray") is None:
        raise TtsGraphError("workers need Ray; install the extra: pip install 'tts-graph[ray]'")


def _find_models(plan: Experiment) -> None:
    """A typo in the last model's name must not wait for all the models before it."""
    models = [*plan.models, *plan.roles.values()]
    names = [os.fspath(model) for model in models if isinstance(model, str | os.PathLike)]
    if len(models) == 1 or not names:
        return
    from transformers.utils import cached_file

    for name in names:
        try:
            if cached_file(name, "config.json") is None:
                raise OSError("it has no config.json")
        except (OSError, ValueError) as error:
            raise BackendError(f"cannot load the model {name}: {error}") from None
