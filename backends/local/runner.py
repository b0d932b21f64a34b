"""Calls the stock model on packed tokens, with the engine's cache and attention."""

from typing import Any

import torch
from torch import Tensor

from tts_graph.backends.local import attention
from tts_graph.backends.local.attention import Plan, PrefillPlan, Segment
from tts_graph.backends.local.kernels import prepare_kernels
from tts_graph.backends.local.kv_store import KVStore
from tts_graph.backends.local.prefix_tree import SCRATCH_SLOT


class Runner:
    def __init__(self, model: Any, position_axes: int) -> None:
        text_only = model.config.get_text_config() is model.config
        model.set_attn_implementation(
            attention.NAME if text_only else {"text_config": attention.NAME}
        )
        self.device: torch.device = model.device
        self.kernels = prepare_kernels(model)
        self.kv_store = KVStore()
        self._model = model
        self._position_axes = position_axes
        # One token through the model shows the store each layer's shape and device.
        zero = torch.tensor([SCRATCH_SLOT], device=self.device)
        self.read(
            zero,
            zero[None],
            PrefillPlan(zero, [Segment(1, zero, None)], attention.causal_attention),
        )

    def read(self, tokens: Tensor, positions: Tensor, plan: Plan, features: Any = None) -> None:
        """Put tokens in the cache, without computing their logits."""
        images = {"mm_encoder_outputs": {"image": features}} if features else {}
        self._model.base_model(**self._inputs(tokens, positions, plan), **images)

    def logits(self, tokens: Tensor, positions: Tensor, plan: Plan) -> Tensor:
        logits: Tensor = self._model(**self._inputs(tokens, positions, plan)).logits[0]
        return logits

    def _inputs(self, tokens: Tensor, positions: Tensor, plan: Plan) -> dict[str, Any]:
        """`positions` has one row, or one for each axis."""
        if self._position_axes > 1:
            positions = positions[:, None].expand(self._position_axes, 1, -1)
        return {
            "input_ids": tokens[None],
            "position_ids": positions,
            "use_cache": False,
            "plan": plan,
            "kv_store": self.kv_store,
        }
