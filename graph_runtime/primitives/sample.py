"""`sample`: ask the model, and ask again for the answer if it is not in tags."""

from dataclasses import replace

from tts_graph.backends.base import Message, Request
from tts_graph.dsl.keys import SampleKeys
from tts_graph.graph_runtime.answers import find_answer
from tts_graph.graph_runtime.concurrency import together
from tts_graph.graph_runtime.context import Context
from tts_graph.graph_runtime.reply import Reply, make_reply
from tts_graph.graph_runtime.seeds import draw_seed, prompt_seed
from tts_graph.graph_runtime.sizes import size_of

DEFAULT_MAX_TOKENS: int = SampleKeys.model_fields["max_tokens"].default


async def sample(keys: SampleKeys, context: Context) -> Reply | list[Reply]:
    keys = _with_defaults(keys, context)
    count = 1 if keys.n is None else keys.n
    context.budget.spend_calls(count, context.path)
    # The keys are paid for once already, but each call's record and request hold the prompt.
    context.budget.spend_bytes(
        count * size_of([keys.prompt, keys.system, keys.prefill]), context.path
    )
    requests = _draws(_request(keys, context), count, context)
    if keys.n is None:
        return await _chain(requests[0], keys, context)
    return await together(
        _chain(request, keys, context.child(f"[{index}]", index, is_output=False))
        for index, request in enumerate(requests)
    )


def _with_defaults(keys: SampleKeys, context: Context) -> SampleKeys:
    """Fill what the node left unset from the nodes around it, and then from the caller."""
    setup = context.setup
    defaults = {
        "max_tokens": setup.max_tokens or DEFAULT_MAX_TOKENS,
        "prefill": setup.prefill,
        "temperature": setup.temperature or 0.0,
        "top_p": setup.top_p or 1.0,
        "drop_images_after": setup.drop_images_after,
        **context.sample_defaults,
    }
    if keys.expect != "tags":
        del defaults["prefill"]
    unset = {
        name: default
        for name, default in defaults.items()
        if name not in keys.model_fields_set or getattr(keys, name) is None
    }
    return keys.model_copy(update=unset)


def _request(keys: SampleKeys, context: Context) -> Request:
    max_tokens = min(keys.max_tokens, context.setup.max_tokens or keys.max_tokens)
    greedy = Request(
        messages=context.task.turns(keys.prompt, keys.images, keys.system),
        prefill=keys.prefill or "",
        min_tokens=min(keys.min_tokens, max_tokens),
        max_tokens=max_tokens,
        stop=tuple(keys.stop),
        drop_images_after=keys.drop_images_after,
    )
    # Settings that cannot matter are left out, so that equal greedy calls are equal requests.
    if keys.temperature == 0:
        return greedy
    return replace(greedy, temperature=keys.temperature, top_p=keys.top_p, top_k=keys.top_k)


def _draws(request: Request, count: int, context: Context) -> list[Request]:
    if request.temperature == 0:
        return [request] * count
    base = prompt_seed(context.setup.seed, request)
    return [
        replace(request, seed=draw_seed(base, context.site, ordinals))
        for ordinals in context.lane.take(context.site, count)
    ]


async def _chain(request: Request, keys: SampleKeys, context: Context) -> Reply:
    chain = await _ask(request, keys, context)
    if keys.expect != "tags" or chain.found_by == "tags":
        return chain
    if context.task.is_free and context.is_output:  # the user reads the chain, and nothing votes
        return chain
    context.budget.spend_calls(1, context.path)
    # It continues the first round's conversation, so the engine has all but the last turn cached.
    follow_up = Request(
        messages=(
            *_still_seen(request, chain),
            Message("assistant", chain.text),
            Message("user", context.task.second_round_prompt),
        ),
        max_tokens=context.setup.max_tokens or DEFAULT_MAX_TOKENS,
    )
    second = await _ask(follow_up, keys, context, second_round=True)
    return chain if second.answer is None else chain.with_answer_of(second)


def _still_seen(request: Request, chain: Reply) -> tuple[Message, ...]:
    """Images that were dropped during a chain do not come back for its second round."""
    if request.drop_images_after is None or chain.tokens <= request.drop_images_after:
        return request.messages
    return tuple(replace(message, images=()) for message in request.messages)


async def _ask(
    request: Request, keys: SampleKeys, context: Context, *, second_round: bool = False
) -> Reply:
    call = context.start_call(request, keys.model, second_round=second_round)
    completion = await call.generate()
    found = None
    if keys.expect != "text":
        found = find_answer(
            request.prefill + completion.text,
            kind=context.task.kind,
            choices=context.task.choices or None,
            truncated=completion.truncated,
        )
    reply = make_reply(request.prefill, completion, found)
    call.finish(reply, completion.prompt_tokens)
    return reply
