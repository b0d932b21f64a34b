import json

import pytest
from typer.testing import CliRunner

from tests.backends.local.conftest import load, tiny  # noqa: F401
from tests.evals.running.conftest import data, loaded, no_ambient_settings, out, server  # noqa: F401
from tts_graph.cli.app import app


@pytest.fixture
def command():
    def run(*words, code=0):
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in words and code == 0 else result.output

    return run
