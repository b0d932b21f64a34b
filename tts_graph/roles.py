"""Which of a caller's roles the strategies use, so that no model is loaded for nothing."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

from tts_graph.dsl.mistakes import suggest
from tts_graph.dsl.strategy import Strategy, Value

T = TypeVar("T")

logger = logging.getLogger(__name__)


def used_roles(roles: Mapping[str, T], strategies: Iterable[Strategy]) -> dict[str, T]:
    """Leave out, with a warning, roles that no node can name: they may be typos."""
    named = [value for strategy in strategies for value in _role_values(strategy)]
    if any(value.templates for value in named):
        return dict(roles)
    known = {value.data for value in named if value.data}
    for role in roles:
        if role not in known:
            logger.warning("no node uses the role '%s'%s", role, suggest(role, known))
    return {role: model for role, model in roles.items() if role in known}


def _role_values(strategy: Strategy) -> Iterator[Value]:
    for node in strategy.nodes:
        yield from (keys["model"] for keys in (node.keys, node.sample_defaults) if "model" in keys)
        if node.strategy:
            yield from _role_values(node.strategy)
