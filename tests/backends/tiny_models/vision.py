"""The vision-language families. An image takes few tokens, but is tiled as in the real model."""

import transformers as hf

from tests.backends.tiny_models import templates, text
from tests.backends.tiny_models.text import SPREAD, WIDTH, decoder

_TILE = {"height": 56, "width": 56}
_LAYERS = {"hidden_size": 32, "intermediate_size": 64, "initializer_range": SPREAD}
_TOWER = _LAYERS | {
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "image_size": 56,
    "patch_size": 14,
}
_QWEN_TOWER = _LAYERS | {"depth": 3, "num_heads": 2, "out_hidden_size": WIDTH}
_QWEN_MARKERS = {
    "vision_start_token_id": "<|vision_start|>",
    "vision_end_token_id": "<|vision_end|>",
    "image_token_id": "<|image_pad|>",
    "video_token_id": "<|video_pad|>",
}


def _model(config_class, **settings):
    config = config_class(tie_word_embeddings=False, **settings)
    return hf.AutoModelForImageTextToText.from_config(config)


def _ids(tokenizer, markers):
    return {name: tokenizer.convert_tokens_to_ids(marker) for name, marker in markers.items()}


def _qwen_processor(processor_class, video_class, template, patch):
    token_area = (2 * patch) ** 2
    size = {"shortest_edge": 4 * token_area, "longest_edge": 24 * token_area}
    return processor_class(
        image_processor=hf.Qwen2VLImageProcessor(patch_size=patch, size=size),
        video_processor=video_class(),
        tokenizer=text.qwen_tokenizer(*_QWEN_MARKERS.values()),
        chat_template=template,
    )


def _qwen_model(config_class, tokenizer, tower, rope, **changes):
    model = _model(
        config_class,
        text_config=decoder(tokenizer, rope_parameters={"rope_theta": 1e4} | rope, **changes),
        vision_config=_QWEN_TOWER | tower,
        **_ids(tokenizer, _QWEN_MARKERS),
    )
    model.generation_config.eos_token_id = [tokenizer.eos_token_id, tokenizer.pad_token_id]
    return model


def qwen2_5_vl():
    processor = _qwen_processor(
        hf.Qwen2_5_VLProcessor, hf.Qwen2VLVideoProcessor, templates.QWEN2_5_VL, patch=14
    )
    tower = {"window_size": 56, "fullatt_block_indexes": [2]}
    rope = {"mrope_section": [2, 3, 3]}
    model = _qwen_model(hf.Qwen2_5_VLConfig, processor.tokenizer, tower, rope)
    model.generation_config.update(do_sample=True, top_k=1, repetition_penalty=1.05)
    return model, processor


def qwen3_vl():
    processor = _qwen_processor(
        hf.Qwen3VLProcessor, hf.Qwen3VLVideoProcessor, templates.QWEN3_VL, patch=16
    )
    tower = {"num_position_embeddings": 16, "deepstack_visual_indexes": [0, 1]}
    rope = {"mrope_section": [4, 2, 2], "mrope_interleaved": True}
    return _qwen_model(hf.Qwen3VLConfig, processor.tokenizer, tower, rope), processor


def qwen3_5():
    processor = _qwen_processor(
        hf.Qwen3VLProcessor, hf.Qwen3VLVideoProcessor, templates.QWEN3_5, patch=16
    )
    model = _qwen_model(
        hf.Qwen3_5Config,
        processor.tokenizer,
        tower={"num_position_embeddings": 16},
        rope={"mrope_section": [2, 1, 1], "mrope_interleaved": True, "partial_rotary_factor": 0.5},
        layer_types=["linear_attention", "linear_attention", "full_attention"],
        linear_key_head_dim=16,
        linear_value_head_dim=16,
        linear_num_key_heads=2,
        linear_num_value_heads=4,
    )
    return model, processor


def internvl():
    markers = {
        "start_image_token": "<img>",
        "end_image_token": "</img>",
        "context_image_token": "<IMG_CONTEXT>",
        "video_token": "<video>",
    }
    tokenizer = text.qwen_tokenizer(extra_special_tokens=markers)
    processor = hf.InternVLProcessor(
        image_processor=hf.GotOcr2ImageProcessor(size=_TILE, max_patches=4),
        video_processor=hf.InternVLVideoProcessor(),
        tokenizer=tokenizer,
        image_seq_length=4,
        chat_template=templates.INTERNVL,
    )
    model = _model(
        hf.InternVLConfig,
        text_config=decoder(tokenizer, model_type="qwen3"),
        vision_config=dict(_TOWER),
        image_token_id=tokenizer.context_image_token_id,
        image_seq_length=4,
    )
    return model, processor


