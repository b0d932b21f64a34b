"""The two exact ways to score options over HTTP."""

from collections.abc import Mapping, Sequence

from tts_graph.backends.option_scores import Spelling, exclusive_logprobs
from tts_graph.backends.remote.dialects import Json
from tts_graph.backends.remote.reply import UNKNOWN_LOGPROB

PromptTokens = list[tuple[str, float]]  # each token's id and log-probability


def read_prompt_tokens(reply: Json) -> PromptTokens:
    """vLLM's `prompt_logprobs`, asked for without rivals. The first token has no entry."""
    return [
        (token, float(figures["logprob"]))
        for position in reply["prompt_logprobs"][1:]
        for token, figures in position.items()
    ]


def continuation_logprobs(
    prompt: PromptTokens, continued: Sequence[PromptTokens]
) -> tuple[float, ...]:
    """Sum each option's tokens from where any differs: "is " and "B" can merge into "is", " B"."""
    shared = 0
    for column in zip(prompt, *continued, strict=False):
        if len({token for token, _ in column}) > 1:
            break
        shared += 1
    options: list[Spelling] = [tuple(token for token, _ in one[shared:]) for one in continued]
    totals = (sum(logprob for _, logprob in one[shared:]) for one in continued)
    return exclusive_logprobs(options, dict(zip(options, totals, strict=True)))


def read_first_tokens(reply: Json) -> dict[str, float]:
    """The likeliest first tokens of a reply; none if the server does not give them."""
    tokens = (reply["choices"][0].get("logprobs") or {}).get("content") or [{}]
    rivals = [
        rival for rival in tokens[0].get("top_logprobs") or () if rival["logprob"] is not None
    ]
    # Rising order, so that of two tokens that print alike the likelier one stays.
    rivals.sort(key=lambda rival: rival["logprob"])
    return {one["token"]: one["logprob"] for one in rivals if one["logprob"] > UNKNOWN_LOGPROB}


def first_token_logprobs(
    first_tokens: Mapping[str, float], options: Sequence[str], *, opens_turn: bool
) -> tuple[float, ...] | None:
    """None unless every option is one of the tokens. Some templates open a turn with a space."""
    spellings = [
        tuple(first_tokens[space + option] for option in options)
        for space in (("", " ") if opens_turn else ("",))
        if all(space + option in first_tokens for option in options)
    ]
    return max(spellings, key=max, default=None)
