"""Small tensor operations that several models need."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

_GROUP = 24


def to_host(tensor: Tensor) -> NDArray[Any]:
    return tensor.detach().cpu().numpy()


def to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    return torch.from_numpy(array).to(device, non_blocking=True)


def rows_per_product(item_count: int, device: torch.device) -> int:
    """Queries to score at once: on a CPU the scores should stay in its cache."""
    scores = 2**22 if device.type == "cpu" else 2**28
    return int(np.clip(scores // item_count, 16, 512 if device.type == "cpu" else 4096))


def dot_products(queries: Tensor, table: Tensor) -> Tensor:
    """`queries @ table.T` in float32, without a gradient."""
    if queries.is_cpu and torch.backends.mkldnn.is_available():
        # On AMD processors, oneDNN is about twice as fast as the default, MKL.
        return functional.linear(queries.detach().to_mkldnn(), table.detach()).to_dense()
    return queries.detach() @ table.detach().T


def masked_softmax(logits: Tensor, present: Tensor) -> Tensor:
    """Softmax over the last axis. A row with nothing present is all zeros, never NaN."""
    return logits.masked_fill(~present, torch.finfo(logits.dtype).min).softmax(-1) * present


def top_scores(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`scores.topk(count)` for [rows, items], several times quicker on a large catalog.

    The best items are all in the `count` groups with the highest peaks, and peaks are cheap.
    """
    groups = scores.shape[1] // _GROUP
    if groups < 4 * count:
        return scores.topk(count)
    peaks = scores[:, : groups * _GROUP].unflatten(1, (_GROUP, groups)).amax(1)
    members = torch.arange(_GROUP, device=scores.device)[:, None] * groups
    grouped = (peaks.topk(count).indices[:, None] + members).flatten(1)
    left_over = torch.arange(groups * _GROUP, scores.shape[1], device=scores.device)
    items = torch.cat([grouped, left_over.expand(len(scores), -1)], 1)
    best = scores.gather(1, items).topk(count)
    return best.values, items.gather(1, best.indices)