def molmo2():
    markers = {
        "image_start_token_id": "<im_start>",
        "image_end_token_id": "<im_end>",
        "image_patch_id": "<im_patch>",
        "low_res_image_start_token_id": "<low_res_im_start>",
        "frame_start_token_id": "<frame_start>",
        "frame_end_token_id": "<frame_end>",
    }
    # The model embeds these but has no logits for them.
    additional = [*markers.values(), "<im_col>", "<im_low>", "<|image|>", "<|video|>"]
    tokenizer = text.qwen_tokenizer(*additional, bos_token="<|im_end|>")
    processor = hf.Molmo2Processor(
        image_processor=hf.Molmo2ImageProcessor(size=_TILE, overlap_margins=[1, 1], max_crops=4),
        video_processor=hf.Molmo2VideoProcessor(),
        tokenizer=tokenizer,
        chat_template=templates.MOLMO2,
    )
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2, "head_dim": 16}
    model = _model(
        hf.Molmo2Config,
        text_config=decoder(
            tokenizer,
            vocab_size=len(tokenizer) - len(additional),
            additional_vocab_size=len(additional),
        ),
        vision_config=_TOWER | heads | {"image_size": [56, 56]},
        adapter_config=_LAYERS
        | heads
        | {"vision_feature_layer": [1, 0], "text_hidden_size": WIDTH},
        initializer_range=SPREAD,
        **_ids(tokenizer, markers),
    )
    return model, processor


def _smol(config_class, processor_class, image_class, **video):
    tiles = [f"<row_{row}_col_{column}>" for row in range(1, 7) for column in range(1, 7)]
    markers = ["<fake_token_around_image>", "<image>", "<global-img>", *tiles]
    tokenizer = text.byte_tokenizer(
        ["<|im_start|>", "<|im_end|>", "<end_of_utterance>", *markers],
        bos_token="<|im_start|>",
        eos_token="<end_of_utterance>",
        pad_token="<|im_end|>",
    )
    processor = processor_class(
        image_processor=image_class(
            size={"longest_edge": 112}, max_image_size={"longest_edge": 56}
        ),
        tokenizer=tokenizer,
        image_seq_len=4,
        chat_template=templates.SMOLVLM,
        **video,
    )
    model = _model(
        config_class,
        text_config=decoder(tokenizer, model_type="llama"),
        vision_config=dict(_TOWER),
        scale_factor=2,
        image_token_id=processor.image_token_id,
        pad_token_id=tokenizer.pad_token_id,
    )
    return model, processor


def idefics3():
    return _smol(hf.Idefics3Config, hf.Idefics3Processor, hf.Idefics3ImageProcessor)


def smolvlm():
    return _smol(
        hf.SmolVLMConfig,
        hf.SmolVLMProcessor,
        hf.SmolVLMImageProcessor,
        video_processor=hf.SmolVLMVideoProcessor(),
    )


def llava_onevision():
    markers = {"image_token_index": "<image>", "video_token_index": "<video>"}
    tokenizer = text.qwen_tokenizer(*markers.values())
    grids = [[28 * rows, 28 * columns] for rows in (1, 2, 3) for columns in (1, 2, 3)]
    processor = hf.LlavaOnevisionProcessor(
        image_processor=hf.LlavaOnevisionImageProcessor(
            size={"height": 28, "width": 28}, image_grid_pinpoints=grids
        ),
        video_processor=hf.LlavaOnevisionVideoProcessor(),
        tokenizer=tokenizer,
        num_image_tokens=4,
        vision_feature_select_strategy="full",
        chat_template=templates.LLAVA_ONEVISION,
    )
    tower = {"model_type": "siglip_vision_model", "image_size": 28, "vision_use_head": False}
    model = _model(
        hf.LlavaOnevisionConfig,
        text_config=decoder(tokenizer, model_type="qwen2"),
        vision_config=_TOWER | tower,
        image_grid_pinpoints=grids,
        **_ids(tokenizer, markers),
    )
    return model, processor


def mllama():
    tokenizer = text.llama_tokenizer("<|python_tag|>", "<|image|>")
    processor = hf.MllamaProcessor(
        hf.MllamaImageProcessor(size=_TILE), tokenizer, chat_template=templates.MLLAMA
    )
    tower = {"num_global_layers": 1, "intermediate_layers_indices": [0], "vision_output_dim": 64}
    model = _model(
        hf.MllamaConfig,
        text_config=decoder(tokenizer, vocab_size=len(tokenizer) - 1, cross_attention_layers=[1]),
        vision_config=_TOWER | tower,
        image_token_index=processor.image_token_id,
    )
    # The gates start shut, which would hide the image.
    layer = model.model.language_model.layers[1]
    layer.cross_attn_attn_gate.data.fill_(1)
    layer.cross_attn_mlp_gate.data.fill_(1)
    return model, processor


def gemma3():
    markers = {
        "boi_token": "<start_of_image>",
        "eoi_token": "<end_of_image>",
        "image_token": "<image_soft_token>",
    }
    tokenizer = text.gemma_tokenizer(extra_special_tokens=markers)
    processor = hf.Gemma3Processor(
        hf.Gemma3ImageProcessor(size=_TILE),
        tokenizer,
        chat_template=templates.GEMMA3,
        image_seq_length=4,
    )
    model = _model(
        hf.Gemma3Config,
        text_config=text.gemma_decoder(tokenizer),
        vision_config=_TOWER | {"vision_use_head": False},
        mm_tokens_per_image=4,
        initializer_range=SPREAD,
        **{f"{name}_index": token for name, token in _ids(tokenizer, markers).items()},
    )
    # The projection starts at zero, which would hide the image.
    model.model.multi_modal_projector.mm_input_projection_weight.data.normal_(std=1)
    return model, processor
