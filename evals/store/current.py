"""Which variants a run shows. What was asked for last wins, and nothing is deleted."""

import logging

from tts_graph.evals.store.database import Database

logger = logging.getLogger(__name__)

# An earlier variant that never gave a result, such as a mistyped model's, has no say.
_CANDIDATES = """
SELECT id, current, model, identity, settings, strategy, strategy_digest,
       params, max_tokens, dataset
FROM variants
WHERE evaluation = ?
   OR EXISTS (SELECT 1 FROM results WHERE variant = variants.id AND error IS NULL AND calls > 0)
ORDER BY evaluation DESC, id DESC
"""


def mark_current(database: Database, evaluation: int) -> None:
    """A model shows one set of weights and settings, and a strategy one text.

    Otherwise a report would compare a strategy with a baseline that ran on other weights.
    """
    setups: dict[str, tuple[str, str]] = {}
    texts: dict[str, str] = {}
    shown: dict[tuple[object, ...], int] = {}
    hidden: dict[str, dict[str, None]] = {}
    for found in database.execute(_CANDIDATES, evaluation).fetchall():
        variant, was_current, model, identity, settings, strategy, text, *rest = found
        slot = (model, strategy, *rest)
        same_setup = setups.setdefault(model, (identity, settings)) == (identity, settings)
        same_text = texts.setdefault(strategy, text) == text
        if same_setup and same_text:
            shown.setdefault(slot, variant)
        elif was_current and slot not in shown:
            hidden.setdefault(model, {})[strategy] = None
    database.execute(
        "UPDATE variants SET current = id IN (SELECT value FROM json_each(?))", [*shown.values()]
    )
    for model, strategies in hidden.items():
        logger.warning(
            "Earlier results of %s on %s came from other weights, settings or strategy files, "
            "and are hidden until they are evaluated again.",
            ", ".join(strategies),
            model,
        )
