import shutil

import pytest

from tests.evals.report.runs import HOSTILE, command, numbered_rows, run


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Two sizes of a model, three strategies and two budgets, on 12 rows and one without gold."""
    rows = numbered_rows(13)
    rows[5]["question"] += f" {HOSTILE}"
    rows[5]["category"] = HOSTILE
    del rows[12]["answer"]
    return run(
        tmp_path_factory.mktemp("study"),
        ["baseline", "cot", "self_consistency"],
        rows,
        names=["tiny-2B", "tiny-8B"],
        params={"n": 5},
        max_tokens=[1024, 3],
        time_alone=True,
    )


@pytest.fixture(scope="session")
def study_page(study):
    result = command("report", study)
    assert result.exit_code == 0, result.output
    return study / "report.html"


@pytest.fixture
def study_copy(study, tmp_path):
    return shutil.copytree(study, tmp_path / "copy")
