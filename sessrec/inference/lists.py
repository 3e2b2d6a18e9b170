"""Each query's best items, in order. Of equal scores, the lower item number goes first."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from sessrec.data.arrays import Flags, Float32s, Ints
from sessrec.data.sessions import Prefixes
from sessrec.errors import SessrecError
from sessrec.modeling.fast_ops.top_k import top_k
from sessrec.modeling.prediction import Prediction, Shortlist
from sessrec.modeling.tensors import to_device, to_host


def reject_nan(found: bool) -> None:
    """Raise if a NaN was `found` among the scores."""
    if found:
        raise SessrecError(
            "The model's scores are not numbers (NaN). If it is neural, train it with a lower "
            "learning_rate. If it is your own, look for a division by zero or a fully masked row."
        )


@dataclass(frozen=True)
class ListOptions:
    """How long a list of recommendations is, and what it may hold."""

    top: int = 20
    is_excluded: Flags | None = None  # [items]
    exclude_seen: bool = False

    def __post_init__(self) -> None:
        if self.top < 1:
            raise SessrecError(f"--top is {self.top}. Ask for at least 1 item.")

    def lists(self, prediction: Prediction, prefixes: Prefixes) -> tuple[Ints, Float32s]:
        """[queries, top] the best items of the `prediction` for the `prefixes`, and their scores.

        Excluded items come last, with a score of -inf.
        """
        if self.is_excluded is None and not self.exclude_seen:
            return top_lists(prediction, self.top)
        scores = prediction.scores.clone()
        if self.is_excluded is not None:
            scores.T[to_device(np.flatnonzero(self.is_excluded), scores.device)] = -np.inf
        if self.exclude_seen:
            scores[tuple(to_device(index, scores.device) for index in prefixes.clicks())] = -np.inf
        return _best_of(scores, self.top)


def read_shortlist(shortlist: Shortlist) -> tuple[Ints, Float32s, Float32s]:
    """The fields of the `shortlist` on the host, with a score of -inf for the padding."""
    items, scores, upper_bound = map(to_host, shortlist)
    reject_nan(bool(np.isnan(scores).any()))
    return items, np.where(items >= 0, scores, -np.inf), upper_bound


def top_lists(prediction: Prediction, count: int, above: float = -np.inf) -> tuple[Ints, Float32s]:
    """[queries, count] the best items of the `prediction`, and their scores.

    Only those `above` this score need be right.
    """
    if prediction.shortlist is None or prediction.shortlist.items.shape[1] < count:
        return _best_of(prediction.scores, count)
    items, scores, upper_bound = read_shortlist(prediction.shortlist)
    order = np.lexsort((items, -scores))[:, :count]
    items, scores = np.take_along_axis(items, order, 1), np.take_along_axis(scores, order, 1)
    # Where an item off the shortlist could reach the list, the whole catalog is scored.
    unsettled = np.flatnonzero((scores[:, -1:] <= upper_bound) & (upper_bound > above))
    if len(unsettled):
        rows = to_device(unsettled, prediction.shortlist.items.device)
        found = _best_of(prediction.score_rows(rows), count)
        if found[0].shape[1] < count:  # The catalog is that small, so every query is unsettled.
            return found
        items[unsettled], scores[unsettled] = found
    return items, scores


def _best_of(scores: Tensor, count: int) -> tuple[Ints, Float32s]:
    """The `count` best items of each row of [queries, items] `scores`, and their scores."""
    best, items = map(to_host, top_k(scores, count))
    reject_nan(bool(np.isnan(best).any()))
    return items, best
