"""What `run --dry-run` prints."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import typer

from tts_graph.backends.base import Request
from tts_graph.cli.model_options import ModelOptions
from tts_graph.cli.terminal import note, plain, stdout
from tts_graph.dsl.strategy import Strategy
from tts_graph.graph_runtime.limits import Limits
from tts_graph.graph_runtime.task import Task
from tts_graph.rehearsal import PlannedCall, Rehearsal, rehearse

_SETTINGS = ("temperature", "top_p", "top_k", "min_tokens", "max_tokens", "drop_images_after")
_DEFAULTS = Request(())


def print_dry_run(
    strategy: Strategy, params: Mapping[str, Any], task: Task, options: ModelOptions, as_json: bool
) -> None:
    rehearsal = rehearse(
        strategy,
        params,
        task,
        limits=Limits(options.limit_calls),
        seed=options.seed,
        max_tokens=options.max_tokens,
        prefill=options.prefill,
    )
    if not as_json:
        _print_rehearsal(rehearsal)
    if rehearsal.error:
        note("The dry run stopped here. Its replies are stand-ins, so a real run may not:")
        raise rehearsal.error
    if as_json:
        calls = list(map(_as_data, [*rehearsal.calls, *rehearsal.other_calls]))
        data = {"strategy": strategy.name, "calls": calls, "unreached": rehearsal.unreached}
        typer.echo(json.dumps(data, indent=2))


def _print_rehearsal(rehearsal: Rehearsal) -> None:
    _print_calls(rehearsal.calls)
    if rehearsal.other_calls:
        stdout.print(plain("Only when replies are sure, and agree:\n", "bold"))
        _print_calls(rehearsal.other_calls)
    if rehearsal.unreached:
        note(f"Not reached with these params and stand-ins: {', '.join(rehearsal.unreached)}")
    if not rehearsal.error:
        count = len(rehearsal.calls)
        note(f"{count} call{'s' * (count != 1)}, if replies are unsure and disagree. No model ran.")


def _print_calls(calls: list[PlannedCall]) -> None:
    alike: dict[PlannedCall, list[PlannedCall]] = {}
    for call in calls:
        node = call.path.partition("/")[0].partition("[")[0].partition("@")[0]
        key = replace(call, path=node, request=replace(call.request, seed=0))
        alike.setdefault(key, []).append(call)
    for first, *others in alike.values():
        title = first.path + (f" and {len(others)} more like it" if others else "")
        stdout.print(plain(f"── {title}", "bold cyan"))
        stdout.print(plain(f"   {', '.join(_facts(first))}", "dim"), soft_wrap=True)
        for label, text in _parts(first):
            stdout.print(plain(label, "dim"), plain(text), sep="", soft_wrap=True)
        stdout.print()


def _facts(call: PlannedCall) -> Iterator[str]:
    request = call.request
    sizes = [f"{image.width}x{image.height}" for image in request.images]
    yield f"image{'s' * (len(sizes) > 1)} {' '.join(sizes)}" if sizes else "no image"
    if call.role:
        yield f"role {call.role}"
    if call.second_round:
        yield "second round"
    for name in _SETTINGS:
        if (value := getattr(request, name)) != getattr(_DEFAULTS, name):
            yield f"{name} {value:g}"
    if request.stop:
        yield f"stop {list(request.stop)}"


def _parts(call: PlannedCall) -> Iterator[tuple[str, str]]:
    data = _as_data(call)
    if data["system"]:
        yield "system: ", data["system"]
    yield "", data["prompt"]
    if data["prefill"]:
        yield "prefill: ", data["prefill"]
    if call.options:
        yield "options: ", " | ".join(call.options)


def _as_data(call: PlannedCall) -> dict[str, Any]:
    request, first = call.request, call.request.messages[0]
    return {
        "path": call.path,
        "role": call.role,
        "system": first.text if first.role == "system" else None,
        "prompt": request.messages[-1].text,
        "prefill": request.prefill,
        "options": call.options,
        "images": [image.digest for image in request.images],
        "second_round": call.second_round,
        **{name: getattr(request, name) for name in (*_SETTINGS, "stop")},
    }
