"""Tiny random models of real families, with their real processors, built with no download."""

from functools import partial
from pathlib import Path

import torch

from tests.backends.tiny_models import text, vision
from tests.backends.tiny_models.stock import stock_greedy, stock_inputs

__all__ = [
    "FAMILIES",
    "TEXT_FAMILIES",
    "VISION_FAMILIES",
    "save_tiny_model",
    "stock_greedy",
    "stock_inputs",
]

# A builder returns a model and its processor, which for a text family is the tokenizer.
VISION_FAMILIES = {
    "qwen2_5_vl": vision.qwen2_5_vl,
    "qwen3_vl": vision.qwen3_vl,
    "internvl": vision.internvl,
    "molmo2": vision.molmo2,
    "idefics3": vision.idefics3,
    "smolvlm": vision.smolvlm,
    "llava_onevision": vision.llava_onevision,
    "qwen3_5": vision.qwen3_5,
    "mllama": vision.mllama,
    "gemma3": vision.gemma3,
}
TEXT_FAMILIES = {
    "qwen3": text.qwen3,
    "llama": text.llama,
    "mistral": text.mistral,
    "gemma2": text.gemma2,
    "gemma3_text": text.gemma3_text,
    "gemma": partial(text.other_decoder, "gemma"),
    "granite": partial(text.other_decoder, "granite", residual_multiplier=0.5, logits_scaling=2.0),
    "olmo2": partial(text.other_decoder, "olmo2"),
    "phi3": partial(text.other_decoder, "phi3", sliding_window=16, partial_rotary_factor=0.5),
    "qwen2": partial(text.other_decoder, "qwen2"),
    "qwen3_moe": partial(text.other_decoder, "qwen3_moe", num_experts=8, moe_intermediate_size=32),
    "smollm3": partial(text.other_decoder, "smollm3", no_rope_layer_interval=2),
}
FAMILIES = VISION_FAMILIES | TEXT_FAMILIES


def save_tiny_model(family, folder) -> Path:
    """Write a family's float32 model, the same every time, for `from_pretrained` to load."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        model, processor = FAMILIES[family]()
        _mute_markers(model, getattr(processor, "tokenizer", processor))
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return Path(folder)


def _mute_markers(model, tokenizer):
    """Zero the logits of image and role markers, which a trained model would not write."""
    head = model.get_output_embeddings().weight
    for token in tokenizer.added_tokens_decoder:
        if token < len(head) and token != tokenizer.eos_token_id:
            head[token] = 0
