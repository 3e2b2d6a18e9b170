"""Each query's best items, in order. Of equal scores, the lower item number goes first."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from sessrec.data.arrays import Flags, Float32s, Ints
from sessrec.data.sessions import Prefixes
from sessrec.errors import SessrecError
from sessrec.modeling.recommender import Prediction, Shortlist
from sessrec.modeling.tensors import to_device, to_host
from sessrec.neighbors.kernels import compiled

_LONGEST_INSERTION = 256  # A longer list is quicker to get by sorting everything.


def reject_nan(found: bool) -> None:
    if found:
        raise SessrecError(
            "The model's scores are not numbers (NaN). Train it again with a lower learning_rate."
        )


@dataclass(frozen=True)
class ListOptions:
    """What a list may hold."""

    top: int = 20
    is_barred: Flags | None = None  # [items]
    exclude_seen: bool = False

    def __post_init__(self) -> None:
        if self.top < 1:
            raise SessrecError(f"--top is {self.top}. Ask for at least 1 item.")

    def lists(self, prediction: Prediction, prefixes: Prefixes) -> tuple[Ints, Float32s]:
        """[queries, top] items and their scores. Barred items come last, with a score of -inf."""
        if self.is_barred is None and not self.exclude_seen:
            return top_lists(prediction, self.top)
        scores = prediction.scores.clone()
        if self.is_barred is not None:
            scores.T[to_device(np.flatnonzero(self.is_barred), scores.device)] = -np.inf
        if self.exclude_seen:
            scores[tuple(to_device(index, scores.device) for index in prefixes.clicks())] = -np.inf
        return _best_of(scores, self.top)


def read_shortlist(shortlist: Shortlist) -> tuple[Ints, Float32s, Float32s]:
    """Its fields on the host, with a score of -inf for the padding."""
    items, scores, ceiling = map(to_host, shortlist)
    reject_nan(bool(np.isnan(scores).any()))
    return items, np.where(items >= 0, scores, -np.inf), ceiling


def top_lists(prediction: Prediction, count: int, above: float = -np.inf) -> tuple[Ints, Float32s]:
    """[queries, count] items and their scores. Only those `above` this score need be right."""
    if prediction.shortlist is None or prediction.shortlist.items.shape[1] < count:
        return _best_of(prediction.scores, count)
    items, scores, ceiling = read_shortlist(prediction.shortlist)
    order = np.lexsort((items, -scores))[:, :count]
    items, scores = np.take_along_axis(items, order, 1), np.take_along_axis(scores, order, 1)
    if len(unsettled := np.flatnonzero((scores[:, -1:] <= ceiling) & (ceiling > above))):
        rows = to_device(unsettled, prediction.shortlist.items.device)
        found = _best_of(prediction.score_rows(rows), count)
        if found[0].shape[1] < count:  # The catalog is that small, so every query is unsettled.
            return found
        items[unsettled], scores[unsettled] = found
    return items, scores


def _best_of(scores: Tensor, count: int) -> tuple[Ints, Float32s]:
    """The same, of [queries, items] scores."""
    count = min(count, scores.shape[1])
    if scores.is_cpu and count <= _LONGEST_INSERTION:
        items, best = _insert_by_item(to_host(scores.T.contiguous()), count)
    else:
        ordered = scores.sort(descending=True, stable=True)
        items, best = to_host(ordered.indices[:, :count]), to_host(ordered.values[:, :count])
    reject_nan(bool(np.isnan(best).any()))
    return items, best


@compiled
def _insert_by_item(scores: Float32s, count: int) -> tuple[Ints, Float32s]:
    """`scores` are [items, queries]. One NaN spoils all results."""
    queries = scores.shape[1]
    items, best = np.zeros((queries, count), np.int64), np.zeros((queries, count), np.float32)
    bars = np.full(queries, np.nan, np.float32)  # Until a list is full.
    for item in range(len(scores)):
        for first in range(0, queries, 32):
            stop, passing = min(first + 32, queries), 0
            row, needed = scores[item, first:stop], bars[first:stop]
            for at in range(len(row)):
                passing += not row[at] <= needed[at]
            for query in range(first, stop if passing else first):
                score, place = scores[item, query], min(item, count - 1)
                if score <= bars[query]:
                    continue
                if np.isnan(score):
                    return items, np.full_like(best, np.nan)
                while place and score > best[query, place - 1]:
                    best[query, place] = best[query, place - 1]
                    items[query, place] = items[query, place - 1]
                    place -= 1
                best[query, place], items[query, place] = score, item
                if item >= count - 1:
                    bars[query] = best[query, count - 1]
    return items, best
