"""`choose`: score fixed options instead of writing."""

import math

from tts_graph.backends.base import BackendError, Request
from tts_graph.dsl.filters import softmax
from tts_graph.dsl.keys import ChooseKeys
from tts_graph.graph_runtime.context import Context
from tts_graph.graph_runtime.reply import Reply


async def choose(keys: ChooseKeys, context: Context) -> Reply:
    request = Request(context.task.turns(keys.prompt, keys.images), prefill=keys.prefill or "")
    role = keys.model or context.sample_defaults.get("model")
    options = list(dict.fromkeys(keys.options))

    context.budget.spend_calls(1, context.path)
    call = context.start_call(request, role)
    scores = await call.score(options)
    best = max(scores.logprobs)
    if best == -math.inf:
        raise BackendError(f"node '{context.path}': the model gives every option probability 0")
    answer = options[scores.logprobs.index(best)]
    reply = Reply(
        text=request.prefill + answer,
        answer=answer,
        found_by="scores",
        reasoning=request.prefill.strip(),
        tokens=scores.completion_tokens,
        truncated=False,
        figures={
            "confidence": math.exp(best),
            "logprob": best,
            "probabilities": dict(zip(options, softmax(list(scores.logprobs)), strict=True)),
        },
    )
    call.finish(reply, scores.prompt_tokens)
    return reply
