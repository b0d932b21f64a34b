"""`vote`: the first reply of the answer with the most weight."""

import math
from dataclasses import replace

from tts_graph.dsl.keys import VoteKeys
from tts_graph.graph_runtime.context import Context
from tts_graph.graph_runtime.errors import NodeError
from tts_graph.graph_runtime.reply import Reply, group_by_answer


async def vote(keys: VoteKeys, context: Context) -> Reply | None:
    replies: list[Reply] = keys.of
    if keys.weights is not None and len(keys.weights) != len(replies):
        raise NodeError(f"there are {len(keys.weights)} weights for {len(replies)} replies")

    def weigh(group: list[int]) -> float:
        return len(group) if keys.weights is None else math.fsum(keys.weights[i] for i in group)

    # The sort is stable, so the earliest answer wins a tie.
    ranked = sorted(group_by_answer(replies), key=weigh, reverse=True)
    if not ranked:
        return None
    winner = replies[ranked[0][0]]
    votes = {replies[group[0]].answer: weigh(group) for group in ranked}
    agreement = votes[winner.answer] / (sum(votes.values()) or 1)
    return replace(winner, figures={**winner.figures, "votes": votes, "agreement": agreement})
