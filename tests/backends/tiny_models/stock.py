"""What transformers alone makes of a conversation: the reference for the engine."""

from transformers import ProcessorMixin

from tts_graph.backends.base import Message


def stock_inputs(processor, messages, prefill=""):
    """A batch of one, from the stock template and the stock processor or tokenizer."""
    if prefill:
        messages = [*messages, Message("assistant", prefill)]
    content = _parts if isinstance(processor, ProcessorMixin) else lambda message: message.text
    return processor.apply_chat_template(
        [{"role": message.role, "content": content(message)} for message in messages],
        add_generation_prompt=not prefill,
        continue_final_message=bool(prefill),
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
    )


def stock_greedy(model, processor, messages, max_tokens, prefill="") -> list[int]:
    """The tokens of the plain greedy reply, with the end-of-turn token if it came."""
    inputs = stock_inputs(processor, messages, prefill).to(model.device)
    tokens = model.generate(
        **inputs, max_new_tokens=max_tokens, do_sample=False, repetition_penalty=1.0
    )
    return tokens[0, inputs["input_ids"].shape[1] :].tolist()


def _parts(message):
    images = [{"type": "image", "image": image.to_pil()} for image in message.images]
    return [*images, {"type": "text", "text": message.text}]
