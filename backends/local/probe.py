"""Where a row's attention goes, measured beside the decode kernel, which keeps no weights."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tts_graph.backends.base import Request
from tts_graph.backends.local.attention import DecodePlan, Heads
from tts_graph.backends.local.context import blind_from
from tts_graph.backends.local.row import Row

# The mass on each kind of token, then the mean and the largest weight of one image token.
FIGURES = ("image", "prompt", "generated", "image_mean", "image_max")
_IMAGE, _PROMPT, _GENERATED, _PADDING = range(4)
# Bounds the copy of one layer's keys that is held at a time.
_ROWS_AT_ONCE = 16


class ProbedRow(Row):
    """Step i is the attention of the token that is read to draw the reply's token i."""

    def __init__(self, request: Request, heat_step: int | None = None) -> None:
        super().__init__(request)
        self.steps: list[NDArray[np.float32]] = []  # each (layers, FIGURES), averaged over heads
        self.heat_step = heat_step
        self.heat: NDArray[np.float32] | None = None  # each image token's weight at that step


class ProbedPlan:
    """A decode step that also measures some rows, each given with its entry."""

    def __init__(self, plan: DecodePlan, probed: Sequence[tuple[ProbedRow, int]]) -> None:
        self._plan = plan
        starts = range(0, len(probed), _ROWS_AT_ONCE)
        self._gauges = [_Gauge(plan, probed[start : start + _ROWS_AT_ONCE]) for start in starts]

    def attend(self, heads: Heads) -> Tensor:
        output = self._plan.attend(heads)  # first, as it stores the step's own keys
        for gauge in self._gauges:
            gauge.read_layer(heads)
        return output

    def hand_over(self) -> None:
        for gauge in self._gauges:
            gauge.hand_over()


class _Gauge:
    """A few rows' contexts, padded on the left so that a sliding window is their last columns."""

    def __init__(self, plan: DecodePlan, probed: Sequence[tuple[ProbedRow, int]]) -> None:
        self._rows = [row for row, _ in probed]
        device = plan.context.device
        self._entries = torch.tensor([entry for _, entry in probed], device=device)
        kinds = [_kinds(row) for row in self._rows]
        width = max(map(len, kinds))
        padded = [np.pad(one, (width - len(one), 0), constant_values=_PADDING) for one in kinds]
        self._kinds = torch.from_numpy(np.stack(padded)).to(device)
        ends = (plan.starts + plan.lengths)[self._entries]
        places = ends[:, None] + torch.arange(-width, 0, device=device)
        self._slots = plan.context[places.clamp(min=0)]
        self._layers: list[Tensor] = []
        self._weights = torch.zeros(self._kinds.shape, device=device)

    def read_layer(self, heads: Heads) -> None:
        weights = self._attention(heads).to(self._kinds.device)
        mean = weights.mean(1)
        masses = [(mean * (self._kinds == kind)).sum(1) for kind in (_IMAGE, _PROMPT, _GENERATED)]
        is_image = self._kinds == _IMAGE
        per_token = masses[_IMAGE] / is_image.sum(1).clamp(min=1)
        largest = (weights * is_image[:, None]).amax(2).mean(1)
        self._layers.append(torch.stack([*masses, per_token, largest], dim=1))
        self._weights += mean

    def hand_over(self) -> None:
        figures = torch.stack(self._layers, dim=1).cpu().numpy()
        for index, row in enumerate(self._rows):
            row.steps[row.generated :] = [figures[index].copy()]  # a failed step is run again
            if row.generated == row.heat_step:
                on_images = self._weights[index, self._kinds[index] == _IMAGE]
                row.heat = (on_images / len(self._layers)).cpu().numpy()

    def _attention(self, heads: Heads) -> Tensor:
        """(rows, heads, context)"""
        device = heads.cache.device
        keys = heads.cache[0][:, self._slots.to(device)].transpose(0, 1).float()
        query = heads.query[0][:, self._entries.to(device)].transpose(0, 1).float()
        scores = (query.unflatten(1, (keys.shape[1], -1)) @ keys.mT).flatten(1, 2) * heads.scale
        scores.masked_fill_((self._kinds == _PADDING)[:, None].to(device), -torch.inf)
        if heads.window:
            scores[..., : -heads.window] = -torch.inf
        return torch.softmax(scores, 2)


def _kinds(row: Row) -> NDArray[np.int64]:
    """The kind of each token that the row's last one sees. A prefill is part of the prompt."""
    kinds = np.full(len(row.tokens), _GENERATED)
    kinds[: row.prompt_length] = np.where(row.prompt.is_image, _IMAGE, _PROMPT)
    return kinds if len(kinds) <= blind_from(row) else kinds[kinds != _IMAGE]
