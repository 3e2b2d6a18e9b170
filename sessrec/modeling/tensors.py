"""Small tensor operations that several models need."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from sessrec.data.arrays import Float32s, Ints
from sessrec.neighbors.kernels import compiled

_GROUP = 16


def to_host(tensor: Tensor) -> NDArray[Any]:
    return tensor.detach().cpu().numpy()


def to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    # A copy from pageable memory may wait for the work that the GPU has queued.
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


def fill_normal(tensor: Tensor, std: float) -> Tensor:
    """`tensor.normal_`, but not on the meta device, where a stored model is built to be loaded.

    Arithmetic there imports PyTorch's compiler, which takes as long as importing PyTorch.
    """
    return tensor if tensor.is_meta else nn.init.normal_(tensor, std=std)


def dropout(values: Tensor, share: float) -> Tensor:
    """PyTorch's dropout with a quarter of the random numbers, which a CPU draws one by one."""
    if not share:
        return values
    bits = values.new_empty(-(-values.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    draws = bits.view(torch.int16)[: values.numel()].view_as(values).to(values.dtype)
    return values * draws.ge_(share * 2**16 - 2**15).div_(1 - share)


def rows_per_product(item_count: int, device: torch.device) -> int:
    """Queries to score at once: on a CPU the scores should stay in its cache."""
    scores = 2**22 if device.type == "cpu" else 2**25
    return 16 * int(np.clip(scores // item_count // 16, 1, 32 if device.type == "cpu" else 256))


def dot_products(queries: Tensor, table: Tensor) -> Tensor:
    """`queries @ table.T` in float32, without a gradient. On a CPU, it is stored item by item."""
    queries, table = queries.detach(), table.detach()
    if not queries.is_cpu:
        return queries @ table.T
    if len(queries) == 1 and torch.backends.mkldnn.is_available():
        return functional.linear(queries.to_mkldnn(), table).to_dense()
    # A convolution of the table with the queries is the one public way to oneDNN that copies
    # nothing; on AMD processors it is three times as fast as `@`, which takes MKL. The dilation
    # changes nothing, but without it a single thread would take MKL too.
    image = table.view(1, len(table), 1, -1).permute(0, 3, 1, 2)
    return functional.conv2d(image, queries[:, :, None, None], dilation=2)[0, :, :, 0]


def masked_softmax(logits: Tensor, present: Tensor) -> Tensor:
    """Softmax over the last axis. A row with nothing present is all zeros, never NaN."""
    return logits.masked_fill(~present, torch.finfo(logits.dtype).min).softmax(-1) * present


def top_scores(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`scores.topk(count)` for [queries, items]. On a CPU, several times quicker."""
    by_item = scores.T
    groups = len(by_item) // _GROUP
    if not scores.is_cpu or groups < 2 * count or len(scores) == 1:
        return scores.topk(count)
    # The best items are all in the `count` groups with the highest peaks, and peaks are cheap.
    peaks = to_host(
        by_item[: groups * _GROUP].unflatten(0, (_GROUP, groups)).amax(0).T.contiguous()
    )
    least = np.partition(peaks, -count)[:, -count].copy()
    values, items = _best_in_groups(to_host(by_item.contiguous()), peaks, least, count)
    return torch.from_numpy(values), torch.from_numpy(items)


@compiled
def _best_in_groups(
    by_item: Float32s, peaks: Float32s, least: Float32s, count: int
) -> tuple[Float32s, Ints]:
    queries, groups = peaks.shape
    values, items = (
        np.full((queries, count), np.nan, np.float32),
        np.zeros((queries, count), np.int64),
    )
    members, scores = np.empty(len(by_item) + 1, np.int64), np.empty(len(by_item) + 1, np.float32)
    passed = np.empty(groups + 1, np.int64)
    for query in range(queries):
        high = found = 0
        for group in range(groups):
            passed[high] = group
            high += peaks[query, group] >= least[query]
        for first in range(0, groups * _GROUP, groups):
            for group in passed[:high]:
                members[found], scores[found] = first + group, by_item[first + group, query]
                found += scores[found] >= least[query]
        for item in range(groups * _GROUP, len(by_item)):
            members[found], scores[found] = item, by_item[item, query]
            found += scores[found] >= least[query]
        # Hardly more than `count` are left. Counting those ahead of each beats sorting them.
        for place in range(found):
            score, ahead = scores[place], 0
            for other in range(place):
                ahead += scores[other] >= score
            if ahead < count:
                for other in range(place, found):
                    ahead += scores[other] > score
            if ahead < count:
                values[query, ahead], items[query, ahead] = score, members[place]
    return values, items
