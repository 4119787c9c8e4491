"""Replays a function's GPU work as a CUDA graph, so that Python launches it in a single call."""

import threading
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

Inputs = Sequence[Tensor | None]


class Replay:
    """Calls a function of tensors that never reads from the device. One thread at a time.

    Only the latest shapes keep their graph, which bounds memory. It is freed with this object.
    """

    def __init__(self, function: Callable[[Inputs], Tensor], device: torch.device) -> None:
        self.function, self.device = function, device
        self.stream = torch.cuda.Stream(device)
        self.signature: object = None
        self.recording: tuple[torch.cuda.CUDAGraph, Inputs, Tensor] | None = None
        self.latest: Inputs = ()

    def __call__(self, inputs: Inputs) -> Tensor:
        """An input that is the same object as last time must be unchanged, as it is not copied."""
        # cuDNN's kernels belong to the thread that planned them, and may end with it.
        shapes = [x if x is None else (x.shape, x.dtype) for x in inputs]
        signature = threading.current_thread(), shapes
        with torch.cuda.device(self.device):
            if self.recording is None or signature != self.signature:
                torch.cuda.synchronize()
                self.recording = None  # Frees the old graph's memory first.
                self.recording = self._record(inputs)
                self.signature, self.latest = signature, inputs
            graph, buffers, output = self.recording
            for buffer, new, old in zip(buffers, inputs, self.latest, strict=True):
                if buffer is not None and new is not None and new is not old:
                    buffer.copy_(new)
            self.latest = inputs
            graph.replay()
            return output.clone()

    def _record(self, inputs: Inputs) -> tuple[torch.cuda.CUDAGraph, Inputs, Tensor]:
        buffers = [x if x is None else x.clone() for x in inputs]
        # Libraries choose kernels and take workspace in a first run, which cannot be recorded.
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            self.function(buffers)
        graph = torch.cuda.CUDAGraph()
        # Other threads, such as Blender's renderer, stay free to use the GPU meanwhile.
        with torch.cuda.graph(graph, stream=self.stream, capture_error_mode="thread_local"):
            output = self.function(buffers)
        return graph, buffers, output
