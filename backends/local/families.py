"""The architectures that the engine runs exactly. Each is tested against stock `generate`."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Family:
    # Image tokens attend to each other in both directions, across all of a prompt's images.
    two_way_images: bool = False
    # An image's features depend on how many images the prompt has.
    joint_images: bool = False
    # The axis of the pixel inputs that counts tiles, where each is encoded on its own.
    tile_axis: int | None = None


VISION_FAMILIES = {
    "idefics3": Family(tile_axis=1),
    "internvl": Family(tile_axis=0),
    "llava_onevision": Family(joint_images=True),
    "molmo2": Family(two_way_images=True),
    "qwen2_5_vl": Family(),
    "qwen3_vl": Family(),
    "smolvlm": Family(tile_axis=1),
}
TEXT_FAMILIES = (
    "gemma",
    "gemma3_text",
    "granite",
    "llama",
    "mistral",
    "olmo2",
    "phi3",
    "qwen2",
    "qwen3",
    "qwen3_moe",
    "smollm3",
)


def why_not_exact(config: Any) -> str | None:
    """Why the engine cannot promise the stock model's results, or None if it can."""
    text = config.get_text_config()
    if text is not config and config.model_type not in VISION_FAMILIES:
        return f"the engine has not been shown to be exact for {config.model_type} models"
    if text.model_type not in (*TEXT_FAMILIES, *(f"{name}_text" for name in VISION_FAMILIES)):
        return f"the engine has not been shown to be exact for {text.model_type} models"
    for setting in ("attn_logit_softcapping", "use_bidirectional_attention"):
        if getattr(text, setting, None):
            return f"its attention has {setting}"
    if "longrope" in str(getattr(text, "rope_parameters", "")):
        return "its rotary positions change with the length of the text"
    return None
