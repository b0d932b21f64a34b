import textwrap

import pytest

import tts_graph


@pytest.fixture
def write(tmp_path):
    def write_strategy(text, name="strategy"):
        path = tmp_path / f"{name}.yaml"
        path.write_text(textwrap.dedent(text))
        return path

    return write_strategy


@pytest.fixture
def ask(write):
    """Run a strategy's text on one question."""

    def run(text, model, task=None, **options):
        graph = tts_graph.load(write(text), model, **options)
        return graph.invoke({"question": "Q?", **(task or {})})

    return run
