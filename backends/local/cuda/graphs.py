"""Records a decode step as a CUDA graph."""

from collections.abc import Callable

import torch
from torch import Tensor


def record(step: Callable[[], Tensor], device: torch.device) -> Callable[[], Tensor]:
    """The step must have run before, so that its kernels are compiled and its libraries set up."""
    graph = torch.cuda.CUDAGraph()
    # Other threads of the user's program may use the GPU meanwhile.
    with (
        torch.cuda.device(device),
        torch.cuda.graph(graph, stream=torch.cuda.Stream(), capture_error_mode="thread_local"),
    ):
        result = step()

    def replay() -> Tensor:
        graph.replay()
        return result

    return replay
