import json
import math
import random
import shutil

import pytest
from typer.testing import CliRunner

import tts_graph
from tests.evals.data_files import write_jsonl
from tests.evals.running.helpers import number_of, write_rows
from tts_graph import ScriptedModel
from tts_graph.backends.base import BackendError, Completion
from tts_graph.cli.app import app

ROWS = 60


def reply(request):
    """A direct answer is as often right as it is confident. A sampled chain is mostly right."""
    number = number_of(request)
    right, wrong = "AB" if number % 2 == 0 else "BA"
    if request.temperature:
        answer = right if random.Random(request.seed).random() < 0.85 else wrong
        return f"{'Hmm. ' * (request.seed % 9)}<answer>{answer}</answer>"
    if "<answer>" in request.messages[0].text:
        return f"Well then. <answer>{wrong}</answer>"
    rng = random.Random(number)
    confidence = rng.choice([0.1, 0.3, 0.97]) + rng.random() / 50
    answer = right if rng.random() < confidence else wrong
    return Completion(answer, False, 20, 1, (1,), (math.log(confidence),))


def evaluate(folder, strategies, rows=ROWS, script=reply, name="scripted", **keys):
    keys = {"data": write_rows(folder, rows), "out": folder / "run"} | keys
    return tts_graph.evaluate(strategies, model=ScriptedModel(script, name=name), **keys)


def tune(folder, *flags):
    return CliRunner().invoke(app, ["tune", str(folder / "run"), *map(str, flags)])


def figures(folder, *flags):
    result = tune(folder, "--json", *flags)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def words(result):
    return " ".join(result.output.split())


def assert_reproduced(folder, found, rows=ROWS, **keys):
    assert 0 < found["in_sample"]["escalated"] < 1
    checked = CliRunner().invoke(app, ["check", found["file"]])
    assert (checked.exit_code, checked.output) == (0, f"{found['file']}: ok\n")
    summary = evaluate(folder, found["file"], rows, **keys)
    [gate] = summary.results
    assert summary.generated_calls == 0
    assert gate.accuracy == found["in_sample"]["accuracy"]["value"]
    assert (gate.prompt_tokens + gate.completion_tokens) / rows == found["in_sample"]["cost"]


@pytest.fixture(scope="module")
def evaluated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuning")
    evaluate(folder, ["self_consistency", "baseline", "cot"], params={"n": 3})
    return folder


@pytest.fixture
def folder(evaluated, tmp_path):
    return shutil.copytree(evaluated, tmp_path / "copy")


def test_the_file_does_on_the_run_what_was_predicted(evaluated, tmp_path):
    found = figures(evaluated, "--cost", "3.5x", "--out", tmp_path / "thrifty.yaml")
    assert (found["direct"], found["scaled"]) == ("baseline", "self_consistency n=3")
    assert found["in_sample"]["cost"] <= 3.5 * found["never"]["cost"]
    assert found["gain"]["low"] > 0
    own = shutil.copytree(evaluated, tmp_path / "copy")
    assert_reproduced(own, found, data=evaluated / "rows.jsonl")


def test_a_file_of_ones_own_keeps_its_params_budget_and_prefill(tmp_path):
    mine = tmp_path / "mine.yaml"
    mine.write_text(
        "params: {hint: none, ask: {type: template, default: ''}, notes: []}\n"
        "nodes:\n"
        "  a: {type: sample, temperature: 1, prompt: '{{ ask }} {{ hint }} {{ notes | tojson }}'}\n"
        "output: '{{ a }}'\n"
    )
    params = {"hint": 'no {{ "é\\n" }}\n', "ask": "{{ question }}", "notes": ["{% x", {"k": "{#"}]}
    settings = {"max_tokens": 50, "prefill": "So {{"}
    evaluate(tmp_path, ["baseline", mine], 30, params=params, **settings)
    assert "give its file as --direct or --scaled" in words(tune(tmp_path, "--accuracy", 75))
    found = figures(tmp_path, "--accuracy", "75%", "--scaled", mine)
    assert_reproduced(tmp_path, found, 30, **settings)

    model = ScriptedModel("<answer>A</answer>")
    tts_graph.load(found["file"], model=model, sure=1.01).invoke({"question": "Which?"})
    assert (model.requests[1].max_tokens, model.requests[1].prefill) == (50, "So {{")

    mine.write_text(mine.read_text().replace("temperature: 1", "temperature: 2"))
    assert "has changed since" in words(tune(tmp_path, "--accuracy", 75, "--scaled", mine))


def test_the_table_shows_the_gate_beside_never_and_always(folder):
    shown = words(tune(folder, "--accuracy", 80))
    found = figures(folder, "--accuracy", 80, "--force")
    for name, line in [
        ("never: baseline", found["never"]),
        ("always: self_consistency n=3", found["always"]["self_consistency n=3"]),
        ("gate, cross-validated", found["cross_validated"]),
    ]:
        assert f"{name} {line['accuracy']['value'] * 100:.1f} " in shown
    assert found["in_sample"]["accuracy"]["value"] >= 0.8
    assert found["in_sample"]["cost"] < found["always"]["self_consistency n=3"]["cost"]


