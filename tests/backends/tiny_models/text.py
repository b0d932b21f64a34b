"""Tokenizers, the decoder that all families share, and the text-only families."""

import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from tests.backends.tiny_models import templates

WIDTH = 64
SPREAD = 0.15  # Weights this large make a wrong position or mask change the reply.
WINDOW = 16


def byte_tokenizer(markers, *, add_bos=False, **options):
    """One token for each byte, then the special tokens."""
    vocabulary = {byte: i for i, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
    core = Tokenizer(models.BPE(vocabulary, merges=[]))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    core.add_special_tokens(list(markers))
    tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=core, model_max_length=2048, **options)
    if add_bos:
        tokenizer.add_bos_token = True
    return tokenizer


def qwen_tokenizer(*markers, **options):
    return byte_tokenizer(
        ["<|endoftext|>", "<|im_start|>", "<|im_end|>", *markers],
        eos_token="<|im_end|>",
        pad_token="<|endoftext|>",
        **options,
    )


def llama_tokenizer(*markers, **options):
    bos, eos, pad = "<|begin_of_text|>", "<|eot_id|>", "<|finetune_right_pad_id|>"
    markers = [bos, eos, pad, "<|start_header_id|>", "<|end_header_id|>", *markers]
    return byte_tokenizer(
        markers, add_bos=True, bos_token=bos, eos_token=eos, pad_token=pad, **options
    )


def gemma_tokenizer(**options):
    return byte_tokenizer(
        ["<pad>", "<eos>", "<bos>", "<start_of_turn>", "<end_of_turn>"],
        add_bos=True,
        bos_token="<bos>",
        eos_token="<eos>",
        pad_token="<pad>",
        **options,
    )


def decoder(tokenizer, **changes):
    """The settings of a language model. Tied random embeddings would repeat one token."""
    return {
        "vocab_size": len(tokenizer),
        "hidden_size": WIDTH,
        "intermediate_size": 2 * WIDTH,
        "num_hidden_layers": 3,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 16,
        "max_position_embeddings": 2048,
        "initializer_range": SPREAD,
        "tie_word_embeddings": False,
        "bos_token_id": tokenizer.bos_token_id,
        "eos_token_id": tokenizer.eos_token_id,
        "pad_token_id": tokenizer.pad_token_id,
    } | changes


def gemma_decoder(tokenizer, **changes):
    """Gemma ends a turn with a token other than its tokenizer's EOS, and has its own scale."""
    return decoder(
        tokenizer,
        eos_token_id=tokenizer.convert_tokens_to_ids(["<eos>", "<end_of_turn>"]),
        sliding_window=WINDOW,
        layer_types=["sliding_attention", "full_attention", "sliding_attention"],
        query_pre_attn_scalar=24,
        **changes,
    )


def qwen3():
    tokenizer = qwen_tokenizer(chat_template=templates.QWEN3)
    return hf.Qwen3ForCausalLM(hf.Qwen3Config(**decoder(tokenizer))), tokenizer


def llama():
    tokenizer = llama_tokenizer(chat_template=templates.LLAMA)
    return hf.LlamaForCausalLM(hf.LlamaConfig(**decoder(tokenizer))), tokenizer


def mistral():
    tokenizer = byte_tokenizer(
        ["<s>", "</s>", "[INST]", "[/INST]"],
        add_bos=True,
        bos_token="<s>",
        eos_token="</s>",
        chat_template=templates.MISTRAL,
    )
    config = hf.MistralConfig(**decoder(tokenizer, sliding_window=WINDOW))
    return hf.MistralForCausalLM(config), tokenizer


def gemma2():
    tokenizer = gemma_tokenizer(chat_template=templates.GEMMA2)
    # The caps are low enough to bend the scores of so small a model.
    settings = gemma_decoder(tokenizer, attn_logit_softcapping=2.0, final_logit_softcapping=5.0)
    return hf.Gemma2ForCausalLM(hf.Gemma2Config(**settings)), tokenizer


def other_decoder(model_type, **changes):
    """Any decoder by its model type, with Llama's tokenizer and template."""
    tokenizer = llama_tokenizer(chat_template=templates.LLAMA)
    config = hf.AutoConfig.for_model(model_type, **decoder(tokenizer, **changes))
    return hf.AutoModelForCausalLM.from_config(config), tokenizer


def gemma3_text():
    tokenizer = gemma_tokenizer(chat_template=templates.GEMMA2)
    return hf.Gemma3ForCausalLM(hf.Gemma3TextConfig(**gemma_decoder(tokenizer))), tokenizer
