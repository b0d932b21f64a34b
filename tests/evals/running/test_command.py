import json
import sys

import pytest
from typer.testing import CliRunner

from tests.backends.remote.mock_server import Refusal, Reply
from tests.evals.running.helpers import TAGGED, query, write_rows
from tests.tts_graph.test_docs import blocks
from tts_graph import ScriptedModel, evaluate
from tts_graph.cli.app import app
from tts_graph.cli.eval_progress import EvalProgress
from tts_graph.cli.terminal import stderr
from tts_graph.evals.running.status import Count, Status


@pytest.fixture
def command(tmp_path, data, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line, *more: CliRunner().invoke(app, ["eval", *line.split(), *more])


def test_a_sweep_as_json(command, loaded):
    loaded.reply = TAGGED
    ran = command(
        "baseline self_refine --k 1,2 --max-tokens 300,1024 --data rows.jsonl --out run --json"
    )
    printed = json.loads(ran.stdout)
    assert [(r["label"], r["max_tokens"]) for r in printed["results"]] == [
        (label, budget)
        for label in ("baseline", "self_refine k=1", "self_refine k=2")
        for budget in (300, 1024)
    ]
    assert {(r["rows"], r["correct"], r["accuracy"]) for r in printed["results"]} == {(4, 2, 0.5)}
    assert printed["generated_calls"] == len(loaded[None].requests)
    assert printed["generated_calls"] + printed["reused_calls"] == 4 * 2 * (1 + 2 + 3)
    assert "24/24" in ran.stderr


def test_it_ends_with_a_table(command, loaded, tmp_path):
    loaded.reply = TAGGED
    (tmp_path / "own.csv").write_text("Ask;Truth\nWhich?;A\n")
    ran = command(
        "cot --data own.csv --column question=Ask --column answer=Truth --images ignore --out run"
    )
    assert ran.exit_code == 0 and "cot" in ran.stdout and "100" in ran.stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cot --out run", "name strategies and --data"),
        ("cot --data rows.jsonl", "--out is missing"),
        ("cto --data rows.jsonl --out run", "did you mean 'cot'"),
        ("cot --data rows.jsonl --out run --k 2", "unknown option --k"),
        ("cot --data rows.jsonl --out run --set k=2", "no strategy has the param 'k'"),
        ("self_refine --data rows.jsonl --out run --k 1,x", "should be a whole number"),
        ("cot --data rows.jsonl --out run --max-tokens 5,0", "max_tokens"),
        ("cot --data rows.jsonl --out run --images some", "'required', 'optional' or 'ignore'"),
        ("cot --data rows.jsonl --data lost.csv --out run", "lost.csv"),
        ("cot --data rows.jsonl,./rows.jsonl --out run", "named twice"),
        ("cot --data rows.jsonl --out red.png", "cannot open the run store"),
        ("cot --data rows.jsonl --out run --gpus-per-worker 2", "needs --workers"),
        ("cot --data rows.jsonl --out run --model a,a", "named twice"),
        ("--experiment papr --dry-run", "did you mean 'paper'"),
    ],
)
def test_a_mistake_is_named_before_a_model_loads(command, loaded, tmp_path, line, message):
    ran = command(line)
    assert (ran.exit_code, message in ran.stderr) == (2, True), ran.stderr
    assert not loaded and not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("module", "line", "extra"),
    [
        ("pyarrow", "--data rows.parquet", "eval"),
        ("openpyxl", "--data rows.xlsx", "eval"),
        ("datasets", "--data .", "eval"),
        ("ray", "--data rows.jsonl --workers 2", "ray"),
    ],
)
def test_a_missing_extra_is_named(command, monkeypatch, tmp_path, module, line, extra):
    for name in [module, *(name for name in sys.modules if name.startswith(f"{module}."))]:
        monkeypatch.setitem(sys.modules, name, None)
    for name in ("rows.parquet", "rows.xlsx"):
        (tmp_path / name).write_bytes(b"PK")
    ran = command(f"cot --out run --json {line}")
    assert (ran.exit_code, f"pip install 'tts-graph[{extra}]'" in ran.stderr) == (2, True)


