"""Real evaluations of a scripted model, and entries made without one."""

import json
import random
import re
from types import SimpleNamespace

import numpy as np
import PIL.Image
from typer.testing import CliRunner

from tts_graph.backends.base import BackendError
from tts_graph.backends.scripted import ScriptedModel
from tts_graph.cli.app import app
from tts_graph.evals.benchmarks import get_benchmark
from tts_graph.evals.report.contest import Contest
from tts_graph.evals.report.entries import Data, Entry, Outcome
from tts_graph.evaluation import evaluate

HOSTILE = (
    "</script><script>window.hacked=1</script><img src=x onerror='window.hacked=1'> "
    "[red]$\\frac$ \x1b[2J {{ 7 * 7 }}"
)


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def figures(folder, *options):
    result = command("report", folder, "--json", "--no-html", *options)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def write_rows(path, rows):
    PIL.Image.new("RGB", (48, 32), "teal").save(path.parent / "teal.png")
    lines = (json.dumps({"image": "teal.png", **row}) + "\n" for row in rows)
    path.write_text("".join(lines), encoding="utf-8")
    return path


def numbered_rows(count):
    """The right answer is always A."""
    return [
        {
            "id": f"q{number}",
            "question": f"Question {number}?",
            "choices": ["left", "right"],
            "answer": "A",
            "category": "odd" if number % 2 else "even",
        }
        for number in range(count)
    ]


def reply(request):
    """Direct answers are right on rows 0 to 3, and greedy chains on 2 to 9.

    Row 10's chain needs a second round. On row 11 a direct answer names no option, and a chain
    fails.
    """
    prompt = request.messages[0].text
    number = int(re.search(r"Question (\d+)", prompt)[1])
    if len(request.messages) > 1:
        return "B"
    if "<answer>" not in prompt:
        return "Hmm." if number == 11 else "A" if number < 4 else "B"
    if number == 11:
        raise BackendError(f"out of memory {HOSTILE}")
    right = random.Random(request.seed).random() < 0.6 if request.temperature else 2 <= number < 10
    return "I wonder." if number == 10 else f"{HOSTILE} <answer>{'A' if right else 'B'}</answer>"


def run(folder, strategies, rows, *, script=reply, names=("tiny-2B",), **keys):
    data = write_rows(folder / "valves.jsonl", rows)
    models = [ScriptedModel(script, name=name, record=False) for name in names]
    evaluate(strategies, data, out=folder / "run", model=models, **keys)
    return folder / "run"


def contest(**strategies):
    """Each strategy is (cost, its outcome on each row). True is right, and False wrong."""
    rows = len(next(iter(strategies.values()))[1])
    stored = SimpleNamespace(name="data", rows=rows)
    data = Data(stored, get_benchmark(None), {}, [{}] * rows, np.arange(rows), 0, set())
    entries = [_entry(data, label, *rest) for label, rest in strategies.items()]
    return Contest("model", data, entries, "baseline")


def _entry(data, label, cost, verdicts):
    plain = {True: Outcome.RIGHT, False: Outcome.WRONG}
    outcomes = np.array([v if isinstance(v, Outcome) else plain[bool(v)] for v in verdicts])
    variant = SimpleNamespace(
        label=label,
        max_tokens=None,
        finished=int((outcomes != Outcome.NOT_RUN).sum()),
        failed=int((outcomes == Outcome.FAILED).sum()),
    )
    return Entry(variant, data, outcomes, cost, 0, *[None] * 6)
