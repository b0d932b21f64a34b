"""The bundled strategies that run with no param given."""

from tts_graph.dsl.catalog import bundled_strategies
from tts_graph.dsl.loader import load_strategy

RUNNABLE = [
    name
    for name in bundled_strategies()
    if not any(param.required for param in load_strategy(name).params.values())
]