def test_a_server_that_fails_midway_stops_the_run_and_it_resumes(command, server, tmp_path, out):
    write_rows(tmp_path, 40)
    line = (
        f"cot --data rows.jsonl --out run --json --concurrency 1 --model m --base-url {server.url}"
    )
    server.respond = lambda body: (
        Reply([TAGGED]) if len(server.bodies) <= 5 else Refusal(400, "gone")
    )
    ran = command(line)
    assert ran.exit_code == 2 and "gone" in ran.stderr and "the same command resumes" in ran.stderr
    assert query(out, "SELECT count(*), count(error) FROM results") == [(25, 20)]
    server.respond = lambda body: Refusal(400, "odd") if "is 7?" in str(body) else Reply([TAGGED])
    ran = command(line)
    printed = json.loads(ran.stdout)
    assert (ran.exit_code, printed["generated_calls"], printed["failed_calls"]) == (1, 34, 1)


def test_flags_replace_the_keys_of_an_experiment_file(command, loaded, tmp_path, out):
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "e.yaml").write_text(
        "strategies: [self_refine]\nparams: {k: [0, 1]}\ndata: ../rows.jsonl\nseed: 7\nlimit: 3\n"
    )
    printed = json.loads(command("--experiment study/e.yaml --limit 2 --out run --json").stdout)
    assert [(r["params"]["k"], r["rows"]) for r in printed["results"]] == [(0, 2), (1, 2)]
    assert query(out, "SELECT DISTINCT settings ->> 'seed' FROM variants") == [(7,)]


def test_mistakes_in_an_experiment_file_have_their_lines(command, tmp_path):
    (tmp_path / "e.yaml").write_text(
        "strategies: cot\nmodel: x\nmax_tokens:\n  - 5\n  - many\n"
        "data:\n  - source: a\n    splt: b\n    images: some\n"
    )
    lines = command("--experiment e.yaml --dry-run").stderr.splitlines()
    assert [line.split(":")[1] for line in lines] == ["2", "5", "8", "9"]
    assert "did you mean 'models'" in lines[0] and "did you mean 'split'" in lines[2]
    assert "each item of 'max_tokens'" in lines[1] and ": 'images' should be" in lines[3]


def test_the_dry_run_of_the_paper(command, loaded):
    printed = json.loads(command("--experiment paper --dry-run --json").stdout)
    assert (printed["models"], printed["rows"], printed["arms"]) == (13, 6727, 20)
    # 5 single calls, 10 chains, 1 merge, 3 revisions, and 2 strategies of 2 calls.
    assert printed["calls"] == 13 * 6727 * 23 < printed["most_calls"]
    assert not loaded


def test_a_dry_run_counts_the_calls_that_a_run_makes(command, data, out):
    strategies = ["cot", "self_refine", "self_aggregate", "self_consistency"]
    printed = json.loads(command("--data rows.jsonl --dry-run --json", *strategies).stdout)
    model = ScriptedModel(lambda request: f"{hash(request)} {TAGGED}")
    assert evaluate(strategies, data, out=out, model=model).generated_calls == printed["calls"]


def test_the_bar_has_the_running_accuracy_and_the_time_left():
    progress = EvalProgress()
    progress.update(Status("[red]m\x1b", 8, done=4, counts={("cot", 300): Count(4, 3)}))
    with stderr.capture() as captured:
        stderr.print(progress)
    assert all(part in captured.get() for part in (r"[red]m\x1b", "4/8", "left", "75.0%"))


def test_the_examples_in_the_docs_run(command, loaded, tmp_path, capsys):
    (tmp_path / "questions.csv").write_text("question,answer,Solution,image\nWhich?,C,C,red.png\n")
    (tmp_path / "refine.yaml").write_text(*blocks("evaluation.md", "yaml"))
    assert "Models: 2. Rows: 1,741" in command("--experiment refine.yaml --dry-run").stdout
    [session] = blocks("evaluation.md", "console")
    assert session.partition("\n")[2] == command("--experiment paper --dry-run").stdout
    exec("\n".join(blocks("evaluation.md", "python")), {})
    assert "self_refine k=2 300 1.0" in capsys.readouterr().out


def test_short_chains_bring_the_advice_to_prefill(command, loaded):
    loaded.reply = TAGGED
    assert "--prefill" in command("cot --data rows.jsonl --out run").stderr
    assert "--prefill" not in command("baseline --data rows.jsonl --out run").stderr


def test_a_dry_run_answers_a_node_of_another_kind_in_kind(command, tmp_path):
    (tmp_path / "s.yaml").write_text("nodes: {a: {type: cot, kind: yes_no}}\noutput: '{{ a }}'")
    printed = json.loads(command("s.yaml --data rows.jsonl --dry-run --json").stdout)
    assert (printed["calls"], printed["most_calls"]) == (4, 8)
