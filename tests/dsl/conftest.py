from textwrap import dedent

import pytest

from tts_graph.dsl.loader import load_strategy
from tts_graph.dsl.mistakes import StrategyError


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text, name="s.yaml"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
        return name

    return write


@pytest.fixture
def load(write):
    return lambda text: load_strategy(write(text))


@pytest.fixture
def mistakes(load):
    def mistakes(text):
        with pytest.raises(StrategyError) as caught:
            load(text)
        return str(caught.value).splitlines()

    return mistakes
