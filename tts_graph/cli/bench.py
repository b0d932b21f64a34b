"""`tts-graph bench`."""

import shlex
import sys
import tempfile
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.table import Table

from tts_graph.cli.terminal import note, plain, stdout
from tts_graph.errors import TtsGraphError

if TYPE_CHECKING:
    from tts_graph.evals.speed.bench import Timing


def bench(
    workloads: Annotated[
        list[str] | None, typer.Argument(help="Such as vote or long. Default: all.")
    ] = None,
    against: Annotated[
        str, typer.Option(metavar="PEERS", help="Any of vllm, batched and loop, with commas.")
    ] = "batched",
    vllm_python: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Starts a Python that has vLLM.")
    ] = None,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="A hub id or folder.")
    ] = "HuggingFaceTB/SmolVLM-256M-Instruct",
    random_qwen: Annotated[
        bool, typer.Option("--random-qwen", help="Use Qwen3-VL-2B with random weights instead.")
    ] = False,
    device: Annotated[str | None, typer.Option(metavar="NAME", help="cpu, cuda or mps.")] = None,
    dtype: Annotated[str | None, typer.Option(metavar="NAME", help="The precision.")] = None,
    photos: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Photos to ask about. Default: drawn noise.")
    ] = None,
    repeats: Annotated[int, typer.Option(metavar="N", min=1, help="Timed repeats.")] = 3,
    parity: Annotated[
        bool, typer.Option(help="First compare log-probabilities with stock.")
    ] = True,
) -> None:
    """Time this machine: our interfaces beside generate and vLLM, on the same calls."""
    from tts_graph.backends.local.devices import choose_device, choose_dtype, device_kind
    from tts_graph.evals.speed.bench import PEERS, Bench
    from tts_graph.evals.speed.overhead import overheads
    from tts_graph.evals.speed.random_qwen import save_random_qwen
    from tts_graph.evals.speed.workloads import new_images, read_workloads

    chosen = read_workloads(workloads or [])
    peers = [peer for peer in against.split(",") if peer]
    if not set(peers) <= set(PEERS):
        raise TtsGraphError(f"--against takes any of {', '.join(PEERS)}, not {against!r}")
    device = str(choose_device(device))
    dtype = str(choose_dtype(dtype, device_kind(device))).removeprefix("torch.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        images = new_images(photos, folder)
        if random_qwen:
            model = save_random_qwen(folder / "random-qwen", device)
        if parity:
            _check_parity(model, device, dtype, list(islice(images, 3)))
        python = shlex.split(vllm_python) if vllm_python else [sys.executable]
        settings = {"model": model, "device": device, "dtype": dtype}
        timings = Bench(settings, peers, repeats, python, images, folder, note).run(chosen)
    stdout.print(plain(f"{'Random Qwen3-VL-2B' if random_qwen else model}, {dtype} on {device}"))
    stdout.print(_table(timings))
    for shape, calls, seconds in overheads():
        stdout.print(f"Runtime overhead, {shape}, {calls:,} calls: {seconds * 1000:.2f} ms a call")


def _check_parity(model: str, device: str, dtype: str, images: Sequence[str]) -> None:
    from tts_graph.evals.speed.parity import logprob_errors

    ours, stock = logprob_errors(model, device, dtype, images)
    stdout.print(f"Mean log-probability error against float32: ours {ours:.5f}, stock {stock:.5f}")
    if not ours <= 2 * stock + 1e-3:
        raise TtsGraphError("the engine is further from float32 than its precision explains")


def _table(timings: Mapping[tuple[str, str], "Timing"]) -> Table:
    from tts_graph.evals.speed.bench import OURS

    table = Table("Workload", "Contender", box=box.SIMPLE_HEAD)
    for heading in ("Seconds", "Ratio to ours", "Peak GiB"):
        table.add_column(heading, justify="right")
    for (label, contender), timing in timings.items():
        ours = timings[label.partition(",")[0], OURS]
        ratio = "" if timing is ours else f"{timing.median / ours.median:.2f}x"
        memory = f"{timing.peak_bytes / 2**30:.2f}"
        table.add_row(label, contender, f"{timing.median:.2f}", ratio, memory)
    return table