def test_a_models_name_stays_text_in_the_table_and_the_file(tmp_path):
    evaluate(tmp_path, ["baseline", "cot"], 20, name="[red]\x1b[2J\noutput: x")
    result = tune(tmp_path, "--cost", "2x")
    assert result.stdout.startswith("[red]\\x1b[2J\\noutput: x on 20 rows")
    checked = CliRunner().invoke(app, ["check", str(tmp_path / "run" / "gate.yaml")])
    assert checked.exit_code == 0, checked.output


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        (["--cost", "9x", "--scaled", "cot"], "The best gate never escalates: use baseline."),
        (["--cost", "1.2x"], "Too few rows to tell"),
    ],
)
def test_it_says_what_the_figures_do_not_support(folder, flags, warning):
    assert warning in words(tune(folder, *flags))


def test_it_says_when_a_gate_is_no_better_than_always(tmp_path):
    def script(request):
        return f"<answer>{'AB'[number_of(request) % 2]}</answer>" if request.temperature else "A"

    evaluate(tmp_path, ["baseline", "self_consistency"], 20, script, params={"n": 1})
    assert figures(tmp_path, "--accuracy", 100)["warnings"] == [
        "Always running self_consistency n=1 is at least as accurate, and costs no more."
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "give one target"),
        ("--cost 2x --accuracy 70", "give one target"),
        ("--cost nan", "--cost takes tokens"),
        ("--accuracy 0.7", "--accuracy takes a percentage"),
        ("--cost 3", "no gate gives at most 3 tokens"),
        ("--accuracy 99 --scaled cot", "no gate gives at least 99.0% right"),
        ("--cost 2x --scaled zoom", "no strategy 'zoom'; it has 'self_consistency n=3'"),
        ("--cost 2x --direct cot --scaled cot", "needs a direct strategy and another"),
        ("--cost 2x --model big", "no model 'big'; it has 'scripted'"),
        ("--cost 2x --data mmstar", "no data set 'mmstar'; it has 'rows'"),
        ("--cost 2x --max-tokens 9", "no token budget 9; it has 1024"),
        ("--cost 2x --out run/run.sqlite --force", "ends in .yaml"),
        ("--cost 2x --out baseline.yaml", "cannot have the name"),
        ("--cost 2x --out absent/gate.yaml", "cannot be written"),
    ],
)
def test_a_refusal_says_why_and_writes_nothing(folder, monkeypatch, flags, message):
    monkeypatch.chdir(folder)
    result = tune(folder, *flags.split())
    assert result.exit_code == 2
    assert message in words(result)
    assert not list(folder.rglob("*.yaml"))


def test_a_file_is_replaced_only_on_request(folder):
    (gate := folder / "run" / "gate.yaml").write_text("mine")
    assert "already exists" in words(tune(folder, "--cost", "2x"))
    assert gate.read_text() == "mine"


def test_failed_rows_are_left_out_and_may_leave_too_few(tmp_path):
    def script(request):
        if number_of(request) == 7 and "<answer>" in request.messages[0].text:
            raise BackendError("it broke")
        return reply(request)

    evaluate(tmp_path, ["baseline", "cot"], 20, script)
    said = words(tune(tmp_path, "--cost", "2x"))
    assert "Left out 1 row" in said
    assert "too few rows to fit a gate: there are 19" in said


def test_data_sets_are_pooled_and_models_are_not(tmp_path):
    data = [write_rows(tmp_path, 20, f"{name}.jsonl", category=name) for name in ("one", "two")]
    evaluate(tmp_path, ["baseline", "cot"], data=data)
    assert figures(tmp_path, "--cost", "2x")["rows"] == 40
    assert figures(tmp_path, "--cost", "2x", "--data", "two", "--force")["rows"] == 20

    without_logprobs = Completion("<answer>A</answer>", False, 1, 1)
    evaluate(tmp_path, ["baseline", "cot"], 20, lambda request: without_logprobs, "api")
    assert "'scripted' or 'api'" in words(tune(tmp_path, "--cost", "2x"))
    assert "have no confidence" in words(tune(tmp_path, "--cost", "2x", "--model", "api"))


def test_it_says_when_only_the_fitted_rows_meet_the_target(tmp_path):
    def script(request):
        number = number_of(request)
        is_missed = number == 0 and "<answer>" not in request.messages[0].text
        text = f"<answer>{'B' if is_missed else 'AB'[number % 2]}</answer>"
        tokens = len(request.messages[0].text)
        return Completion(text, False, tokens, 1, (len(text),), (-1.0 if is_missed else 0.0,))

    evaluate(tmp_path, ["baseline", "cot"], 20, script)
    assert "it misses the target: 95.0% right" in words(tune(tmp_path, "--accuracy", 100))


def test_a_benchmarks_groups_count_as_one_each(tmp_path):
    rows = [
        {"ID": f"2steps_{n // 3}", "key": ("2steps_1", "2steps_2", "2steps_multi")[n % 3]}
        | {"question": f"Which is {n}?", "option": "A. x; B. y", "answer": "A"}
        | {"image_path": "red.png"}
        for n in range(24)
    ]
    data = {"source": str(write_jsonl(tmp_path / "steps.jsonl", rows)), "benchmark": "wemath"}
    evaluate(tmp_path, ["baseline", "cot"], data=data)
    assert "there are 24 in 8 groups" in words(tune(tmp_path, "--cost", "2x"))
