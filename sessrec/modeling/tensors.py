"""Moving arrays between NumPy and a model's device, and other small tensor operations."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.overrides import TorchFunctionMode

_INITIALIZERS = {"uniform_", "normal_", "kaiming_uniform_"}


def to_host(tensor: Tensor) -> NDArray[Any]:
    """The `tensor` as an array. On a CPU, they share their memory."""
    return tensor.detach().cpu().numpy()


def to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """The `array` as a tensor on the `device`. On a CPU, they share their memory."""
    tensor = torch.from_numpy(array)
    # A copy from pageable memory may wait for the work that the GPU has queued.
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


def rows_per_product(item_count: int, device: torch.device) -> int:
    """Queries to score at once against `item_count` items on this `device`.

    On a CPU, the scores should stay in its cache.
    """
    most_scores, most_rows = (2**22, 512) if device.type == "cpu" else (2**25, 4096)
    return int(np.clip(most_scores // item_count // 16 * 16, 16, most_rows))


def masked_softmax(logits: Tensor, present: Tensor) -> Tensor:
    """Softmax over the last axis of the `logits` that are `present`. With none, all zeros."""
    return logits.masked_fill(~present, torch.finfo(logits.dtype).min).softmax(-1) * present


class SkipInitialization(TorchFunctionMode):
    """Build modules in this thread without random weights, as stored ones will replace them.

    That is quicker, and draws no random numbers that a training in another thread may be using.
    Unlike the meta device, it leaves constants such as a position encoding as they are computed.
    """

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func.__name__ in _INITIALIZERS:
            return args[0] if args else kwargs["tensor"]
        return func(*args, **(kwargs or {}))
