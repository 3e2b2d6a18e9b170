"""Each query's best items. Every list of items, shown or internal, comes from here."""

import numpy as np
import torch
from torch import Tensor

from sessrec.data.arrays import Float32s, Ints
from sessrec.modeling.tensors import to_host
from sessrec.neighbors.kernels import compiled

_LONGEST_INSERTION = 256  # A longer list is quicker to get by sorting everything.
_GROUP_SIZE = 16
_QUERIES_PER_CHECK = 32  # Most items pass for none of so many, which a few instructions show.


def top_k(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The `k` highest of [queries, items] `scores`, and their items. Ties go to the lower item.

    If any score is NaN, so is a returned one.
    """
    k = min(k, scores.shape[1])
    if not scores.is_cpu or not 0 < k <= _LONGEST_INSERTION:
        ordered = scores.sort(descending=True, stable=True)
        return ordered.values[:, :k], ordered.indices[:, :k]
    by_item = scores.T.contiguous()
    best, items = _insert_by_item(to_host(by_item), _below_kth_best(by_item, k), k)
    return torch.from_numpy(best), torch.from_numpy(items)


def _below_kth_best(by_item: Tensor, k: int) -> Float32s:
    """[queries] a score just below each k-th best, or NaN where none is known.

    The best scores of k groups of items are k scores, and they are cheap to find.
    """
    groups = len(by_item) // _GROUP_SIZE
    if groups < k:
        return np.full(by_item.shape[1], np.nan, np.float32)
    peaks = by_item[: groups * _GROUP_SIZE].unflatten(0, (_GROUP_SIZE, groups)).amax(0)
    reached = np.partition(to_host(peaks.T.contiguous()), -k)[:, -k]
    return np.where(reached > -np.inf, np.nextafter(reached, -np.inf), np.nan)


@compiled
def _insert_by_item(scores: Float32s, to_beat: Float32s, k: int) -> tuple[Float32s, Ints]:
    """`scores` are [items, queries]. Only those above `to_beat` count, and it rises with them."""
    queries = scores.shape[1]
    best, items = np.zeros((queries, k), np.float32), np.zeros((queries, k), np.int64)
    filled = np.zeros(queries, np.int64)
    for item in range(len(scores)):
        for first in range(0, queries, _QUERIES_PER_CHECK):
            stop, passing = min(first + _QUERIES_PER_CHECK, queries), 0
            for query in range(np.uint64(first), np.uint64(stop)):
                passing += not scores[item, query] <= to_beat[query]
            for query in range(first, stop if passing else first):
                score = scores[item, query]
                if score <= to_beat[query]:
                    continue
                if np.isnan(score):
                    return np.full_like(best, np.nan), items
                place = min(filled[query], k - 1)
                while place and score > best[query, place - 1]:
                    best[query, place] = best[query, place - 1]
                    items[query, place] = items[query, place - 1]
                    place -= 1
                best[query, place], items[query, place] = score, item
                filled[query] += 1
                if filled[query] >= k:
                    to_beat[query] = best[query, k - 1]
    return best, items
