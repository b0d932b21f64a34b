"""Records a decode step as a CUDA graph."""

import threading
from collections.abc import Callable
from weakref import WeakSet

import torch
from torch import Tensor

# Each model has a thread of its own, but torch allows one capture at a time in a process.
_capturing = threading.Lock()


class Recorder:
    """Graphs never run at once, and a result is used before the next, so they share memory."""

    def __init__(self, device: torch.device) -> None:
        self._stream = torch.cuda.Stream(device)
        self._graphs: WeakSet[torch.cuda.CUDAGraph] = WeakSet()

    def __call__(self, step: Callable[[], Tensor]) -> Callable[[], Tensor]:
        graph, earlier = torch.cuda.CUDAGraph(), next(iter(self._graphs), None)
        self._stream.wait_stream(torch.cuda.current_stream(self._stream.device))
        with _capturing, torch.cuda.device(self._stream.device), torch.cuda.stream(self._stream):
            step()  # cuBLAS sets up its workspace on a stream's first use, which a graph cannot do
            with torch.cuda.graph(
                graph,
                pool=earlier.pool() if earlier else None,
                stream=self._stream,
                capture_error_mode="thread_local",  # the user's other threads may use the GPU
            ):
                result = step()
        self._graphs.add(graph)

        def replay() -> Tensor:
            graph.replay()
            return result

        return replay
