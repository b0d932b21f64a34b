"""Notices a model that answers at once when it is asked to think."""

import statistics
from collections.abc import Iterable, Mapping
from typing import Any

# "<answer>B</answer>" alone is up to 9 tokens, and one short sentence about as many again.
SHORT_CHAIN_TOKENS = 16


def short_chains_notice(calls: Iterable[Mapping[str, Any]]) -> str | None:
    """What to tell the user if most chains among these calls were only a few tokens long.

    A chain is a first-round reply to a prompt that asks for <answer> tags. One that the budget cut
    off says nothing about the model, so it is left out.
    """
    lengths = [
        call["completion_tokens"]
        for call in calls
        if "<answer>" in call["prompt"] and not (call["second_round"] or call["truncated"])
    ]
    if not lengths or (median := statistics.median_high(lengths)) > SHORT_CHAIN_TOKENS:
        return None
    return (
        f"The chains were only about {median} token{'' if median == 1 else 's'} long, so the model "
        "answered without reasoning. Start its turn for it, as with "
        '--prefill "Let\'s think step by step. First," (in Python, prefill=...)'
    )
